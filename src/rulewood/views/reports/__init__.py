"""One HTML file that shows a model and how it does. It works offline and holds no rows."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from rulewood.assessment.comparison.result import Comparison
from rulewood.assessment.coverage import labelled_if_given
from rulewood.assessment.evaluation import Trial, assess
from rulewood.assessment.importance import (
    importance_cells,
    importances,
    importances_on,
    is_quick_to_shuffle,
    why_rows_are_needed,
)
from rulewood.assessment.segments import positive_of
from rulewood.errors import RulewoodError
from rulewood.models.base import Model, require_model
from rulewood.models.bayes import NaiveBayes
from rulewood.models.instance_text import bag_lines
from rulewood.models.labelled import Labelled
from rulewood.models.profiles import CLUSTER, TRAIT_TITLES
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import name_text
from rulewood.notes import counted
from rulewood.tables import Data, Label, Source
from rulewood.views.files import FilePath, check_suffix, write
from rulewood.views.pictures.boxes import heading_of
from rulewood.views.reports.comparing import contest_of
from rulewood.views.reports.evidence import evidence_of
from rulewood.views.reports.form import form_of
from rulewood.views.reports.page import page
from rulewood.views.reports.parts import parts_of
from rulewood.views.reports.plots import plots
from rulewood.views.reports.scores import matrix_of, seems_learned_from, tiles

__all__ = ["Report", "report"]

SUFFIXES = ".html", ".htm"
LISTED_COLUMNS = 14
TEXT_LINES = 2000


class Report(str):
    """HTML as text, which does not fill a console that echoes it."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"<Report: {len(self):,} characters of HTML>"


def report(
    model: Model | Comparison,
    data: Data | Source | Labelled | None = None,
    path: FilePath | None = None,
    *,
    title: str | None = None,
    positive: Label | None = None,
    **options: Any,
) -> Report:
    """A page about a model, or about a comparison and its model, written to `path` if given.

    `data` are rows with the target, best ones that the model did not learn from. Without them the
    page has no scores, and `path` may come second. `positive` is the class whose rates are shown,
    if not the model's. `options` are `weights` and those of `read`. Clusters need no target: the
    page compares their sizes in `data` with those in training.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, method="id3")
    >>> "75.0%" in rw.report(model, {"x": [0, 3, 4, 7], "y": list("aabb")}, "report.html")
    True
    """
    is_file = isinstance(data, str | os.PathLike)
    if path is None and isinstance(data, str | os.PathLike) and _is_page(data):
        data, path, is_file = None, data, False
    if path is not None:
        check_suffix(path, *SUFFIXES)
    contest = None
    if isinstance(model, Comparison):
        contest, model = contest_of(model), model.model
    require_model(model)
    held = labelled_if_given(model, data, options)
    watched = None
    if model.method == CLUSTER and positive is not None:
        raise RulewoodError("positive names a class of a target, and clusters have none")
    if positive is not None or (len(model.classes) == 2 and held and model.method != CLUSTER):
        watched = positive_of(model.schema, positive, held)
    target, learned = heading_of(model)
    usual = "Clusters" if model.method == CLUSTER else f"Predicting {target}"
    html = page(
        title=usual if title is None else name_text(str(title)),
        learned=learned,
        source=name_text(Path(str(data)).name) if is_file and data != "-" else "",
        contest=contest,
        **_content(model, held, model.schema.positive if watched is None else watched),
    )
    if path is not None:
        write(path, html)
    return Report(html)


def _is_page(name: FilePath) -> bool:
    return Path(name).suffix.lower() in SUFFIXES


def _content(model: Model, held: Labelled | None, positive: int | None) -> dict[str, Any]:
    ranked, is_scored = None, model.method != CLUSTER
    if held and is_scored and is_quick_to_shuffle(model):
        ranked = importances_on(model, held)
    elif not why_rows_are_needed(model):
        ranked = importances(model)
    ranking = [] if ranked is None else ranked["column"].to_list()
    parts = parts_of(model, held, positive) if isinstance(model, Tree | RuleSet) else None
    evidence = evidence_of(model, ranking) if isinstance(model, NaiveBayes) else None
    profile = model.profile if isinstance(model, Tree) and model.size > 1 else None
    content = {
        "parts": parts,
        "evidence": evidence,
        "text": "" if isinstance(model, Tree) else model.text(TEXT_LINES),
        "form": form_of(model, ranking),
        "weights": [] if ranked is None else _weights(model, ranked),
        "bags": " ".join(bag_lines(model.schema)),
        "scored": "",
        "assigned": counted(held.weights.sum(), "row") if held and not is_scored else "",
        "traits": [TRAIT_TITLES, *profile.lines(model.schema)] if profile else [],
    }
    if not (held and is_scored):
        return content
    trial = Trial.of(model, held.cells, held.target, held.weights)
    scores = assess([trial], held.classes, "")
    by_parts = model.schema.pool != "max"  # whose parts count only the rows that were taught
    return content | {
        "scored": counted(scores.rows, scores.unit),
        "is_training": parts.is_training if parts and by_parts else seems_learned_from(model, held),
        "tiles": tiles(scores),
        "matrix": matrix_of(scores),
        "charts": plots(trial, held, positive),
    }


def _weights(model: Model, ranked: pl.DataFrame) -> list[tuple[float, list[str]]]:
    """The titles, and then each column that matters, with the length of its bar."""
    shown = ranked.head(LISTED_COLUMNS).filter(pl.col("importance") > 0)
    if shown.is_empty():
        return []
    lengths = shown["importance"] / shown["importance"][0]
    return list(zip([0, *lengths], importance_cells(model, shown), strict=True))
