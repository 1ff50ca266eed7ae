"""The commands that apply a saved model to rows."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter
from numpy.typing import NDArray

from rulewood import assessment
from rulewood.arrays import Floats
from rulewood.assessment.coverage import hits_on, require_parts
from rulewood.assessment.segments import pick_top, positive_of, segments_on, segments_text
from rulewood.cli.app import (
    AsJson,
    DataFile,
    ModelFile,
    Positive,
    TableFile,
    Weights,
    app,
    check_output,
    json_text,
)
from rulewood.cli.options import FileOptions, given
from rulewood.errors import RulewoodError
from rulewood.models import storage
from rulewood.models.base import Model, label_array
from rulewood.models.bayes import NaiveBayes
from rulewood.models.labelled import labelled
from rulewood.models.wording import plain_text
from rulewood.tables import Reading, Source, load, write_predictions
from rulewood.tables.files import files_of
from rulewood.tables.instances.source import InstanceSource
from rulewood.tables.options import Expected
from rulewood.tables.remarks import gathered
from rulewood.tables.streams import open_parts
from rulewood.tables.streams.applying import results
from rulewood.tables.writing import joined, takes_parts, write_parts


@app.command(sort_key=2)
def predict(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    output: TableFile = None,
    keep: Annotated[
        list[str] | None, Parameter(help="A column to carry along. Repeat it for more.")
    ] = None,
    keep_all: Annotated[bool, Parameter(help="Carry all of the columns along.")] = False,
    rule: Annotated[
        bool, Parameter(help="Add the number of the rule or leaf that decides each row.")
    ] = False,
    evidence: Annotated[
        bool,
        Parameter(help="For bayes: add what each column says for the prediction, in log odds."),
    ] = False,
    top: Annotated[
        float | None, Parameter(help="Give only this share of the rows, the likeliest first.")
    ] = None,
    positive: Positive = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Predict each row, as CSV: the prediction, then the probability of each class.

    A model of bags gives a line for each bag, with its id, in the order of their first rows.

    Example: rulewood predict loans.json applicants.csv --keep id -o decisions.csv
    """
    if as_json and (output or keep or keep_all):
        raise RulewoodError("--json prints the predictions alone: it takes neither -o nor --keep")
    if positive is not None and top is None:
        raise RulewoodError("--positive is the class that --top ranks by: give both")
    check_output(output, model, *(files_of(data) or [data]))
    loaded = storage.load(model)
    if rule:
        require_parts(loaded)
    if evidence and not isinstance(loaded, NaiveBayes):
        raise RulewoodError(f"{model}: --evidence needs a model that the method 'bayes' learned")
    if (rule or evidence) and loaded.schema.pool:
        raise RulewoodError(f"{model}: pools the predictions of a bag's rows: explain tells why")
    how, kept = Reading(**given(reading)), keep_all or keep or False
    whole = (
        "--top ranks the rows in memory" if top is not None else "a sheet is written from memory"
    )
    can_stream = top is None and takes_parts(output)
    if opened := open_parts(data, how, Expected(loaded.schema), can_stream, whole):

        def work(source: Source) -> Any:
            found = _answers(loaded, source, rule, evidence)[0]
            return _as_json(found) if as_json else joined(found, source.frame, kept)

        parts = results(opened, loaded.schema, how, work)
        if as_json:
            _print_json(parts)
        else:
            write_parts(parts, output)
        return
    source = load(data, loaded.schema, how)
    found, estimates = _answers(loaded, source, rule, evidence)
    rows = None if top is None else pick_top(loaded.schema, estimates, top, positive)
    ids = source.ids if isinstance(source, InstanceSource) else None
    if ids is not None and as_json:
        found = {"bag": np.array(ids.to_list(), object), **found}
    elif ids is None and (rows is not None or loaded.schema.instances):
        found = {loaded.schema.unit: np.arange(1, len(source) + 1), **found}
    if isinstance(source, InstanceSource) and source.title is not None:
        kept = keep_all or [source.title, *(keep or ())]
    if as_json:
        _print_json(
            [_as_json({name: it if rows is None else it[rows] for name, it in found.items()})]
        )
    else:
        write_predictions(found, output, source, kept, rows)


def _answers(
    model: Model, source: Source, rule: bool, evidence: bool
) -> tuple[dict[str, NDArray[Any]], Floats]:
    """The columns to write, and the estimates."""
    cells = source.cells(model.used)
    estimates, decisions = model.verdicts(cells)
    found: dict[str, NDArray[Any]] = {"prediction": estimates[:, 0]}
    if model.classes:
        found["prediction"] = label_array(model.classes).take(decisions)
        for label, chances in zip(model.classes, estimates.T, strict=True):
            found[f"p_{plain_text(label)}"] = chances
    if rule:
        found["rule"] = hits_on(model, cells)
    if evidence and isinstance(model, NaiveBayes):
        with gathered():  # It reads the cells again, and would repeat the notes.
            for column in model.evidence(source).drop("(for)"):
                found[f"evidence_{column.name}"] = column.to_numpy()
    return found, estimates


def _as_json(columns: dict[str, NDArray[Any]]) -> str:
    """An object for each row, without the brackets around them."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return json_text([dict(zip(columns, row, strict=True)) for row in rows])[1:-1]


def _print_json(runs: Iterable[str]) -> None:
    before = "["
    for run in filter(None, runs):
        print(before, run, sep="", end="")
        before = ","
    print("[]" if before == "[" else "]")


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
    print(json_text(scores.to_dict()) if as_json else scores)


@app.command(sort_key=6)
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
    """Rank a model's leaves or rules for one class, with their rates on held-out rows.

    Example: rulewood segments loans.json last-quarter.csv
    """
    loaded = storage.load(model)
    require_parts(loaded)
    held = labelled(loaded, data, weights, **given(reading))
    place = positive_of(loaded.schema, positive, held)
    found = segments_on(loaded, held, place)
    print(json_text(found.to_dicts()) if as_json else segments_text(loaded, found, place))
