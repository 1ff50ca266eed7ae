"""The commands that look at a table, and make a model or a smaller one."""

from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from rulewood import assessment
from rulewood.assessment import Evaluation, comparison, inspection
from rulewood.assessment.coverage import no_parts
from rulewood.assessment.curves import curve_text, pruning_curve
from rulewood.assessment.segments import positive_of, segments_on, segments_text
from rulewood.assessment.streamed import evaluate_parts
from rulewood.cli.app import (
    AsJson,
    DataFile,
    Full,
    Saved,
    Weights,
    app,
    check_output,
    deliver,
    json_text,
    model_data,
)
from rulewood.cli.options import (
    FAMILIES,
    METHODS_HELP,
    ColumnOptions,
    ComparingOptions,
    FileOptions,
    MethodOptions,
    PruningOptions,
    given,
)
from rulewood.cli.terminal import progress_shown
from rulewood.errors import RulewoodError
from rulewood.learners import journal, request
from rulewood.learners.cautions import caution
from rulewood.learners.method import Method
from rulewood.learners.requests import Request
from rulewood.learners.trees import afterwards
from rulewood.learners.witnesses import learned
from rulewood.models import storage
from rulewood.models.base import Model
from rulewood.models.labelled import labelled
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.notes import mention, note
from rulewood.parts.connection import connected
from rulewood.parts.team import Cluster
from rulewood.tables import Cells, Reading, Roles, Schema, Source, Table, load
from rulewood.tables.options import Expected
from rulewood.tables.streams import Opened, Stream, open_parts

SEGMENTS_SHARE = 0.3


@app.command(sort_key=0)
def inspect(
    data: DataFile,
    /,
    *,
    as_json: AsJson = False,
    columns: ColumnOptions = None,
    reading: FileOptions = None,
) -> None:
    """Show how each column is read, and its gain against the target.

    Example: rulewood inspect loans.csv --target repaid
    """
    found = inspection.inspect(data, Roles(**given(columns)), Reading(**given(reading)))
    print(json_text(found) if as_json else found)


@app.command(sort_key=1)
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
) -> None:
    """Learn a model, print it, and estimate how well it predicts.

    Example: rulewood learn loans.csv --target repaid --method c45 -o loans.json
    """
    if cv and (test or segments):
        raise RulewoodError("--cv goes with neither --test nor --segments, which use held-out rows")
    if cv:
        assessment.check_folds(cv)
    if segments and method in {*FAMILIES["bayes"], *FAMILIES["baselines"]} - {"majority"}:
        raise RulewoodError(f"--segments: {no_parts(method)}")
    kept = _journal(trace, trace_limit)
    check_output(output, data, test)
    keywords, held = given(columns, settings, reading), None
    asked = request(keywords.pop("target", None), method, keywords)
    learner, address = asked.learner, asked.reading.scheduler
    storage.is_text(output or "", learner.learns_list())
    needy = "--trace" if kept else "--segments" if segments else None  # of the rows in memory
    with connected(address):
        with progress_shown():
            rows = asked.whole(data, needy) if needy else asked.rows(data)
            source = _test_rows(test, rows.schema, asked.reading, needy) if test else None
            positive = positive_of(rows.schema, None) if segments else None
            if segments and source is None and isinstance(rows, Table):
                rows, held = assessment.set_apart(rows, SEGMENTS_SHARE, learner.seed)
            model = learned(learner, rows, kept)
        caution(model, rows)
        cases, steps = None, {}
        if kept and isinstance(rows, Table):
            if isinstance(source, Source) and method == "bayes":
                cases = source.cells(model.used)
            steps = _show_trace(learner, rows, model, kept, cases, as_json)
        deliver(model, output, full, as_json)
        if isinstance(source, Source) and (cases is None or _has_classes(source)):
            held = labelled(model, source, asked.roles.weights)
        with progress_shown():
            scores: Evaluation | None
            if isinstance(source, Opened):
                scores = evaluate_parts(model, source, asked.roles.weights, asked.reading)
            else:
                scores = (
                    assessment.score(model, held) if held else _estimate(asked, rows, model, cv)
                )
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


def _test_rows(test: str, schema: Schema, reading: Reading, needy: str | None) -> Source | Opened:
    refusal = f"{needy} needs the table in memory"
    opened = open_parts(test, reading, Expected(schema), needy is None, refusal)
    return opened or load(test, schema, reading)


def _estimate(
    asked: Request, rows: Table | Stream, model: Model, cv: int | None
) -> Evaluation | None:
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


@app.command(sort_key=1.5)
def compare(
    data: DataFile,
    /,
    *,
    output: Saved = None,
    report: Annotated[str | None, Parameter(help="Write the comparison as HTML here.")] = None,
    full: Full = False,
    as_json: AsJson = False,
    columns: ColumnOptions = None,
    settings: ComparingOptions = None,
    reading: FileOptions = None,
) -> None:
    """Try each kind of model, and recommend the simplest that is as good as the best.

    Example: rulewood compare loans.csv --target repaid -o loans.json
    """
    check_output(output, data)
    check_output(report, data)
    storage.is_text(output or "", is_list=False)
    if report:
        from rulewood.views import files, reports

        files.check_suffix(report, *reports.SUFFIXES)
    with progress_shown():
        found = comparison.compare(data, **given(columns, settings, reading))
    if not as_json:
        print(f"{found.summary()}\n", flush=True)
    deliver(found.model, output, full, as_json)
    if report:
        reports.report(found, path=report)
        mention(f"wrote the report as {report}")
    if as_json:
        print(json_text(found.to_dict() | model_data(found.model)))


@app.command(sort_key=7)
def prune(
    model: Annotated[str, Parameter(help="A tree that learn -o saved.")],
    data: Annotated[
        str | None,
        Parameter(
            help="Held-out rows; or for error_based, the training rows.", allow_leading_hyphen=True
        ),
    ] = None,
    /,
    *,
    curve: Annotated[
        bool, Parameter(help="Print accuracy against size on the data instead.")
    ] = False,
    output: Saved = None,
    full: Full = False,
    weights: Weights = None,
    as_json: AsJson = False,
    settings: PruningOptions = None,
    reading: FileOptions = None,
) -> None:
    """Make a saved tree smaller, or show its accuracy at each size.

    Example: rulewood prune loans.json --max-leaf-nodes 5 -o small.json
    """
    check_output(output, data)
    loaded = storage.load(model)
    keywords = given(reading) | ({"weights": weights} if weights else {})
    if isinstance(loaded, RuleSet):
        raise RulewoodError(
            f"{model}: holds rules, but prune needs a tree; for fewer rules, learn with "
            "--method rules --max-rules N, or edit the text that show prints"
        )
    if curve:
        if data is None or output or given(settings):
            raise RulewoodError("--curve needs a file of data, and takes no pruner and no -o")
        points = pruning_curve(loaded, data, **keywords)
        print(json_text(points.to_dicts()) if as_json else curve_text(points))
        return
    pruned = afterwards.prune(loaded, data, **given(settings), **keywords)
    deliver(pruned, output, full, as_json)
    if as_json:
        print(json_text(model_data(pruned)))
