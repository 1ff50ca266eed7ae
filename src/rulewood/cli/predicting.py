"""The command that predicts, from a table in memory or a part at a time."""

from collections.abc import Iterable
from typing import Annotated, Any, TypeAlias

import numpy as np
from cyclopts import Parameter
from numpy.typing import NDArray

from rulewood.arrays import Floats
from rulewood.assessment.coverage import hits_on, require_parts
from rulewood.assessment.segments import pick_top
from rulewood.cli.arguments import (
    AsJson,
    DataFile,
    Keep,
    ModelFile,
    Positive,
    TableFile,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions, StreamOptions
from rulewood.cli.results import json_text
from rulewood.errors import RulewoodError
from rulewood.models import storage
from rulewood.models.base import Model, label_array
from rulewood.models.bayes import NaiveBayes
from rulewood.models.wording import plain_text
from rulewood.tables import Reading, Schema, Source, load, write_predictions
from rulewood.tables.instances.source import InstanceSource
from rulewood.tables.options import Expected
from rulewood.tables.remarks import gathered
from rulewood.tables.streams import open_parts
from rulewood.tables.streams.applying import results
from rulewood.tables.writing import joined, takes_parts, write_parts

Columns: TypeAlias = dict[str, NDArray[Any]]


def predict(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    output: TableFile = None,
    keep: Keep = None,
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
    streaming: StreamOptions = None,
) -> None:
    """Predict each row, with the probability of each class, as CSV.

    A model of bags gives a line for each bag, with its id, in the order of their first rows.

    Example: rulewood predict loans.json new-loans.csv --keep applicant -o out.csv
    """
    if as_json and (output or keep or keep_all):
        raise RulewoodError("--json prints the predictions alone: it takes neither -o nor --keep")
    if positive is not None and top is None:
        raise RulewoodError("--positive is the class that --top ranks by: give both")
    check_output(output, model, data)
    loaded = storage.load(model)
    _check_extras(loaded, model, rule, evidence)
    how, kept = Reading(**given(reading, streaming)), keep_all or keep or False
    refusal = "a sheet is written from memory" if top is None else "--top ranks the rows in memory"
    can_stream = top is None and takes_parts(output)
    if opened := open_parts(data, how, Expected(loaded.schema), can_stream, refusal):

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
    found = _identified(found, source, loaded.schema, rows is not None, as_json)
    if isinstance(source, InstanceSource) and source.title is not None:
        kept = keep_all or [source.title, *(keep or ())]
    if as_json:
        chosen = slice(None) if rows is None else rows
        _print_json([_as_json({name: values[chosen] for name, values in found.items()})])
    else:
        write_predictions(found, output, source, kept, rows)


def _check_extras(model: Model, path: str, rule: bool, evidence: bool) -> None:
    if rule:
        require_parts(model)
    if evidence and not isinstance(model, NaiveBayes):
        raise RulewoodError(f"{path}: --evidence needs a model that the method 'bayes' learned")
    if (rule or evidence) and model.schema.pool:
        raise RulewoodError(f"{path}: pools the predictions of a bag's rows: explain tells why")


def _identified(
    found: Columns, source: Source, schema: Schema, is_ranked: bool, as_json: bool
) -> Columns:
    """With a first column that tells whose each line is, where its place and --keep do not."""
    ids = source.ids if isinstance(source, InstanceSource) else None
    if ids is not None and as_json:
        return {"bag": np.array(ids.to_list(), object), **found}
    if ids is None and (is_ranked or schema.instances):
        return {schema.unit: np.arange(1, len(source) + 1), **found}
    return found


def _answers(model: Model, source: Source, rule: bool, evidence: bool) -> tuple[Columns, Floats]:
    """The columns to write, and the estimates."""
    cells = source.cells(model.used)
    estimates, decisions = model.verdicts(cells)
    found: Columns = {"prediction": estimates[:, 0]}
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


def _as_json(columns: Columns) -> str:
    """An object for each row, without the brackets around them."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return json_text([dict(zip(columns, row, strict=True)) for row in rows])[1:-1]


def _print_json(runs: Iterable[str]) -> None:
    before = "["
    for run in filter(None, runs):
        print(before, run, sep="", end="")
        before = ","
    print("[]" if before == "[" else "]")
