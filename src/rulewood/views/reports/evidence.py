"""What each column of a Naive Bayes model says for each class."""

import sys
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.models.bayes import NaiveBayes, text
from rulewood.models.bayes.factors import Curve, Tally, Words
from rulewood.models.bayes.scoring import program_of, scores_of
from rulewood.models.wording import label_text, moment_text, rounded_text
from rulewood.tables.dates import DAY
from rulewood.tables.table import Cells
from rulewood.views import palette
from rulewood.views.pictures.boxes import Stretch

MAX_COLUMNS, MAX_VALUES = 100, 60
TABLED_CLASSES = 4  # With more, a line gives its likeliest class and not every class's figure.
SPREADS = -1.5, -0.75, 0, 0.75, 1.5  # the deviations from the mean at which a curve is sampled


class Line(NamedTuple):
    value: str
    cells: list[str]
    bar: list[Stretch]
    favours: str
    # The encoded values that it stands for: above the first, and up to the second.
    span: tuple[float, float] | None = None


class Section(NamedTuple):
    title: str
    lines: list[Line]
    left_out: int = 0
    column: int | None = None


class Evidence(NamedTuple):
    labels: list[str]  # of the classes that have a column of figures
    legend: list[tuple[str, str]]
    sections: list[Section]
    left_out: int
    remarks: str


def evidence_of(model: NaiveBayes, ranking: list[str]) -> Evidence:
    """The columns come in the order of `ranking`."""
    shown, colours = np.flatnonzero(model.priors), palette.class_colours(model)
    labels = [label_text(model.classes[at]) for at in shown]
    is_tabled = len(shown) <= TABLED_CLASSES

    def line(value: str, cells: list[str], chances: Floats | None) -> Line:
        if chances is None or not chances.sum() > 0:
            return Line(value, cells * is_tabled, [], "")
        shares = chances / chances.sum()
        spans = zip((shares.cumsum() - shares).tolist(), shares.tolist(), shown, strict=True)
        bar = [(at, by, colours[label]) for at, by, label in spans if by > 0.002]
        is_even = np.ptp(shares) < 1e-9
        return Line(value, cells * is_tabled, bar, "" if is_even else labels[shares.argmax()])

    priors = model.priors[shown]
    sections = [
        Section("Prior", [line("", text.chance_texts(priors, model.totals[shown]), priors)])
    ]
    places = {name: at for at, name in enumerate(ranking)}
    factors = sorted(model.factors, key=lambda it: places.get(model.name_of(it), len(places)))
    for factor in factors[:MAX_COLUMNS]:
        title, rows = text.section_of(model, factor, shown)
        if isinstance(factor, Curve):
            lines = [line(row[0], row[1:], None) for row in rows if is_tabled]
            lines += [line(at, [""] * len(shown), it) for at, it in _samples(model, factor, shown)]
        else:
            pairs = list(zip(rows, _chances(factor, shown), strict=True))[:MAX_VALUES]
            lines = [line(row[0], row[1:], chances) for row, chances in pairs]
        if isinstance(factor, Tally):
            lines = [it._replace(span=at) for it, at in zip(lines, _spans(factor), strict=False)]
        column = None if isinstance(factor, Words) else factor.column
        sections.append(Section(title, lines, max(len(rows) - MAX_VALUES, 0), column))
    legend = [(colours[at], label) for at, label in zip(shown, labels, strict=True)]
    left_out = max(len(factors) - MAX_COLUMNS, 0)
    return Evidence(labels * is_tabled, legend, sections, left_out, text.closing_text(model))


def _chances(factor: Tally | Words, shown: Ints) -> Floats:
    """For each printed value, its probability in each class."""
    places = (
        text.telling_words(factor, shown)
        if isinstance(factor, Words)
        else factor.chances.any(axis=0)
    )
    return np.asarray(factor.chances[shown][:, places].T)


def _spans(tally: Tally) -> list[tuple[float, float]]:
    cuts = tally.cuts if len(tally.cuts) else np.arange(tally.counts.shape[1] - 1.0)
    edges = [-sys.float_info.max, *cuts.tolist(), sys.float_info.max]
    return [(edges[at], edges[at + 1]) for at in np.flatnonzero(tally.chances.any(axis=0))]


def _samples(model: NaiveBayes, curve: Curve, shown: Ints) -> list[tuple[str, Floats]]:
    """Some typical values of a number, each with the classes' likelihoods of it."""
    mean, spread = curve.overall
    values = mean + spread * np.array(SPREADS)
    if curve.family != "normal":
        values = np.exp(values) if curve.family == "lognormal" else values.round().clip(0)
    is_date = model.schema.columns[curve.column].kind == "date"
    if is_date:
        values = values - values % DAY
    values = np.unique([it if is_date else float(rounded_text(it, 3)) for it in values])
    cells = Cells(values[None].copy(), np.zeros(len(model.schema.columns), np.int64))
    logs = scores_of(program_of([curve]), cells, np.zeros(len(model.classes)))[shown]
    names = (moment_text(it) if is_date else rounded_text(it) for it in values.tolist())
    return list(zip((f"at {it}" for it in names), np.exp(logs - logs.max(axis=0)).T, strict=True))
