"""How much a model owes to each column: by its training statistics, or by shuffling given rows.

Both use squared error, which for classes is the Gini impurity of counts and the Brier score of
probabilities. The shuffling is Breiman's (2001).
"""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints, tally
from rulewood.assessment.coverage import labelled_if_given
from rulewood.errors import RulewoodError
from rulewood.layout import columns_text
from rulewood.models.base import Model, require_model
from rulewood.models.bayes import NaiveBayes
from rulewood.models.bayes.factors import TINY, Curve, Tally, Words
from rulewood.models.bayes.scoring import program_of, scores_of
from rulewood.models.conditions import Linear, columns_of
from rulewood.models.labelled import Labelled
from rulewood.models.neighbors import Neighbors
from rulewood.models.nodes import LINEAR
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree, rows_of
from rulewood.models.wording import name_text, percent_text, rounded_text
from rulewood.tables import Cells, Data, Schema, Source

# Each column is shuffled over this many rows: a small table is repeated, and a large one sampled.
MOST_ROWS, FEWEST_ROWS = 20_000, 1_000
MOST_REPEATS = 50
WORK = 2e9  # The rows are fewer where all shuffles together would take more steps than this.
TEST_STEPS = 10  # for a rule of a list, a condition of other rules, or a class's probability
QUANTILES = 200  # that stand for a class's curve
BAR_WIDTH = 20


def importances(
    model: Model, data: Data | Source | None = None, *, seed: int = 0, **options: Any
) -> pl.DataFrame:
    """Each `column` with its `importance`, the largest first.

    Without `data`, it is the column's share of the squared error that the model's tests removed
    in training. With rows that have the target, it is the squared error that shuffling the column
    adds, over that of always predicting those rows' mean or class shares; `accuracy_lost` or
    `rmse_added` gives the same harm in plain units. `options` are `weights` and those of `read`.

    >>> import rulewood as rw
    >>> table = {"x": [1, 2, 8, 9], "z": [1, 2, 1, 2], "y": ["a", "a", "b", "b"]}
    >>> rw.importances(rw.learn(table, method="id3")).rows()
    [('x', 1.0), ('z', 0.0)]
    """
    require_model(model)
    if held := labelled_if_given(model, data, options):
        return importances_on(model, held, seed)
    if why := why_rows_are_needed(model):
        raise RulewoodError(f"{why}: give rows that have the target, to measure importances on")
    with np.errstate(all="ignore"):
        gains = np.nan_to_num(_gains(model)).clip(0)
    return _ranked(model.schema, {"importance": gains / (gains.sum() or 1)})


def why_rows_are_needed(model: Model) -> str | None:
    """What keeps a model's own statistics from telling its columns' importances, if anything."""
    if isinstance(model, NaiveBayes):
        is_mixed = model.schema.texts and len(model.factors) > 1
        return "counts of words cannot be weighed against other columns" if is_mixed else None
    if not isinstance(model, Tree | RuleSet) or model.features:
        return f"a model learned by {model.method} does not record what each column gained"
    if isinstance(model, RuleSet) and (model.combining == "most_tests" or not model.rows.any()):
        return "these rules have no counts that tell what each column gained"
    if isinstance(model, Tree):
        has_sums = bool((model.nodes["test"] == LINEAR).any())
    else:
        has_sums = any(isinstance(it, Linear) for rule in model.rules for it in rule.conditions)
    return "what a sum gained cannot be shared among its columns" if has_sums else None


def input_importances(model: Model) -> Floats:
    """The importances from training, for each of the schema's inputs in order."""
    found = dict(importances(model).iter_rows())
    return np.array([found.get(name, 0.0) for name in model.schema.inputs])


def _ranked(schema: Schema, figures: dict[str, Floats]) -> pl.DataFrame:
    names = pl.Series([it.name for it in (*schema.columns, *schema.texts)], dtype=pl.String)
    found = pl.DataFrame({"column": names, **figures})
    return found.sort("importance", descending=True, maintain_order=True)


def _gains(model: Model) -> Floats:
    schema = model.schema
    gains = np.zeros(len(schema.columns) + len(schema.texts))
    if isinstance(model, Tree):
        return _tree_gains(model, len(gains))
    if isinstance(model, RuleSet):
        for rule, gain in zip(model.rules, _rule_gains(model), strict=True):
            tested = {
                schema.positions[it.name] for own in rule.conditions for it in columns_of(own)
            }
            gains[list(tested)] += gain / max(len(tested), 1)
    elif isinstance(model, NaiveBayes):
        for factor in model.factors:
            if isinstance(factor, Words):
                gains[-1] = 1
            else:
                gains[factor.column] = _factor_gain(factor, model)
    return gains


def _moments(model: Tree | RuleSet, stats: Floats) -> tuple[Floats, Floats]:
    """Each part's weight, and its class shares or its mean."""
    if not model.classes:
        return stats[:, 0], stats[:, 1:2]
    stats = stats * np.array(model.tuning.class_weight or 1.0)
    rows = rows_of(model.schema, stats)
    return rows, stats / np.maximum(rows, TINY)[:, None]


def _tree_gains(tree: Tree, width: int) -> Floats:
    rows, means = _moments(tree, tree.stats)
    apart = rows * ((means - means[tree.parents]) ** 2).sum(axis=1)
    return tally(tree.nodes["column"][tree.parents[1:]], apart[1:], width)


def _rule_gains(model: RuleSet) -> Floats:
    """A rule parts its rows from those of the later rules or, in a vote, from all others."""
    rows, means = _moments(model, model.stats)
    if model.combining == "first":
        among = rows[::-1].cumsum()[::-1]
        usual = (rows[:, None] * means)[::-1].cumsum(axis=0)[::-1] / among[:, None]
    else:
        among, usual = _moments(model, np.array([model.totals or model.stats.sum(axis=0)]))
    gains = rows * ((means - usual) ** 2).sum(axis=1) * among / (among - rows)
    return np.where(among - rows > 1e-9 * among, gains, 0.0)


def _factor_gain(factor: Tally | Curve, model: NaiveBayes) -> float:
    """How far this column alone moves the probabilities from the priors, in mean square."""
    priors = model.priors
    if isinstance(factor, Tally):
        joint = priors[:, None] * factor.chances
        weights = joint.sum(axis=0)
    else:
        values = _typical_values(factor)
        cells = Cells(values.reshape(1, -1), np.zeros(factor.column + 1, np.int64))
        scores = scores_of(program_of([factor]), cells, np.log(priors))
        joint, weights = np.exp(scores - scores.max(axis=0)), priors.repeat(QUANTILES) / QUANTILES
    chances = joint / np.maximum(joint.sum(axis=0), TINY)
    return float(weights @ ((chances - priors[:, None]) ** 2).sum(axis=0))


def _typical_values(curve: Curve) -> Floats:
    """For each class, values that are evenly spaced in probability."""
    places = (np.arange(QUANTILES) + 0.5) / QUANTILES
    if curve.family == "poisson":
        from scipy.stats import poisson

        return np.asarray(poisson.ppf(places, curve.means[:, None]), np.float64)
    standard = np.array(list(map(NormalDist().inv_cdf, places)))
    values = curve.means[:, None] + curve.deviations[:, None] * standard
    return np.asarray(np.exp(values) if curve.family == "lognormal" else values)


def importances_on(model: Model, held: Labelled, seed: int = 0) -> pl.DataFrame:
    """`importances`, on rows that are already read."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise RulewoodError(f"seed must be a whole number from 0, not {seed!r}")
    random, schema = np.random.default_rng(seed), model.schema
    rows = _drawn(held.weights, int(np.clip(WORK / _steps(model), FEWEST_ROWS, MOST_ROWS)), random)
    cells, target = gathered(model, held.cells, rows), held.target[rows]
    truth = target[:, None] == np.arange(len(held.classes)) if model.classes else target[:, None]

    def errors(cells: Cells) -> Floats:
        estimates, decisions = model.answer(cells)
        apart = estimates - truth[:, : estimates.shape[1]]
        squared = np.einsum("ij,ij", apart, apart) / len(rows)
        return np.array([squared, np.mean(decisions != target) if model.classes else squared**0.5])

    harm = np.zeros((len(schema.columns) + len(schema.texts), 2))
    with np.errstate(all="ignore"):
        usual = errors(cells)
        for at, shuffled in _shuffles(model, cells, random.permutation(len(rows))):
            harm[at] = errors(shuffled) - usual
        shares = np.nan_to_num(harm[:, 0] / (truth.var(axis=0).sum() or 1))
    plain = "accuracy_lost" if model.classes else "rmse_added"
    return _ranked(schema, {"importance": shares, plain: harm[:, 1]})


def gathered(model: Model, cells: Cells, rows: Ints) -> Cells:
    """A copy of these rows, with the columns that the model uses in their order."""
    used, slots = list(model.used), np.full(len(cells.slots), -1)
    slots[used] = range(len(used))
    values = np.empty((len(used), len(rows)))
    for own, slot in zip(values, cells.slots[used], strict=True):
        own[:] = cells.values[slot][rows]
    return Cells(values, slots, {name: bag.take(rows) for name, bag in cells.bags.items()})


def is_quick_to_shuffle(model: Model) -> bool:
    """Each shuffle predicts again, so a model that reads all of its columns takes their square."""
    return _steps(model) * FEWEST_ROWS <= WORK


def _steps(model: Model) -> int:
    """For one row, over all shuffles."""
    steps = 1 if isinstance(model, Tree) else len(model.used) * max(len(model.classes), 1)
    if isinstance(model, Neighbors):
        steps = model.size * len(model.used)
    elif isinstance(model, RuleSet):
        tests = sum(len(rule.conditions) for rule in model.rules)
        steps = TEST_STEPS * (model.size if model.combining == "first" else tests)
    return max((steps + TEST_STEPS * len(model.classes)) * len(model.used), 1)


def _drawn(weights: Floats, most: int, random: np.random.Generator) -> Ints:
    """Rows in proportion to their weights: each as often as the next, if they all fit."""
    total = max(math.ceil(weights.sum()), len(weights))
    order = np.arange(len(weights)) if total <= most else random.permutation(len(weights))
    count = total * min(most // total, MOST_REPEATS) or most
    ends = weights[order].cumsum()
    return np.asarray(order[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])])


def _shuffles(model: Model, cells: Cells, order: Ints) -> Iterator[tuple[int, Cells]]:
    for at in model.used:
        own = cells.values[cells.slots[at]]
        kept, own[:] = own.copy(), own[order]
        yield at, cells
        own[:] = kept
    for at, text in enumerate(model.schema.texts, len(model.schema.columns)):
        yield at, cells._replace(bags={**cells.bags, text.name: cells.bags[text.name].take(order)})


def importance_cells(model: Model, found: pl.DataFrame) -> list[list[str]]:
    """A table of importances as it is printed, with its titles first."""
    plain = {"accuracy_lost": "Accuracy lost", "rmse_added": "RMSE added"}.get(found.columns[-1])
    lines = [["Column", "Importance", *filter(None, [plain])]]
    for name, importance, *harm in found.iter_rows():
        figures = [f"{it:z.1%}" if model.classes else rounded_text(it, 3) for it in harm]
        share = f"{importance:z.3f}" if plain else percent_text(importance)
        lines.append([name_text(name), share, *figures])
    return lines


def importances_text(model: Model, found: pl.DataFrame) -> str:
    """The columns that matter, with bars, and what the figures mean."""
    shown = found.filter(pl.any_horizontal(pl.exclude("column") != 0))
    lines, sizes = importance_cells(model, shown), shown["importance"].to_list()
    bars = ["", *("#" * round(BAR_WIDTH * it / sizes[0]) if it > 0 else "" for it in sizes)]
    pairs = zip(columns_text(lines).splitlines(), bars, strict=True)
    table = [f"{line}  {bar}".rstrip() for line, bar in pairs] if len(shown) else []
    if idle := len(found) - len(shown):
        table.append(f"{idle:,} of {len(found):,} columns make no difference.")
    meaning = (
        "Importance is the squared error that shuffling a column adds, over a constant's."
        if found.width > 2
        else "Importance is a column's share of the squared error that was removed in training."
    )
    return "\n".join([*table, "", meaning])
