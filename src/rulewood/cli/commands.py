"""The commands. Each reads its options, calls the library and prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from cyclopts import App, CycloptsError, Parameter
from numpy.typing import NDArray

from rulewood import assessment
from rulewood.assessment import inspection
from rulewood.assessment.curves import curve_text, pruning_curve
from rulewood.assessment.segments import pick_top, positive_of, segments_on, segments_text
from rulewood.assessment.segments import segments as find_segments
from rulewood.cli.options import ColumnOptions, FileOptions, MethodOptions, PruningOptions, given
from rulewood.cli.terminal import notes_shown, progress_shown
from rulewood.errors import RulewoodError
from rulewood.learners import METHODS, set_up
from rulewood.learners.cautions import caution
from rulewood.learners.trees import afterwards
from rulewood.models import storage
from rulewood.models.base import Model, label_array
from rulewood.models.labelled import labelled
from rulewood.models.tree import as_tree
from rulewood.models.wording import label_text
from rulewood.notes import mention, note
from rulewood.tables import Reading, Roles, load, write_predictions

# `learn` cuts a model to this many lines, so that it and its estimate fit a tall terminal.
MODEL_LINES = 50
SEGMENTS_SHARE = 0.3


def _version() -> str:
    from importlib.metadata import version

    return version("rulewood")


app = App(
    name="rulewood",
    help="Learn models that people can read, from ordinary tables.",
    version=_version,
    suppress_keyboard_interrupt=False,
    help_format="plaintext",
    result_action="return_value",
    default_parameter=Parameter(negative=(), show_default=False),
)

DataFile = Annotated[
    str,
    Parameter(
        help="A CSV, TSV, Parquet, Excel, ARFF or C4.5 file, or - for standard input.",
        allow_leading_hyphen=True,
    ),
]
ModelFile = Annotated[str, Parameter(help="A model that learn -o saved.")]
Weights = Annotated[str | None, Parameter(help="A column of row weights.")]
Positive = Annotated[str | None, Parameter(help="The class to rank by, if not the model's.")]
Saved = Annotated[str | None, Parameter(alias="-o", help="Save the model here.")]
Full = Annotated[bool, Parameter(help="Print all of a long model.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Give the result as JSON.")]


def execute(arguments: Sequence[str]) -> str | None:
    """Run a command, and give what was wrong with its input, if anything."""
    with notes_shown():
        try:
            app(list(arguments), exit_on_error=False, print_error=False)
        except (RulewoodError, CycloptsError) as error:
            return str(error)
        except MemoryError:
            return "there is not enough memory for this table"
    return None


@app.command(sort_key=1)
def learn(
    data: DataFile,
    /,
    *,
    method: Annotated[str, Parameter(help=f"One of {', '.join(METHODS)}.")] = "tree",
    test: Annotated[str | None, Parameter(help="A file to score the model on.")] = None,
    cv: Annotated[
        int | None,
        Parameter(
            help="Folds for the estimate; 0 skips it. By default 10, or a hold-out if large."
        ),
    ] = None,
    segments: Annotated[
        bool,
        Parameter(help="Rank the leaves on the --test rows, or else on 30% that are held out."),
    ] = False,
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
    _check_output(output, data, test)
    keywords, held = given(columns, settings, reading), None
    with progress_shown():
        learner, table = set_up(data, keywords.pop("target", None), method, keywords)
        source = load(test, table.schema, Reading(**given(reading))) if test else None
        positive = positive_of(table.schema, None) if segments else None
        if segments and source is None:
            table, held = assessment.set_apart(table, SEGMENTS_SHARE, learner.seed)
        model = learner.learn(table)
    caution(model, table)
    _deliver(model, output, full, as_json)
    if source is not None:
        held = labelled(model, source, keywords.get("weights"))
    scores = assessment.score(model, held) if held else None
    if held is None and cv != 0:
        with progress_shown():
            scores = assessment.estimate(learner, table, cv)
        if scores is None:
            note(assessment.too_few(table))
    ranked = segments_on(as_tree(model), held, positive) if held and positive is not None else None
    if as_json:
        results = {
            "evaluation": scores and scores.to_dict(),
            "segments": None if ranked is None else ranked.to_dicts(),
        }
        print(_json(_model_data(model) | results))
        return
    if scores:
        print(f"\n{scores}")
    if ranked is not None:
        print(f"\n{segments_text(ranked, label_text(model.classes[positive or 0]))}")


@app.command(sort_key=2)
def predict(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    output: Annotated[
        str | None, Parameter(alias="-o", help="Write a CSV, TSV, Parquet or Excel file here.")
    ] = None,
    keep: Annotated[
        list[str] | None, Parameter(help="A column to carry along. Repeat it for more.")
    ] = None,
    keep_all: Annotated[bool, Parameter(help="Carry all of the columns along.")] = False,
    top: Annotated[
        float | None, Parameter(help="Give only this share of the rows, the likeliest first.")
    ] = None,
    positive: Positive = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Predict each row, as CSV: the prediction, then the probability of each class.

    Example: rulewood predict loans.json applicants.csv --keep id -o decisions.csv
    """
    if as_json and (output or keep or keep_all):
        raise RulewoodError("--json prints the predictions alone: it takes neither -o nor --keep")
    if positive is not None and top is None:
        raise RulewoodError("--positive is the class that --top ranks by: give both")
    _check_output(output, model, data)
    loaded = storage.load(model)
    source = load(data, loaded.schema, Reading(**given(reading)))
    cells = source.cells(loaded.used)
    estimates = loaded.estimate(cells)
    rows = None if top is None else pick_top(loaded.schema, estimates, top, positive)
    results: dict[str, NDArray[Any]] = (
        {} if rows is None else {"row": np.arange(1, len(source) + 1)}
    )
    results["prediction"] = estimates[:, 0]
    if loaded.classes:
        results["prediction"] = label_array(loaded.classes).take(loaded.decide(cells))
        for label, chances in zip(loaded.classes, estimates.T, strict=True):
            results[f"p_{label if isinstance(label, str) else label_text(label)}"] = chances
    if as_json:
        lists = ((values if rows is None else values[rows]).tolist() for values in results.values())
        print(_json([dict(zip(results, row, strict=True)) for row in zip(*lists, strict=True)]))
    else:
        write_predictions(results, output, source, keep_all or keep or False, rows)


@app.command(sort_key=3)
def show(model: ModelFile, /, *, as_json: AsJson = False) -> None:
    """Print all of a saved model.

    Example: rulewood show loans.json
    """
    loaded = storage.load(model)
    print(_json(_model_data(loaded)) if as_json else loaded)


@app.command(sort_key=4)
def evaluate(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    weights: Weights = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Score a saved model on rows that have its target.

    Example: rulewood evaluate loans.json last-quarter.csv
    """
    scores = assessment.evaluate(storage.load(model), data, weights=weights, **given(reading))
    print(_json(scores.to_dict()) if as_json else scores)


@app.command(sort_key=5)
def segments(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    positive: Positive = None,
    weights: Weights = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Rank a tree's leaves for one class, with their rates on rows that it was not learned from.

    Example: rulewood segments loans.json last-quarter.csv
    """
    loaded = storage.load(model)
    found = find_segments(loaded, data, positive=positive, weights=weights, **given(reading))
    print(
        _json(found.to_dicts())
        if as_json
        else segments_text(found, label_text(loaded.classes[positive_of(loaded.schema, positive)]))
    )


@app.command(sort_key=6)
def prune(
    model: ModelFile,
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
    _check_output(output, data)
    loaded, keywords = (
        storage.load(model),
        given(reading) | ({"weights": weights} if weights else {}),
    )
    if curve:
        if data is None or output or given(settings):
            raise RulewoodError("--curve needs a file of data, and takes no pruner and no -o")
        points = pruning_curve(loaded, data, **keywords)
        print(_json(points.to_dicts()) if as_json else curve_text(points))
        return
    pruned = afterwards.prune(loaded, data, **given(settings), **keywords)
    _deliver(pruned, output, full, as_json)
    if as_json:
        print(_json(_model_data(pruned)))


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
    print(_json(found) if as_json else found)


def _check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that could not be written or would erase an input."""
    if output is None:
        return
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise RulewoodError(f"{output}: cannot write: it is a folder, or its folder does not exist")
    for name in filter(None, inputs):
        if Path(output).is_file() and Path(name).is_file() and Path(output).samefile(name):
            raise RulewoodError(f"{output}: is also an input, and would be overwritten")


def _deliver(model: Model, output: str | None, full: bool, as_json: bool) -> None:
    """Save a new model, and print it unless the result is to be JSON."""
    if output:
        storage.save(model, output)
        mention(f"saved the model as {output}")
    if not as_json:
        way = f"run: rulewood show {output}" if output else "add --full"
        print(model.text(None if full else MODEL_LINES, f"To see it all, {way}"), flush=True)


def _model_data(model: Model) -> dict[str, Any]:
    schema = model.schema
    return {
        "method": model.method,
        "task": schema.task,
        "target": schema.target.name,
        "size": model.size,
        "text": str(model),
        "model": storage.stored(model),
    }


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
