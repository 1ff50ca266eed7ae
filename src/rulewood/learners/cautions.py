"""Signs, in a model and its table, that a result is not what it seems."""

import math

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.learners.trees.losses import node_losses, protected
from rulewood.models.base import Model
from rulewood.models.conditions import columns_of
from rulewood.models.nodes import LINEAR
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import label_text, percent_text, rounded_text
from rulewood.notes import note
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table

FEWEST_ROWS = 50  # on fewer, a column is perfect, and a target drifts, by chance
# A column is suspect if its tests remove this much of the loss, and of all that the model removes.
SUSPECT_SHARE = 0.75
DOMINANT_SHARE = 0.85
BLOCKS = 10
DRIFT_Z = 4.0  # by chance, about one table in 30,000
DRIFT_SHARE = 0.01  # of the target's variation


def caution(model: Model, rows: Table | Stream) -> None:
    """Of a stream, the rows' order is judged by its sample."""
    table = rows if isinstance(rows, Table) else rows.sample
    is_open_to_leaks = len(table) >= FEWEST_ROWS and len(table.values) > 1
    if isinstance(model, Tree) and model.method != "majority":
        _one_class(model, model.decisions[model.is_leaf], len(table))
        _unforced(model)
        if is_open_to_leaks and not model.features:
            _dominant_column(model, *_saved_by_tests(model))
    if isinstance(model, RuleSet):
        _one_class(model, model.decisions, len(table))
        if is_open_to_leaks and model.combining == "first":
            _dominant_column(model, *_saved_by_rules(model))
    if len(table) >= FEWEST_ROWS and table.times is None:
        _drift(table)


def _one_class(model: Model, decisions: Ints, rows: int) -> None:
    said = np.unique(decisions)
    if len(said) == 1 and model.classes and np.count_nonzero(model.baseline) > 1:
        advice = "class_weight or costs can make a rarer class count for more"
        if model.size > 1:
            advice = f"its rates still rank the rows, and {advice}"
        elif rows < FEWEST_ROWS and model.method in ("tree", "cart", "oblique"):
            advice = "few tests hold up on so few rows, but the method id3 prunes none"
        note(f"the model always predicts {label_text(model.classes[said[0]])}; {advice}")


def _unforced(tree: Tree) -> None:
    made = set(tree.nodes["column"][protected(tree)].tolist())
    for column in tree.tuning.forced:
        if column not in made:
            note(
                f"the forced column {tree.schema.columns[column].name!r} is not tested in its "
                "place: it has no test there that the rows, the limits and the constraints allow"
            )


def _saved_by_tests(tree: Tree) -> tuple[float, Floats, Ints]:
    """The Brier loss without a model, what each test saves, and its column or else -1."""
    losses = node_losses(tree, tree.stats, "brier")
    saved = losses - np.bincount(tree.parents[1:], losses[1:], len(losses))
    columns = np.where(tree.nodes["test"] == LINEAR, -1, tree.nodes["column"])
    return losses[0], saved[~tree.is_leaf], columns[~tree.is_leaf]


def _saved_by_rules(model: RuleSet) -> tuple[float, Floats, Ints]:
    def loss(stats: Floats) -> Floats:
        rows = stats.sum(axis=1)
        return np.asarray(rows - (stats**2).sum(axis=1) / np.where(rows > 0, rows, 1))

    onward = loss(model.stats[::-1].cumsum(axis=0)[::-1])
    tested = (
        [it for own in rule.conditions for it in columns_of(own)] for rule in model.rules[:-1]
    )
    columns = [model.schema.positions[own[0].name] if len(own) == 1 else -1 for own in tested]
    return onward[0], onward[:-1] - loss(model.stats[:-1]) - onward[1:], np.array(columns, np.int64)


def _dominant_column(model: Model, loss: float, saved: Floats, columns: Ints) -> None:
    by_column = np.bincount(columns[columns >= 0], saved[columns >= 0], 1)
    most = by_column.max()
    if most > max(SUSPECT_SHARE * loss, DOMINANT_SHARE * saved.sum()):
        note(
            f"{model.schema.columns[by_column.argmax()].name!r} alone explains "
            f"{most / loss:.0%} of {model.schema.target.name!r}: check that "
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
