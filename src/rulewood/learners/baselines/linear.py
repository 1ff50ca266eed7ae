"""Logistic regression and least squares, with a ridge penalty, fitted by scikit-learn.

The penalty is the one that makes the data most probable, found by MacKay's (1992) re-estimation.
That needs a few warm fits and no folds, so weights stay frequencies.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError
from rulewood.learners.baselines.design import Design, design_of
from rulewood.learners.baselines.summaries import mean_and_spread, totals_of
from rulewood.learners.method import Method
from rulewood.learners.solvers import solving
from rulewood.models.linear import LinearModel
from rulewood.models.wording import decimals
from rulewood.settings import Span, setting
from rulewood.tables.table import Table
from rulewood.threads import checkpoint

MAX_CELLS = 100_000_000  # rows times classes
MAX_COEFFICIENTS = 5_000_000
ROUNDS = 8
SETTLED = 1.25  # the ratio of two penalties that are as good as the same
# Separable classes would drive the penalty to nothing, and noise would drive it to infinity.
LEAST_FOR_CLASSES, LEAST_FOR_NUMBERS, MOST_PENALTY = 0.01, 1e-8, 1e9
EXACT_TERMS = 300  # Up to here, the curvature is a full matrix. Beyond, it is its diagonal.
EXACT_COEFFICIENTS = 150  # Up to here, Newton's steps are solved exactly.
TELLING_CLASSES = 10  # So many, from the rarest to the commonest, stand for all in the penalty.
TOLERANCE = 1e-6
SHARED_TOLERANCE = 0.01  # over all terms, since among many levels each has a small gradient
DIGITS = 4, 6, 9, 12
ROUNDING_SHARE = 0.01  # of the typical error: how far rounding may move a typical prediction


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegression(Method):
    """A weighted sum: logistic regression for classes, and least squares for a number."""

    name: ClassVar[str] = "linear"

    ridge: float | None = setting(
        None,
        "The penalty on squared standardised coefficients; by default estimated from the data.",
        Span(LEAST_FOR_NUMBERS, MOST_PENALTY),
    )

    def learn(self, table: Table) -> LinearModel:
        totals, design, schema = totals_of(table), design_of(table), table.schema
        formulas = np.zeros((len(schema.classes) or 1, 1 + len(design.terms)))
        if len(formulas) * len(table) > MAX_CELLS or formulas.size > MAX_COEFFICIENTS:
            raise RulewoodError(
                f"linear takes at most {MAX_CELLS:,} rows times classes, and "
                f"{MAX_COEFFICIENTS:,} terms times classes: use a sample, or fewer columns"
            )
        present = np.flatnonzero(totals)
        with solving():
            if not schema.classes:
                formulas[:] = self._least_squares(design, table)
            elif len(present) > 2:
                formulas[present] = self._logistic(design, table, totals[present])
            elif len(present) == 2:
                sign = -1 if schema.positive == present[0] else 1
                formula = self._logistic(design, table, totals[present])
                formulas[present[int(sign > 0)]] = sign * formula[0]
        needed = np.asarray(formulas[:, 1:].any(axis=0)).tolist()
        terms = tuple(compress(design.terms, needed))
        return LinearModel(schema, self.name, terms, formulas[:, [True, *needed]] + 0.0, totals)

    def _least_squares(self, design: Design, table: Table) -> Floats:
        matrix, weights = design.matrix, table.weights
        mean, spread = mean_and_spread(table.target, weights)
        if not (design.terms and spread):
            constant = round(mean, decimals(mean, spread, DIGITS[1]))
            return np.array([[constant] + [0] * len(design.terms)], float)
        from sklearn.linear_model import Ridge

        target, curvatures = (table.target - mean) / spread, _curvatures(matrix, weights[None])
        penalty = self.ridge or 1.0
        for _ in range(ROUNDS):
            checkpoint()
            fit = Ridge(penalty, tol=TOLERANCE**1.5).fit(matrix, target, weights)
            error = float(weights @ (matrix @ fit.coef_ + fit.intercept_ - target) ** 2)
            determined = _determined(curvatures, penalty)
            noise = error / max(weights.sum() - determined - 1, min(weights.sum(), 1))
            better = _penalty(determined * noise, fit.coef_, LEAST_FOR_NUMBERS)
            if self.ridge or 1 / SETTLED < better / penalty < SETTLED:
                break
            penalty = better
        exact = np.array([[mean + spread * fit.intercept_, *spread * fit.coef_]])
        typical = spread * max((error / weights.sum()) ** 0.5, TOLERANCE)
        return _in_units(exact, design, weights, spread, ROUNDING_SHARE * typical)

    def _logistic(self, design: Design, table: Table, totals: Floats) -> Floats:
        """A formula for each class with rows or, of two, for the second."""
        matrix, weights, logs = design.matrix, table.weights, np.log(totals)
        if not design.terms:
            return np.round(np.diff(logs) if len(logs) == 2 else logs - logs.max(), 4)[:, None]
        from sklearn.linear_model import LogisticRegression

        free, penalty = len(totals) - 1, self.ridge or 1.0
        if free * len(design.terms) <= EXACT_COEFFICIENTS:
            solver, tolerance = "newton-cholesky", TOLERANCE
        else:
            solver, tolerance = "newton-cg", SHARED_TOLERANCE / max(len(design.terms), EXACT_TERMS)
        fit = LogisticRegression(solver=solver, tol=tolerance, warm_start=True)
        narrow, widened = _narrowed(matrix)
        ranks = np.unique(np.linspace(0, free, TELLING_CLASSES).round().astype(np.intp))
        telling = np.argsort(totals, kind="stable")[ranks]
        for _ in range(ROUNDS):
            checkpoint()
            fit.set_params(C=1 / penalty).fit(narrow, table.target.astype(np.intp), weights)
            chances = fit.predict_proba(narrow).T[telling if free > 1 else [0]]
            determined = _determined(
                _curvatures(matrix, weights * chances * (1 - chances)), penalty
            )
            better = _penalty(determined * free, fit.coef_, LEAST_FOR_CLASSES)
            if self.ridge or 1 / SETTLED < better / penalty < SETTLED:
                break
            penalty = better
        exact = np.column_stack([fit.intercept_, widened(fit.coef_)])
        return _in_units(exact, design, weights, 1, ROUNDING_SHARE)


def _narrowed(matrix: Any) -> tuple[Any, Callable[[Floats], Floats]]:
    """A matrix with the same ridge fit in no more columns than rows, and the way back from it.

    It is turned so that its rows lie along the first axes, since the coefficients lie among them.
    """
    rows, terms = matrix.shape
    if not isinstance(matrix, np.ndarray) or terms <= max(2 * rows, EXACT_TERMS):
        return matrix, lambda coefficients: coefficients
    squares, axes = np.linalg.eigh(matrix @ matrix.T)
    kept = squares > squares[-1] * TOLERANCE**2
    axes, lengths = axes[:, kept], np.sqrt(squares[kept])
    return axes * lengths, lambda coefficients: coefficients / lengths @ axes.T @ matrix


def _curvatures(matrix: Any, weightings: Floats) -> Floats:
    """For each weighting, the eigenvalues of the scatter: how firmly each direction is fixed."""
    is_dense, sums = isinstance(matrix, np.ndarray), weightings @ matrix
    means = sums / np.where(totals := weightings.sum(axis=1, keepdims=True), totals, 1)
    if matrix.shape[1] > EXACT_TERMS:
        squares = matrix**2 if is_dense else matrix.power(2)
        return np.asarray(weightings @ squares - sums * means).clip(0)
    weighted = (matrix * it if is_dense else matrix.multiply(it) for it in weightings[:, :, None])
    products = np.array(
        [matrix.T @ it if is_dense else (matrix.T @ it).toarray() for it in weighted]
    )
    return np.asarray(np.linalg.eigvalsh(products - sums[:, :, None] * means[:, None]).clip(0))


def _determined(curvatures: Floats, penalty: float) -> float:
    """How many coefficients of a formula the data settle, and not the penalty."""
    return float((curvatures / (curvatures + penalty)).sum(axis=1).mean())


def _penalty(determined: float, coefficients: Floats, least: float) -> float:
    squares = float((coefficients**2).sum())
    return float(np.clip(determined / squares, least, MOST_PENALTY)) if squares else MOST_PENALTY


@np.errstate(over="ignore")
def _in_units(exact: Floats, design: Design, weights: Floats, unit: float, slack: float) -> Floats:
    """Short coefficients in the data's units, and constants that keep the mean scores.

    More digits are given if rounding would move a typical score by more than `slack`, as where
    terms nearly cancel. No digit is given that is worth less than that many digits of `unit`.
    """
    slopes, shares = exact[:, 1:] / design.scales, weights / weights.sum()
    if not np.isfinite(slopes).all():
        raise RulewoodError("a coefficient is too large to hold: change the columns' units")
    for digits in DIGITS:
        short = np.array([[float(f"{by:.{digits}g}") for by in row] for row in slopes.tolist()])
        short[abs(exact[:, 1:]) < unit * 10.0**-digits] = 0
        moved = design.matrix @ ((short - slopes) * design.scales / unit).T
        if (shares @ (moved - shares @ moved) ** 2).max() ** 0.5 <= slack / unit:
            break
    constants = exact[:, 0] - shares @ moved * unit - short @ design.centres
    places = decimals(0, unit, digits + 1)
    return np.column_stack([[round(it, places) for it in constants.tolist()], short])
