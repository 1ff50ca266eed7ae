"""Model trees, after M5 (Quinlan 1992; Wang and Witten 1997): a linear formula at each leaf.

As in M5, each node gets a short least-squares formula, a category enters as the sets of levels
above each rank by mean, and a leaf is smoothed with the formulas above it. We fold that smoothing
into the leaf's own coefficients, choose terms stepwise, and prune by cross-validation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from rulewood.arrays import Floats, tally
from rulewood.errors import RulewoodError
from rulewood.folds import Selection
from rulewood.learners.baselines.summaries import mean_and_spread
from rulewood.learners.trees.losses import CHUNK_ROWS, sum_upward
from rulewood.learners.trees.nursery import Nursery
from rulewood.learners.trees.options import Binning, Criterion
from rulewood.learners.trees.presets import DefaultTree
from rulewood.learners.trees.selection import (
    COLLINEAR,
    add_moments,
    described,
    select,
    significant,
    standardised,
)
from rulewood.models.formulas import Feature
from rulewood.models.tree import Tree
from rulewood.models.wording import decimals
from rulewood.tables.schema import Task
from rulewood.tables.table import Table

MAX_FEATURES = 48
SETS_OF_A_COLUMN = 8
STEEPEST = 1e290  # A coefficient must fit a float.
MAX_TERMS = 12  # of one node's own formula
TERM_PRICE = 4.0
COEFFICIENT_DIGITS = 4
ROUNDING_SHARE = 0.01  # of the squared error
BRIEF_PRICE = 0.5  # of a term in the smoothed formula
# Unless the user sets a limit, no more leaves than this are given formulas.
MAX_LEAVES = 500


class _Candidate(NamedTuple):
    feature: Feature
    mean: float
    spread: float
    relation: float  # the size of its covariance with the target, over its spread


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
        values = standardised(values, centres, scales)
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
    constants = said - (slopes * scales[:-1] * (centres / scales + means)[:, :-1]).sum(axis=1)
    spread = float(scales[-1])
    rounded = [round(it, decimals(it, spread, COEFFICIENT_DIGITS)) for it in constants.tolist()]
    return np.column_stack([rounded, slopes])


def _features(table: Table) -> tuple[tuple[Feature, ...], Floats, Floats]:
    """The features most related to the target, then the means and spreads of them and of it."""
    centre, scale = mean_and_spread(table.target, table.weights)
    deviations = table.target - centre
    found = [*_numbers(table, deviations, scale)]
    for at, column in enumerate(table.schema.columns):
        found += _sets(table, at, deviations) if column.levels else ()
    found.sort(key=lambda it: it.feature.column)
    bar = min(sorted(it.relation for it in found)[-MAX_FEATURES:], default=0)
    found = [it for it in found if it.relation >= bar][:MAX_FEATURES]
    centres, scales = np.array([*((it.mean, it.spread) for it in found), (centre, scale or 1)]).T
    return tuple(it.feature for it in found), centres, scales


def _numbers(table: Table, deviations: Floats, scale: float) -> Iterator[_Candidate]:
    columns = np.flatnonzero([column.kind == "number" for column in table.schema.columns])
    found = described(table.values, columns, np.arange(len(table)), table.weights, deviations)
    for at, mean, spread, relation in zip(columns.tolist(), *found.tolist(), strict=True):
        if spread > scale / STEEPEST:
            fill = round(mean, decimals(mean, spread, COEFFICIENT_DIGITS))
            yield _Candidate(Feature(at, (), fill), mean, spread, relation)


def _sets(table: Table, at: int, deviations: Floats) -> Iterator[_Candidate]:
    column = table.schema.columns[at]
    count = len(column.levels)
    codes = np.fmin(table.values[at], count).astype(np.intp)  # A missing value is in no set.
    shares = tally(codes, table.weights, count + 1)
    sums = tally(codes, table.weights * deviations, count + 1) / shares.sum()
    shares /= shares.sum()
    ranked = np.flatnonzero(shares[:count])
    if column.kind == "category":
        ranked = ranked[np.argsort(sums[ranked] / shares[ranked], kind="stable")]
    gaps = max(len(ranked) - 1, 0)
    for cut in np.unique(np.linspace(1, gaps, min(gaps, SETS_OF_A_COLUMN)).round().astype(int)):
        side = np.sort(min(ranked[cut:], ranked[:cut], key=len))
        if (share := float(shares[side].sum())) < 1:
            spread, feature = math.sqrt(share * (1 - share)), Feature(at, tuple(side.tolist()))
            yield _Candidate(feature, share, spread, abs(sums[side].sum()) / spread)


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
