"""The commands that look at a table, and learn a model from it."""

from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from rulewood import assessment
from rulewood.assessment import Evaluation, inspection
from rulewood.assessment.coverage import no_parts
from rulewood.assessment.segments import positive_of, segments_on, segments_text
from rulewood.assessment.streamed import evaluate_parts
from rulewood.cli.arguments import (
    AsJson,
    DataFile,
    Full,
    Saved,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.method_options import FAMILIES, METHODS_HELP, MethodOptions
from rulewood.cli.options import ColumnOptions, FileOptions, StreamOptions
from rulewood.cli.reporting import check_report, write_report
from rulewood.cli.results import json_text, model_data, present
from rulewood.cli.terminal import progress_shown
from rulewood.errors import RulewoodError
from rulewood.learners import journal, request
from rulewood.learners.cautions import caution
from rulewood.learners.method import Method
from rulewood.learners.requests import Request
from rulewood.learners.witnesses import learned
from rulewood.models import storage
from rulewood.models.base import Model
from rulewood.models.labelled import Labelled, labelled
from rulewood.models.tree import Tree
from rulewood.notes import note
from rulewood.parts.connection import connected
from rulewood.parts.team import Cluster
from rulewood.tables import Cells, Reading, Roles, Schema, Source, Table, load
from rulewood.tables.options import Expected
from rulewood.tables.streams import Opened, Stream, open_parts

HELD_SHARE = 0.3  # of the rows, for --segments and --report without --test


def inspect(
    data: DataFile,
    /,
    *,
    as_json: AsJson = False,
    columns: ColumnOptions = None,
    reading: FileOptions = None,
) -> None:
    """Show how each column is read, and its gain against the target.

    Example: rulewood inspect loans.csv --target outcome
    """
    found = inspection.inspect(data, Roles(**given(columns)), Reading(**given(reading)))
    print(json_text(found) if as_json else found)


def learn(
    data: DataFile,
    /,
    *,
    method: Annotated[str, Parameter(help=f"By default tree. {METHODS_HELP}")] = "tree",
    test: Annotated[str | None, Parameter(help="A file to score the model on.")] = None,
    cv: Annotated[
        int | None,
        Parameter(
            help="Folds for the estimate; 0 skips it. By default 10, or a hold-out if large."
        ),
    ] = None,
    report: Annotated[
        str | None,
        Parameter(help="Write an HTML report here, on the --test rows, or on 30% held out."),
    ] = None,
    segments: Annotated[
        bool,
        Parameter(help="Rank the leaves or rules on the --test rows, or on 30% held out."),
    ] = False,
    trace: Annotated[
        bool,
        Parameter(help="Print the worked calculation first. For bayes, --test gives the cases."),
    ] = False,
    trace_limit: Annotated[
        int | None,
        Parameter(help=f"The most nodes, tests, paths or cases to work ({journal.USUAL_LIMIT})."),
    ] = None,
    output: Saved = None,
    full: Full = False,
    as_json: AsJson = False,
    columns: ColumnOptions = None,
    settings: MethodOptions = None,
    reading: FileOptions = None,
    streaming: StreamOptions = None,
) -> None:
    """Learn a model, print it, and estimate how well it predicts.

    Example: rulewood learn loans.csv --target outcome --method c45 -o loans.json
    """
    _check_estimate(method, cv, test, segments, report)
    kept = _journal(trace, trace_limit)
    check_output(output, data, test)
    check_report(report, output, data, test)
    keywords, held = given(columns, settings, reading, streaming), None
    asked = request(keywords.pop("target", None), method, keywords)
    storage.is_text(output or "", asked.learner.learns_list())
    # The option, if any, that needs the rows in memory.
    needy = "--trace" if kept else "--segments" if segments else "--report" if report else None
    with connected(asked.reading.scheduler):
        with progress_shown():
            rows = asked.whole(data, needy) if needy else asked.rows(data)
            source = _test_rows(test, rows.schema, asked.reading, needy) if test else None
            positive = positive_of(rows.schema, None) if segments else None
            if (segments or report) and source is None and isinstance(rows, Table):
                rows, held = assessment.set_apart(rows, HELD_SHARE, asked.learner.seed)
            model = learned(asked.learner, rows, kept)
        caution(model, rows)
        cases, steps = None, {}
        if kept and isinstance(rows, Table):
            if isinstance(source, Source) and method == "bayes":
                cases = source.cells(model.used)
            steps = _show_trace(asked.learner, rows, model, kept, cases, as_json)
        present(model, output, full, as_json)
        if isinstance(source, Source) and (cases is None or _has_classes(source)):
            held = labelled(model, source, asked.roles.weights)
        with progress_shown():
            scores = _scores(asked, rows, model, source if isinstance(source, Opened) else held, cv)
    _show_scores(model, scores, held, positive, steps, as_json)
    if report:
        write_report(model, held, report)


def _check_estimate(
    method: str, cv: int | None, test: str | None, segments: bool, report: str | None
) -> None:
    if cv and (test or segments or report):
        raise RulewoodError(
            "--cv does not go with --test, --segments or --report, which use held-out rows"
        )
    if cv:
        assessment.check_folds(cv)
    if segments and method in {*FAMILIES["bayes"], *FAMILIES["baselines"]} - {"majority"}:
        raise RulewoodError(f"--segments: {no_parts(method)}")


def _test_rows(test: str, schema: Schema, reading: Reading, needy: str | None) -> Source | Opened:
    refusal = f"{needy} needs the table in memory"
    opened = open_parts(test, reading, Expected(schema), needy is None, refusal)
    return opened or load(test, schema, reading)


def _scores(
    asked: Request,
    rows: Table | Stream,
    model: Model,
    held: Labelled | Opened | None,
    cv: int | None,
) -> Evaluation | None:
    """The model's on held-out rows, or else the method's on folds."""
    if isinstance(held, Opened):
        return evaluate_parts(model, held, asked.roles.weights, asked.reading)
    if held:
        return assessment.score(model, held)
    if cv is None and _is_unfinished(model):
        note("there is no estimate, since each fold would search as long: add --cv or --test")
    elif cv != 0:
        cluster = Cluster.wanted(rows, asked.reading.scheduler)
        if scores := assessment.estimate(asked.learner, rows, cv, cluster):
            return scores
        note(assessment.too_few(rows))
    return None


def _is_unfinished(model: Model) -> bool:
    return isinstance(model, Tree) and model.optimality is not None and not model.proven


def _show_scores(
    model: Model,
    scores: Evaluation | None,
    held: Labelled | None,
    positive: int | None,
    steps: dict[str, Any],
    as_json: bool,
) -> None:
    """With the segments, if there is a class to rank by. The JSON has the model and `steps` too."""
    ranked = segments_on(model, held, positive) if held and positive is not None else None
    if as_json:
        results = {
            "evaluation": scores and scores.to_dict(),
            "segments": None if ranked is None else ranked.to_dicts(),
        }
        print(json_text(model_data(model) | results | steps))
        return
    if scores:
        print(f"\n{scores}")
    if ranked is not None:
        print(f"\n{segments_text(model, ranked, positive or 0)}")


def _journal(trace: bool, limit: int | None) -> journal.Journal | None:
    if limit is not None and limit < 1:
        raise RulewoodError(f"--trace-limit must be at least 1, not {limit}")
    return journal.Journal(limit or journal.USUAL_LIMIT) if trace or limit else None


def _show_trace(
    learner: Method,
    table: Table,
    model: Model,
    kept: journal.Journal,
    cases: Cells | None,
    as_json: bool,
) -> dict[str, Any]:
    """Print the trace, or give it as a part of the JSON."""
    from rulewood.learners.tracing import worked  # Loading its kernels would slow every command.

    trace = worked(learner, table, model, kept, cases)
    if as_json:
        return {"trace": trace.to_dicts()}
    print(f"{trace.working()}\n", flush=True)
    return {}


def _has_classes(source: Source) -> bool:
    """A textbook's case has none: it is there to be worked, and not scored."""
    try:
        return bool(np.isfinite(source.truth().target).any())
    except RulewoodError as error:
        note(f"{error}, so its rows are worked but not scored")
        return False
