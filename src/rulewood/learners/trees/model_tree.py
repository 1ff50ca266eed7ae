"""Model trees, after M5 (Quinlan 1992; Wang and Witten 1997): a linear formula at each leaf.

As in M5, each node gets a short least-squares formula, a category enters as the sets of levels
above each rank by mean, and a leaf is smoothed with the formulas above it. We fold that smoothing
into the leaf's own coefficients, choose terms stepwise, and prune by cross-validation.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError
from rulewood.folds import Selection
from rulewood.learners.trees.losses import CHUNK_ROWS, sum_upward
from rulewood.learners.trees.nursery import Nursery
from rulewood.learners.trees.options import Binning, Criterion
from rulewood.learners.trees.presets import DefaultTree
from rulewood.learners.trees.selection import COLLINEAR, add_moments, select, significant
from rulewood.models.formulas import Feature
from rulewood.models.tree import Tree
from rulewood.models.wording import decimals
from rulewood.tables.schema import Task
from rulewood.tables.table import Table

MAX_FEATURES = 48
SETS_OF_A_COLUMN = 8
MAX_TERMS = 12  # of one node's own formula
TERM_PRICE = 4.0
COEFFICIENT_DIGITS = 4
ROUNDING_SHARE = 0.01  # of the squared error
BRIEF_PRICE = 0.5  # of a term in the smoothed formula
# Unless the user sets a limit, no more leaves than this are given formulas.
MAX_LEAVES = 500


class FormulaNursery(Nursery):
    def grow(self, rows: Selection | None = None, min_error: float = 0.0) -> Tree:
        tree = super().grow(rows, min_error)
        if tree.size > (self.options.max_leaf_nodes or MAX_LEAVES):
            tree = tree.cut(tree.stats[:, 2] <= np.sort(tree.stats[~tree.is_leaf, 2])[-MAX_LEAVES])
        return with_formulas(
            tree, self.table if rows is None else self.table.take(self.positions(rows))
        )


def with_formulas(tree: Tree, table: Table) -> Tree:
    features, centres, scales = _features(table)
    if not features:
        return tree
    at, width = tree.stops(table.cells), len(features) + 2
    order = np.argsort(at, kind="stable")
    products = np.zeros((len(tree.nodes), width, width))
    for start in range(0, len(order), CHUNK_ROWS):
        rows = order[start : start + CHUNK_ROWS]
        values = np.array([*(it.values(table.cells, rows) for it in features), table.target[rows]])
        values = (values - centres[:, None]) / scales[:, None]
        add_moments(values[:-1], values[-1], table.weights[rows], at[rows], products)
    sum_upward(tree.nodes, products.reshape(len(products), -1))
    products[tree.rows <= 0] = products[tree.parents[tree.rows <= 0]]
    formulas = _briefly(tree, _smoothed(tree, select(products, MAX_TERMS, TERM_PRICE)), products)
    return replace(tree, outputs=_in_units(formulas, products, centres, scales), features=features)


def tidied(tree: Tree) -> Tree:
    """Without the features that no node's formula uses."""
    used = np.asarray(tree.outputs.any(axis=0))
    used[0] = True
    features = tuple(
        feature for feature, needed in zip(tree.features, used[1:], strict=True) if needed
    )
    return replace(tree, outputs=np.ascontiguousarray(tree.outputs[:, used]), features=features)


def _smoothed(tree: Tree, formulas: Floats) -> Floats:
    """M5 passes a leaf's value p up through each node's value q as (n p + k q) / (n + k)."""
    own, inherited = np.ones(len(formulas)), np.zeros_like(formulas)
    for node, parent in enumerate(tree.parents[1:].tolist(), 1):
        kept = tree.rows[node] / (tree.rows[node] + tree.tuning.smoothing or 1)
        own[node] = own[parent] * kept
        inherited[node] = inherited[parent] + (own[parent] - own[node]) * formulas[parent]
    return np.asarray(own[:, None] * formulas + inherited)


def _briefly(tree: Tree, formulas: Floats, products: Floats) -> Floats:
    """Smoothing gathers every term on the path. Say nearly the same with the few that matter here.

    Each formula is fitted again to its own predictions, with its own residual as the noise, on the
    node's rows and the smoothing's weight of its parent's.
    """
    borrowed = tree.tuning.smoothing / tree.rows[tree.parents].clip(1e-9)
    residual = np.append(formulas, -np.ones((len(formulas), 1)), axis=1)
    noise = np.einsum("bi,bij,bj->b", residual, products, residual) / products[:, 0, 0]
    near = products + borrowed[:, None, None] * products[tree.parents]
    near[:, -1, :-1] = near[:, :-1, -1] = np.einsum("bij,bj->bi", near[:, :-1, :-1], formulas)
    near[:, -1, -1] = (near[:, -1, :-1] * formulas).sum(axis=1) + noise.clip(0) * near[:, 0, 0]
    return select(near, MAX_TERMS, BRIEF_PRICE)


def _in_units(formulas: Floats, products: Floats, centres: Floats, scales: Floats) -> Floats:
    """Short coefficients in the data's units, and the constant that keeps each node's mean."""
    means = products[:, 0, 1:] / products[:, 0, :1]
    slopes = formulas[:, 1:]
    said = centres[-1] + scales[-1] * (formulas[:, 0] + (slopes * means[:, :-1]).sum(axis=1))
    covariances = products[:, 1:, 1:] / products[:, :1, :1] - means[:, :, None] * means[:, None, :]
    # A term that is constant at a node belongs in the constant.
    exact = (
        slopes * (np.einsum("bii->bi", covariances)[:, :-1] > COLLINEAR) * scales[-1] / scales[:-1]
    )

    def variance(slopes: Floats, target: float) -> Floats:
        weights = np.column_stack([slopes * scales[:-1] / scales[-1], np.full(len(slopes), target)])
        return np.asarray(np.einsum("bi,bij,bj->b", weights, covariances, weights))

    # Terms that nearly cancel need more digits, if rounding them is not to spoil the fit.
    slopes, tolerated = exact, ROUNDING_SHARE * variance(exact, -1) + COLLINEAR
    for digits in (12, 9, 6, COEFFICIENT_DIGITS):
        short = significant(exact, digits)
        slopes = np.where((variance(short - exact, 0) <= tolerated)[:, None], short, slopes)
    constants = said - (slopes * (centres + scales * means)[:, :-1]).sum(axis=1)
    spread = float(scales[-1])
    rounded = [round(it, decimals(it, spread, COEFFICIENT_DIGITS)) for it in constants.tolist()]
    return np.column_stack([rounded, slopes])


def _features(table: Table) -> tuple[tuple[Feature, ...], Floats, Floats]:
    """The features most related to the target, then the means and spreads of them and of it."""

    def described(values: Floats) -> tuple[float, float]:
        mean = float(np.average(values, weights=table.weights))
        return mean, float(np.average((values - mean) ** 2, weights=table.weights)) ** 0.5

    found, (centre, scale) = [], described(table.target)
    deviations = table.weights * (table.target - centre)
    for position in range(len(table.values)):
        for feature in _candidates(table, position):
            values = feature.values(table.cells, slice(None))
            mean, spread = described(values)
            if 1e-12 * abs(mean) < spread < np.inf:
                relation = abs(((values - mean) * deviations).sum()) / spread
                found.append((relation, feature, mean, spread))
    bar = min(sorted(entry[0] for entry in found)[-MAX_FEATURES:], default=0)
    found = [entry for entry in found if entry[0] >= bar][:MAX_FEATURES]
    centres, scales = np.array([*(entry[2:] for entry in found), (centre, scale or 1)]).T
    return tuple(entry[1] for entry in found), centres, scales


def _candidates(table: Table, position: int) -> list[Feature]:
    column, known = table.schema.columns[position], np.isfinite(table.values[position])
    values, weights = table.values[position, known], table.weights[known]
    if column.kind == "date" or not known.any():
        return []
    if column.kind == "number":
        mean = float(np.average(values, weights=weights))
        return [
            Feature(
                position, (), round(mean, decimals(mean, float(values.std()), COEFFICIENT_DIGITS))
            )
        ]
    totals = np.bincount(codes := values.astype(np.intp), weights)
    ranked = np.flatnonzero(totals)
    if column.kind == "category":
        means = np.bincount(codes, weights * table.target[known])[ranked] / totals[ranked]
        ranked = ranked[np.argsort(means, kind="stable")]
    cuts = np.unique(
        np.linspace(1, len(ranked) - 1, min(len(ranked) - 1, SETS_OF_A_COLUMN)).round().astype(int)
    )
    sides = (min(ranked[cut:], ranked[:cut], key=len) for cut in cuts)
    return [Feature(position, tuple(sorted(side.tolist()))) for side in sides]


@dataclass(kw_only=True, eq=False, repr=False)
class ModelTree(DefaultTree):
    """A regression tree with a linear formula at each leaf."""

    name: ClassVar[str] = "model-tree"
    nursery: ClassVar[type[Nursery]] = FormulaNursery
    binning: ClassVar[Binning] = "never"

    criterion: Criterion | None = "std"
    min_samples_leaf: float = 4
    smoothing: float | None = 15.0

    def implied_task(self) -> Task | None:
        return "regression"

    def learn(self, table: Table) -> Tree:
        if self.missing == "fractional" or self.monotonic_cst is not None or self.smoothing is None:
            raise RulewoodError(
                "model-tree takes neither missing='fractional', monotonic_cst nor smoothing=None"
            )
        return tidied(super().learn(table))
