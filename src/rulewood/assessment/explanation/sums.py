"""What each column, word or past case adds to predictions. A part's weights add up to its total."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints, tally
from rulewood.assessment.explanation.facts import (
    FACTS,
    PARTS,
    Grounds,
    Rows,
    bare,
    cell_texts,
    frame_of,
    leading,
    ranks,
    spelled,
    texts_of,
)
from rulewood.models.bayes import NaiveBayes, rivals
from rulewood.models.bayes.factors import Words
from rulewood.models.linear import LinearModel
from rulewood.models.nearness import Pairs
from rulewood.models.neighbors import Neighbors
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import label_text, name_text, rounded_text
from rulewood.notes import counted, figure

SHOWN_CASES = 3


def bayes_grounds(model: NaiveBayes, rows: Rows, own: Ints, top: int) -> list[Grounds]:
    other, prior, parts = model.contrast(rows.cells, own)
    weights, texts = np.zeros((len(rows), len(rows.columns))), []
    for factor, part in zip(model.factors, parts, strict=True):
        if isinstance(factor, Words):
            texts += _word_facts(factor, rows, own, other, part, top)
        elif (slot := rows.cells.slots[factor.column]) >= 0:
            weights[:, slot] = part
    facts = [_named("the prior", prior, True), *_column_facts(rows, weights, top), *texts]
    return [_summed(_contest(rows, own, other), facts)]


def _word_facts(
    words: Words, rows: Rows, own: Ints, other: Ints, totals: Floats, top: int
) -> list[pl.DataFrame]:
    bag, (_, table), name = rows.cells.bags[words.name], words.logs, name_text(words.name)
    places = np.arange(len(rows)).repeat(np.diff(bag.starts))
    counts = np.ones(len(places)) if len(words.rows) else bag.counts
    weights = counts * (table[bag.words, own[places]] - table[bag.words, other[places]])
    kept = leading(places, abs(weights), top)
    levels = next(it.levels for it in rows.model.schema.texts if it.name == words.name)
    values = spelled(bag.words[kept], lambda at: str(levels[at]))
    times = spelled(counts[kept], lambda count: f" {figure(count)} times" * (count != 1))
    says = spelled(bag.words[kept], lambda at: f"{name} has {levels[at]!r}") + times
    found = {"column": words.name, "value": values, "condition": says, "says": says}
    facts = frame_of(FACTS, at=places[kept], weight=weights[kept], shows=False, **found)
    rest = totals - tally(places[kept], weights[kept], len(rows))
    has_more = (np.diff(bag.starts) > top) | (bag.known & bool(len(words.rows)))
    what = "other words, and those that it lacks" if len(words.rows) else "other words"
    return [
        facts,
        _named(f"{name}'s {what}", rest, has_more).with_columns(column=pl.lit(words.name)),
    ]


@np.errstate(over="ignore", invalid="ignore")
def linear_grounds(model: LinearModel, rows: Rows, own: Ints, top: int) -> list[Grounds]:
    """A number counts by how far it lies from the usual one, which a missing one is taken as."""
    everyone, usual = np.arange(len(rows)), model.formulas[:, 0].copy()
    other = (
        rivals(np.where(model.totals > 0, model.scores(rows.cells), -np.inf), own)
        if model.classes
        else own
    )

    def margin(scores: Floats) -> Floats:
        return scores[everyone, own] - scores[everyone, other] if model.classes else scores[:, 0]

    weights = np.zeros((len(rows), len(rows.columns)))
    for column, part in _by_column(model):
        weights[:, rows.cells.slots[column]] += margin(part.scores(rows.cells))
        usual -= part.formulas[:, 0]
    base = margin(np.broadcast_to(usual, (len(rows), len(usual))))
    facts = [
        _named("the constant, at usual numbers", base, True),
        *_column_facts(rows, weights, top),
    ]
    titles = _contest(rows, own, other) if model.classes else texts_of(["the sum"] * len(rows))
    return [_summed(titles, facts)]


def _by_column(model: LinearModel) -> Iterator[tuple[int, LinearModel]]:
    """Each column's terms as a model, which gives 0 for the column's usual number."""
    for column, run in groupby(range(len(model.terms)), lambda at: model.terms[at].column):
        places = list(run)
        terms, coefficients = (
            tuple(model.terms[at] for at in places),
            model.formulas[:, 1:][:, places],
        )
        centre = coefficients @ [term.at * (term.kind == "number") for term in terms]
        yield column, replace(model, terms=terms, formulas=np.column_stack([-centre, coefficients]))


@np.errstate(over="ignore", invalid="ignore")
def formula_grounds(model: Tree | RuleSet, rows: Rows, which: Ints, top: int) -> Grounds:
    """`which` is each row's leaf or rule."""
    weights = np.zeros((len(rows), len(rows.columns)))
    for feature, coefficients in zip(model.features, model.outputs.T[1:], strict=True):
        values = feature.values(rows.cells, slice(None))
        weights[:, rows.cells.slots[feature.column]] += coefficients[which] * values
    facts = [
        _named("the constant", model.outputs[which, 0], True),
        *_column_facts(rows, weights, top),
    ]
    return _summed(texts_of(["its formula"] * len(rows)), facts)


def _contest(rows: Rows, own: Ints, other: Ints) -> pl.Series:
    labels = [label_text(label) for label in rows.model.classes]
    if len(labels) == 1:
        return texts_of(["log odds, with no other class"] * len(rows))
    return spelled(
        own * len(labels) + other,
        lambda key: "log odds of {} against {}".format(
            *(labels[at] for at in divmod(key, len(labels)))
        ),
    )


def _summed(titles: pl.Series, facts: list[pl.DataFrame]) -> Grounds:
    return Grounds(frame_of(PARTS, row=np.arange(len(titles)), part=titles), pl.concat(facts))


def _named(name: str, weights: Floats, shown: np.ndarray | bool) -> pl.DataFrame:
    at = np.flatnonzero(np.broadcast_to(shown, len(weights)))
    return frame_of(FACTS, at=at, condition=name, says=name, weight=weights[at], shows=False)


def _column_facts(rows: Rows, weights: Floats, top: int) -> list[pl.DataFrame]:
    """The columns that weigh most for each row, either way, and then the others together."""
    slots = np.argsort(-abs(weights), axis=1, kind="stable")
    ranked = np.take_along_axis(weights, slots, axis=1)
    at, places = np.nonzero(ranked[:, :top])
    slots = slots[at, places]
    found = {"column": rows.names.gather(slots), "says": rows.printed.gather(slots)}
    facts = frame_of(
        FACTS, at=at, value=rows.texts(slots, at), weight=ranked[at, places], shows=True, **found
    )
    rest = ranked[:, top:]
    return [facts, _named("the other columns", rest.sum(axis=1), np.asarray(rest.any(axis=1)))]


def neighbor_grounds(model: Neighbors, rows: Rows, pairs: Pairs, top: int) -> list[Grounds]:
    """The nearest few cases, each with the columns in which it differs most from the row."""
    counts = np.bincount(pairs.rows, minlength=len(rows))
    titles = spelled(counts, lambda count: f"from its {counted(count, 'nearest case')}")
    whole = bare(frame_of(PARTS, row=np.arange(len(rows)), part=titles))
    kept = ranks(pairs.rows) < min(top, SHOWN_CASES)
    places, cases, distances = pairs.rows[kept], pairs.cases[kept], pairs.distances[kept]
    titles = spelled(cases, lambda case: f"a case with {_outcome(model, case)}, at distance ")
    titles += spelled(pl.Series(distances).round_sig_figs(3), rounded_text)
    weights = model.stats.sum(axis=1) if model.classes else model.stats[:, 0]
    shares = weights[cases] / tally(pairs.rows, weights[pairs.cases], len(rows))[places]
    own, theirs = rows.cells.values.T[places], model.cases.T[cases]
    with np.errstate(all="ignore"):
        apart = np.where(model.scales > 0, abs(own - theirs) / model.scales, own != theirs)
    apart = np.where(
        np.isfinite(own) & np.isfinite(theirs), apart, np.isfinite(own) != np.isfinite(theirs)
    )
    order = np.argsort(-apart, axis=1, kind="stable")[:, :top]
    at, ranked = np.nonzero(np.take_along_axis(apart, order, axis=1))
    slots = order[at, ranked]
    says = rows.printed.gather(slots) + " = " + cell_texts(rows.columns, slots, theirs[at, slots])
    found = {"column": rows.names.gather(slots), "value": rows.texts(slots, places[at])}
    facts = frame_of(FACTS, at=at, condition=says, says=says, shows=True, **found)
    return [whole, Grounds(frame_of(PARTS, row=places, part=titles, share=shares), facts)]


def _outcome(model: Neighbors, case: int) -> str:
    stats, name = model.stats[case].tolist(), name_text(model.schema.target.name)
    if not model.classes:
        return f"{name} = {rounded_text(stats[1])}" + f" ({counted(stats[0], 'row')})" * bool(
            stats[0] != 1
        )
    said = (
        label_text(label) + f" ({counted(weight, 'row')})" * (sum(stats) != 1)
        for label, weight in zip(model.classes, stats, strict=True)
        if weight
    )
    return f"{name} = {' or '.join(said)}"
