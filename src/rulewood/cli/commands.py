"""The commands. Each reads its options, calls the library and prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import App, CycloptsError, Parameter

from rulewood import assessment
from rulewood.assessment import inspection
from rulewood.cli.options import ColumnOptions, FileOptions, MethodOptions, given
from rulewood.cli.terminal import notes_shown, progress_shown
from rulewood.errors import RulewoodError
from rulewood.learners import METHODS, set_up
from rulewood.models import storage
from rulewood.models.base import Model, label_array
from rulewood.models.wording import label_text
from rulewood.notes import mention, note
from rulewood.tables import Reading, Roles, load, write_predictions

# `learn` cuts a model to this many lines, so that it and its estimate fit a tall terminal.
MODEL_LINES = 50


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
    output: Annotated[str | None, Parameter(alias="-o", help="Save the model here.")] = None,
    full: Annotated[bool, Parameter(help="Print all of a long model.")] = False,
    as_json: AsJson = False,
    columns: ColumnOptions = None,
    settings: MethodOptions = None,
    reading: FileOptions = None,
) -> None:
    """Learn a model, print it, and estimate how well it predicts.

    Example: rulewood learn loans.csv --target repaid --method c45 -o loans.json
    """
    if cv and test:
        raise RulewoodError("--test and --cv are two ways to the estimate: give one")
    if cv:
        assessment.check_folds(cv)
    _check_output(output, data, test)
    keywords = given(columns, settings, reading)
    with progress_shown():
        learner, table = set_up(data, keywords.pop("target", None), method, keywords)
        held = load(test, table.schema, Reading(**given(reading))) if test else None
        model = learner.learn(table)
    if not as_json:
        _print_model(model, None if full else MODEL_LINES, output)
    if output:
        storage.save(model, output)
        mention(f"saved the model as {output}")
    scores = None
    if held is not None:
        scores = assessment.evaluate(model, held, weights=keywords.get("weights"))
    elif cv != 0:
        with progress_shown():
            scores = assessment.estimate(learner, table, cv)
        if scores is None:
            note(assessment.too_few(table))
    if as_json:
        _print_json({**_model_data(model), "evaluation": scores and scores.to_dict()})
    elif scores:
        print(f"\n{scores}")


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
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Predict each row, as CSV: the prediction, then the probability of each class.

    Example: rulewood predict loans.json applicants.csv --keep id -o decisions.csv
    """
    if as_json and (output or keep or keep_all):
        raise RulewoodError("--json prints the predictions alone: it takes neither -o nor --keep")
    _check_output(output, model, data)
    loaded = storage.load(model)
    source = load(data, loaded.schema, Reading(**given(reading)))
    cells = source.cells(loaded.used)
    estimates = loaded.estimate(cells)
    results = {"prediction": estimates[:, 0]}
    if loaded.classes:
        results["prediction"] = label_array(loaded.classes).take(loaded.decide(cells))
        for label, chances in zip(loaded.classes, estimates.T, strict=True):
            results[f"p_{label if isinstance(label, str) else label_text(label)}"] = chances
    if as_json:
        rows = zip(*(values.tolist() for values in results.values()), strict=True)
        _print_json([dict(zip(results, row, strict=True)) for row in rows])
    else:
        write_predictions(results, output, source, keep_all or keep or False)


@app.command(sort_key=3)
def show(model: ModelFile, /, *, as_json: AsJson = False) -> None:
    """Print all of a saved model.

    Example: rulewood show loans.json
    """
    loaded = storage.load(model)
    if as_json:
        _print_json(_model_data(loaded))
    else:
        print(loaded)


@app.command(sort_key=4)
def evaluate(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    weights: Annotated[str | None, Parameter(help="A column of row weights.")] = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Score a saved model on rows that have its target.

    Example: rulewood evaluate loans.json last-quarter.csv
    """
    scores = assessment.evaluate(storage.load(model), data, weights=weights, **given(reading))
    if as_json:
        _print_json(scores.to_dict())
    else:
        print(scores)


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
    if as_json:
        _print_json(found)
    else:
        print(found)


def _check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that could not be written or would erase an input."""
    if output is None:
        return
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise RulewoodError(f"{output}: cannot write: it is a folder, or its folder does not exist")
    for name in filter(None, inputs):
        if Path(output).is_file() and Path(name).is_file() and Path(output).samefile(name):
            raise RulewoodError(f"{output}: is also an input, and would be overwritten")


def _print_model(model: Model, max_lines: int | None, saved: str | None) -> None:
    way = f"run: rulewood show {saved}" if saved else "add --full"
    print(model.text(max_lines, f"To see it all, {way}"), flush=True)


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


def _print_json(value: Any) -> None:
    print(msgspec.json.encode(value).decode())
