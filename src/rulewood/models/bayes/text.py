"""Naive Bayes as a table with a column for each class."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.layout import columns_text
from rulewood.models.bayes.factors import TINY, Curve, Factor, Tally, Words
from rulewood.models.conditions import Interval
from rulewood.models.outline import prices_text
from rulewood.models.wording import condition_text, label_text, moment_text, name_text, rounded_text
from rulewood.notes import counted, figure
from rulewood.tables.dates import DAY

if TYPE_CHECKING:
    from rulewood.models.bayes import NaiveBayes

TELLING_WORDS = 10  # for each class
MANY_LEVELS = 20  # Such columns come last, so that a cut printout still shows the others.


def bayes_text(model: "NaiveBayes", max_lines: int | None, advice: str) -> str:
    shown = np.flatnonzero(model.priors)
    rows = [
        ["", *(label_text(model.classes[at]) for at in shown)],
        ["Prior", *chance_texts(model.priors[shown], model.totals[shown])],
    ]
    blank, left_out = [""] * len(shown), 0
    for factor in sorted(model.factors, key=_is_long):
        title, lines = ("", []) if left_out else section_of(model, factor, shown)
        room = len(lines) if max_lines is None else max_lines - len(rows) - 2
        if left_out or room < min(len(lines), 2):
            left_out += 1
            continue
        rows += [["", *blank], [title, *blank], *([f"  {it[0]}", *it[1:]] for it in lines[:room])]
        if room < len(lines):
            rows.append([f"  and {len(lines) - room:,} more", *blank])
    heading = (
        f"{name_text(model.schema.target.name)}: {counted(len(model.factors), 'column')}, "
        f"learned by {model.method} from {counted(float(model.totals.sum()), model.schema.case)}"
    )
    is_cut = left_out or (rows[-1][0].startswith("  and ") and rows[-1][1:] == blank)
    more = f"{counted(left_out, 'more column')} not shown. " if left_out else ""
    parts = heading, columns_text(rows), (more + advice).strip() * bool(is_cut), closing_text(model)
    return "\n\n".join(filter(None, parts))


def _is_long(factor: Factor) -> bool:
    return isinstance(factor, Tally) and factor.counts.shape[1] > MANY_LEVELS


def section_of(model: "NaiveBayes", factor: Factor, shown: Ints) -> tuple[str, list[list[str]]]:
    name = name_text(model.name_of(factor))
    if isinstance(factor, Curve):
        is_date = model.schema.columns[factor.column].kind == "date"
        return f"{name} ({factor.family})", list(_parameters(factor, shown, is_date))
    if isinstance(factor, Words):
        levels = next(it.levels for it in model.schema.texts if it.name == factor.name)
        places, total = telling_words(factor, shown), np.count_nonzero(factor.counts.any(axis=0))
        kind = "present" if len(factor.rows) else "counted"
        title = f"{name} ({len(places):,} most telling of {counted(int(total), 'word')}, {kind})"
        names = [label_text(levels[at]) for at in places]
    else:
        places = np.flatnonzero(factor.chances.any(axis=0)).tolist()
        title = name + " (kernel)" * bool(len(factor.centres))
        names = _value_names(model, factor, places)
    cells = (chance_texts(factor.chances[shown, at], factor.counts[shown, at]) for at in places)
    return title, [[name, *own] for name, own in zip(names, cells, strict=True)]


def _value_names(model: "NaiveBayes", tally: Tally, places: list[int]) -> list[str]:
    column = model.schema.columns[tally.column]
    if not len(tally.cuts):
        return [label_text(column.levels[at]) for at in places]
    edges = [-math.inf, *tally.cuts.tolist(), math.inf]
    return [condition_text(Interval(column, edges[at], edges[at + 1])) for at in places]


def _parameters(curve: Curve, shown: Ints, is_date: bool) -> Iterator[list[str]]:
    of = " of its logarithm" if curve.family == "lognormal" else ""
    means, deviations = curve.means[shown].tolist(), curve.deviations[shown].tolist()
    if is_date and curve.family == "normal":
        yield ["mean", *(moment_text(round(mean)) for mean in means)]
        yield ["deviation in days", *(rounded_text(it / DAY) for it in deviations)]
        return
    # A mean far from 0 needs the digits that show a hundredth of a deviation.
    ratio = max(max(map(abs, means)) / max(min(deviations), TINY), 1)
    digits = 6 if curve.family == "poisson" else int(np.clip(math.log10(ratio) + 3.99, 6, 17))
    yield [f"mean{of}", *(rounded_text(mean, digits) for mean in means)]
    if curve.family != "poisson":
        yield [f"deviation{of}", *map(rounded_text, deviations)]


def chance_texts(chances: Floats, counts: Floats) -> list[str]:
    pairs = zip(chances.tolist(), counts.tolist(), strict=True)
    return [f"{chance:#.3g} ({figure(count)})" for chance, count in pairs]


def telling_words(words: Words, shown: Ints) -> list[int]:
    """For each class, the words whose log ratio to the other classes is largest and surest."""
    places: list[int] = []
    counts, sizes = words.counts, words.rows if len(words.rows) else words.counts.sum(axis=1)
    totals = counts.sum(axis=0)
    for label in shown.tolist():
        had = np.flatnonzero(counts[label])
        own, rest = counts[label, had] + 0.5, totals[had] - counts[label, had] + 0.5
        ratios = np.log(own / rest) - math.log(
            (sizes[label] + 1) / (sizes.sum() - sizes[label] + 1)
        )
        best = np.argsort(2 * np.sqrt(1 / own + 1 / rest) - ratios, kind="stable")[:TELLING_WORDS]
        places += had[best[ratios[best] >= 0]].tolist()
    return list(dict.fromkeys(places))


def closing_text(model: "NaiveBayes") -> str:
    lines = [
        "Multiply a class's prior by its probability or density for each value, and scale the",
        "products to sum to 1. Counts are in brackets. A missing or unseen value is left out.",
    ]
    lines += dict.fromkeys(
        "Each word that a text has gives its probability, and each that it lacks 1 minus that."
        if len(it.rows)
        else "A word gives its probability each time that it occurs."
        for it in model.factors
        if isinstance(it, Words)
    )
    smoothed = (it for it in model.factors if not isinstance(it, Curve))
    lines += dict.fromkeys(filter(None, map(_smoothing_text, smoothed)))
    if abs(model.priors - model.baseline).max() > 1e-9:
        lines.append("The priors are set, smoothed or weighted, so they are not the rows' shares.")
    if model.costs:
        prices = prices_text(model.tuning, [label_text(label) for label in model.classes])
        lines.append(f"The prediction has the least expected cost: {prices}.")
    return "\n".join(lines)


def _smoothing_text(factor: Tally | Words) -> str:
    smoothing = factor.smoothing
    if isinstance(factor, Tally) and len(factor.centres):
        return "A kernel spreads each row over the ranges near its own."
    if smoothing.m is None:
        return f"Each count has {figure(smoothing.alpha)} added." if smoothing.alpha else ""
    shares = "the shares given" if smoothing.shares else "the shares of all rows"
    return f"A class's counts have {figure(smoothing.m)} added in all, in {shares}."
