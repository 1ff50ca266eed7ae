"""Signs, in a model and its table, that a result is not what it seems."""

import math

import numpy as np

from rulewood.learners.trees.losses import node_losses, protected
from rulewood.models.base import Model
from rulewood.models.nodes import LINEAR
from rulewood.models.tree import Tree
from rulewood.models.wording import label_text, percent_text, rounded_text
from rulewood.notes import note
from rulewood.tables.table import Table

FEWEST_ROWS = 50  # on fewer, a column is perfect, and a target drifts, by chance
# A column is suspect if its tests remove this much of the loss, and of all that the tree removes.
SUSPECT_SHARE = 0.75
DOMINANT_SHARE = 0.85
BLOCKS = 10
DRIFT_Z = 4.0  # by chance, about one table in 30,000
DRIFT_SHARE = 0.01  # of the target's variation


def caution(model: Model, table: Table) -> None:
    if isinstance(model, Tree):
        _one_class(model)
        _unforced(model)
        if len(table) >= FEWEST_ROWS and len(table.values) > 1 and not model.features:
            _dominant_column(model)
    if len(table) >= FEWEST_ROWS and table.times is None:
        _drift(table)


def _one_class(tree: Tree) -> None:
    said = np.unique(tree.decisions[tree.is_leaf])
    if len(said) == 1 and np.count_nonzero(tree.stats[0]) > 1 and tree.classes:
        ranks = "its rates still rank the rows, and " if tree.size > 1 else ""
        note(
            f"the model always predicts {label_text(tree.classes[said[0]])}; {ranks}"
            "class_weight or costs can make a rarer class count for more"
        )


def _unforced(tree: Tree) -> None:
    made = set(tree.nodes["column"][protected(tree)].tolist())
    for column in tree.tuning.forced:
        if column not in made:
            note(
                f"the forced column {tree.schema.columns[column].name!r} is not tested in its "
                "place: it has no test there that the rows, the limits and the constraints allow"
            )


def _dominant_column(tree: Tree) -> None:
    losses = node_losses(tree, tree.stats, "brier")
    saved = losses - np.bincount(tree.parents[1:], losses[1:], len(losses))
    single = ~tree.is_leaf & (tree.nodes["test"] != LINEAR)
    by_column = np.bincount(tree.nodes["column"][single], saved[single], 1)
    most = by_column.max()
    if most > max(SUSPECT_SHARE * losses[0], DOMINANT_SHARE * saved[~tree.is_leaf].sum()):
        note(
            f"{tree.schema.columns[by_column.argmax()].name!r} alone explains "
            f"{most / losses[0]:.0%} of {tree.schema.target.name!r}: check that "
            "it is known before the outcome, and ignore it if not"
        )


def _drift(table: Table) -> None:
    """Compare tenths of the rows: by analysis of variance, of the target or of each class."""
    rows, classes, target = len(table), table.schema.classes, table.target
    blocks = np.arange(rows) * BLOCKS // rows
    sizes = np.bincount(blocks)
    if classes:
        sums = np.bincount(
            blocks * len(classes) + target.astype(np.intp), None, BLOCKS * len(classes)
        )
        means = sums.reshape(BLOCKS, -1) / sizes[:, None]
        overall = sizes @ means / rows
        variances = overall * (1 - overall)
        # The test is not valid for a class of only a few rows.
        variances[np.minimum(overall, 1 - overall) * rows < BLOCKS] = 0
    else:
        means = (np.bincount(blocks, target) / sizes)[:, None]
        overall, variances = target.mean(keepdims=True), target.var(keepdims=True)
    shares = sizes @ (means - overall) ** 2 / rows / np.where(variances > 0, variances, np.inf)
    most, freedom = int(shares.argmax()), BLOCKS - 1
    # Wilson and Hilferty's normal approximation to chi-square.
    z = ((shares[most] * rows / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / math.sqrt(
        2 / (9 * freedom)
    )
    if z > DRIFT_Z and shares[most] > DRIFT_SHARE:
        most = (
            table.schema.positive
            if table.schema.positive is not None and np.count_nonzero(overall) == 2
            else most
        )
        ends = means[:, most].min(), means[:, most].max()
        low, high = (percent_text(end) if classes else rounded_text(end, 3) for end in ends)
        what = f"the rate of {label_text(classes[most])}" if classes else "its mean"
        note(
            f"{table.schema.target.name!r} drifts along the row order: {what} runs from {low} to "
            f"{high} among tenths of the rows; if they are in time order, random folds flatter "
            "the model, and time (--time) gives a fair estimate"
        )
