"""A tree's leaves as segments, ranked for the class of interest; and the rows that rank highest."""

import math
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints
from rulewood.assessment.metrics import wilson_interval
from rulewood.errors import RulewoodError, suggest
from rulewood.layout import columns_text
from rulewood.models.base import Model, require_model
from rulewood.models.labelled import Labelled, labelled
from rulewood.models.tree import Tree, as_tree
from rulewood.models.wording import percent_text, rule_text
from rulewood.notes import counted, figure, mention, note
from rulewood.tables import Data, Label, Schema, Source
from rulewood.tables.words import Finder

# A leaf with fewer held-out rows than this is marked as thin.
THIN_ROWS = 30


def segments(
    model: Model, data: Data | Source, *, positive: Label | None = None, **options: Any
) -> pl.DataFrame:
    """A row for each leaf, the likeliest for `positive` first, with how it does on held-out rows.

    The order comes from the model alone, so `rate`, its 95% interval, and the cumulative `share`
    of the rows, `capture` of the positives and `lift` are honest. `weights` and the options of
    `read` apply to `data`.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 3, 8, 9], "y": list("aaabb")}, method="id3")
    >>> found = rw.segments(model, {"x": [0, 4, 7, 9], "y": list("aaab")})
    >>> found.select("segment", "rule", "rate", "lift").rows()
    [(2, 'x > 5.5', 0.5, 2.0), (1, 'x <= 5.5', 0.0, 1.0)]
    """
    tree = as_tree(model)
    return segments_on(tree, labelled(tree, data, **options), positive_of(tree.schema, positive))


def segments_on(tree: Tree, held: Labelled, positive: int) -> pl.DataFrame:
    rows, hits = np.zeros(len(tree.nodes)), np.zeros(len(tree.nodes))
    for places, reached, shares in tree.spread(held.cells, np.arange(len(held.target))):
        np.add.at(rows, reached, held.weights[places] * shares)
        np.add.at(hits, reached, held.weights[places] * shares * (held.target[places] == positive))
    paths, cells = list(tree.paths()), held.cells
    unknown = (at for at in tree.used if np.isnan(cells.values[cells.slots[at]]).any())
    gaps = {*tree.gaps, *(tree.schema.columns[at].name for at in unknown)}
    leaves = np.array([leaf for leaf, _ in paths])
    order = np.lexsort((-tree.rows[leaves], -tree.outputs[leaves, positive]))
    leaves = leaves[order]
    rows, hits = rows[leaves], hits[leaves]
    with np.errstate(invalid="ignore", divide="ignore"):
        rates, share, capture = hits / rows, rows.cumsum() / rows.sum(), hits.cumsum() / hits.sum()
        lift = capture / share
    pairs = zip(rates.tolist(), rows.tolist(), strict=True)
    low, high = np.array(
        [wilson_interval(*pair) if pair[1] else (math.nan,) * 2 for pair in pairs]
    ).T
    columns = {
        "segment": order + 1,
        "rule": [rule_text(paths[place][1], gaps) for place in order],
        "training_rows": tree.rows[leaves],
        "predicted": tree.outputs[leaves, positive],
        "rows": rows,
        "rate": rates,
        "low": low,
        "high": high,
        "share": share,
        "capture": capture,
        "lift": lift,
        "thin": rows < THIN_ROWS,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def segments_text(found: pl.DataFrame, label: str) -> str:
    def percent(share: float | None) -> str:
        return "-" if share is None else percent_text(share)

    lines = [["#", "Predicted", "Rows", "Rate", "95% interval", "Share", "Capture", "Lift"]]
    for it in found.iter_rows(named=True):
        interval = f"{percent(it['low'])} to {percent(it['high'])}" if it["rows"] else "-"
        rates = [percent(it[name]) for name in ("predicted", "rate", "share", "capture")]
        rows, lift = (
            "*" * it["thin"] + figure(it["rows"]),
            "-" if it["lift"] is None else f"{it['lift']:.2f}",
        )
        lines.append([str(it["segment"]), rates[0], rows, rates[1], interval, *rates[2:], lift])
    rules = zip(columns_text(lines, left=0).splitlines(), ["Rule", *found["rule"]], strict=True)
    table = "\n".join(f"{line}  {rule}" for line, rule in rules)
    thin = f" * marks fewer than {THIN_ROWS} rows." if found["thin"].any() else ""
    title = f"Segments for {label}, on {counted(float(found['rows'].sum()), 'row')}"
    return f"{title}\n\n{table}\n\nShare, capture and lift are cumulative.{thin}"


def top_rows(
    model: Model,
    data: Data | Source,
    share: float,
    *,
    positive: Label | None = None,
    **options: Any,
) -> Ints:
    """The positions of the share of rows likeliest to be `positive`, or highest, the best first.

    Rows that tie at the cut are drawn at random with a fixed seed, and a note says so.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 3, 8, 9], "y": list("aaabb")}, method="id3")
    >>> rw.top_rows(model, {"x": [0, 4, 7, 2]}, 0.25).tolist()
    [2]
    """
    require_model(model)
    estimates = model.estimate(model.open(data, options).cells(model.used))
    return pick_top(model.schema, estimates, share, positive)


def pick_top(schema: Schema, estimates: Floats, share: float, positive: Label | None) -> Ints:
    if not (isinstance(share, Real) and 0 < float(share) <= 1):
        raise RulewoodError(f"top must be a share above 0 and up to 1, not {share!r}")
    scores = estimates[
        :, positive_of(schema, positive) if schema.classes or positive is not None else 0
    ]
    count = min(max(1, math.floor(share * len(scores) + 0.5)), len(scores))
    # File order often follows time or the target, so it would not cut a tie fairly.
    drawn = np.random.default_rng(0).permutation(len(scores))
    picked = np.sort(drawn[np.argsort(-scores[drawn], kind="stable")[:count]])
    if count:
        last = scores[picked].min()
        tied, taken = int((scores == last).sum()), int((scores[picked] == last).sum())
        said = f"picked {count:,} of {counted(len(scores), 'row')}, down to a score of {last:.4g}"
        if taken < tied:
            note(f"{said}; {tied:,} rows tie there, and {taken:,} of them were drawn at random")
        else:
            mention(f"{said}; no tie was cut")
    return picked[np.argsort(-scores[picked], kind="stable")]


def positive_of(schema: Schema, positive: Label | None) -> int:
    if not schema.classes:
        raise RulewoodError("segments and positive need classes, but this model predicts a number")
    place = schema.positive if positive is None else Finder(schema.classes).find(positive)
    if place is None:
        hint = suggest(str(positive or ""), map(str, schema.classes))
        raise RulewoodError(f"positive must name the class of interest: {hint}")
    return place
