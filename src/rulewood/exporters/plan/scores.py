"""The plans of Naive Bayes and linear models, which add up a score for each class."""

import sys

import numpy as np

from rulewood.exporters.plan.draft import Draft
from rulewood.exporters.plan.forms import (
    Call,
    Compare,
    Expression,
    Finite,
    Known,
    Ref,
    Said,
    Test,
    Wordage,
    every,
    first_of,
    less,
    pick,
    product,
    provided,
    total,
)
from rulewood.models.base import CLASS_TIE
from rulewood.models.bayes import NaiveBayes
from rulewood.models.bayes.factors import Curve, Tally, Words
from rulewood.models.bayes.scoring import FARTHEST, LARGEST_COUNT, coefficients
from rulewood.models.linear import LinearModel, Term
from rulewood.models.tuning import Tuning
from rulewood.tables.dates import DAY

# A score is raised to this far below the best, since PostgreSQL fails where a result underflows.
HOPELESS = -200.0


def bayes_steps(draft: Draft, model: NaiveBayes) -> None:
    columns = []
    for factor in model.factors:
        if isinstance(factor, Words):
            columns.append(_words(draft, factor))
        elif factor.column in model.used:
            columns.append(
                _tally(draft, factor) if isinstance(factor, Tally) else _curve(draft, factor)
            )
    scores = {
        at: total([float(np.log(model.priors[at])), *(column[at] for column in columns)])
        for at in np.flatnonzero(model.priors).tolist()
    }
    chances, likeliest = _chances(draft, scores)
    said = draft.decision(chances, model.tuning) if model.costs else likeliest
    draft.add("prediction", "class", said)


def linear_steps(draft: Draft, model: LinearModel) -> None:
    columns = [
        [pick(draft.value(term.column), dict(enumerate(row))) for row in table.tolist()]
        if term.kind == "level"
        else [product(by, _factor(draft, term)) for by in table.tolist()]
        for term, table in model.steps
    ]
    scores = [
        total([constant, *(column[at] for column in columns)])
        for at, constant in enumerate(model.formulas[:, 0].tolist())
    ]
    if not model.classes:
        draft.add("prediction", "real", scores[0])
        return
    chances, _ = _chances(draft, {at: scores[at] for at in np.flatnonzero(model.totals).tolist()})
    draft.add("prediction", "class", draft.decision(chances, Tuning()))


def _chances(draft: Draft, scores: dict[int, Expression]) -> tuple[list[Ref], Expression]:
    """Probabilities in proportion to exp(score), or 0 without a score; and the best class."""
    named = {at: draft.add(f"score{at}", "real", score) for at, score in scores.items()}
    top, best = draft.best("top", {Said(at): score for at, score in named.items()}, CLASS_TIE)
    odds = {
        at: draft.add(f"odds{at}", "real", Call("exp", (Call("max", (less(it, top), HOPELESS)),)))
        for at, it in named.items()
    }
    whole = draft.add("odds", "real", total(odds.values()))
    chances = [
        draft.add(f"p{at}", "real", Call("/", (odds[at], whole)) if at in odds else 0.0)
        for at in range(len(draft.schema.classes))
    ]
    return chances, best


def _factor(draft: Draft, term: Term) -> Expression:
    value = draft.value(term.column)
    if term.kind == "number":
        return draft.number(term.column, float(term.at))
    if term.kind == "days":
        return provided(Finite(value), Call("/", (less(value, float(term.at)), float(DAY))))
    return provided(Known(value) if draft.columns[value.at].levels else Finite(value), 0.0, 1.0)


def _tally(draft: Draft, tally: Tally) -> list[Expression]:
    value, cuts = draft.value(tally.column), tally.cuts.tolist()
    if not cuts:
        return [pick(value, dict(enumerate(row))) for row in tally.logs.tolist()]
    whens: list[tuple[Test, Expression]] = [
        (Compare(value, "<=", cut), at) for at, cut in enumerate(cuts, start=1)
    ]
    whens.append((Known(value), len(cuts) + 1))
    band = draft.add(f"band{value.at}", "whole", first_of(whens, 0))
    return [pick(band, dict(enumerate(row, start=1))) for row in tally.logs.tolist()]


def _curve(draft: Draft, curve: Curve) -> list[Expression]:
    value, table = draft.value(curve.column), coefficients(curve).tolist()
    usable: Test = Finite(value)
    if curve.family == "poisson":
        usable = every([usable, Compare(value, ">=", 0.0)])
        count = Call("min", (value, LARGEST_COUNT))
        return [provided(usable, total([base, product(slope, count)])) for base, slope in table]
    own: Expression = value
    if curve.family == "lognormal":
        usable, own = every([usable, Compare(value, ">", 0.0)]), Call("log", (value,))
    (centre, unit), most = curve.overall, sys.float_info.max
    reach = min(FARTHEST * unit, most)
    own = Call("min", (Call("max", (own, max(centre - reach, -most))), min(centre + reach, most)))
    z = draft.add(f"z{value.at}", "real", provided(usable, Call("/", (less(own, centre), unit))))
    return [
        provided(usable, total([base, product(-sharpness, less(z, mean), less(z, mean))]))
        for base, mean, sharpness in table
    ]


def _words(draft: Draft, words: Words) -> list[Expression]:
    text, (starts, table) = draft.values[words.name], words.logs
    vocabulary, once = list(map(str, draft.columns[text.at].levels)), len(words.rows) > 0
    return [
        Wordage(text, start, dict(zip(vocabulary, column, strict=True)), once)
        for start, column in zip(starts.tolist(), table.T.tolist(), strict=True)
    ]
