"""The commands that tell why a model predicts what it does."""

from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

from rulewood.cli.arguments import (
    AsJson,
    DataFile,
    ModelFile,
    TableFile,
    Weights,
    about_rows,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given, pairs
from rulewood.cli.options import FileOptions
from rulewood.cli.results import check_json, json_text
from rulewood.errors import RulewoodError
from rulewood.models import storage
from rulewood.notes import counted
from rulewood.tables import Reading, load, write_predictions

PRINTED_ROWS = 10


def explain(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    row: Annotated[
        int | None, Parameter(help="Explain only this row or bag, counted from 1.")
    ] = None,
    wanted: Annotated[
        str | None,
        Parameter(
            help="The class that a change should give; for a number, a range: 10..20, 10.. or ..20",
            allow_leading_hyphen=True,
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None, Parameter(help="A column that cannot change. Repeat it for more.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        Parameter(help="COLUMN=N: a difference of N in it counts 1. Repeat it for more."),
    ] = None,
    changes: Annotated[
        bool, Parameter(negative="--no-changes", help="Seek each row's smallest change.")
    ] = True,
    top: Annotated[
        int, Parameter(help="List at most so many leaves, votes, columns or words (5).")
    ] = 5,
    output: TableFile = None,
    keep: Annotated[
        list[str] | None, Parameter(help="With -o: a column to carry along. Repeat it for more.")
    ] = None,
    full: Annotated[bool, Parameter(help=f"Print all rows, not the first {PRINTED_ROWS}.")] = False,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Tell why each row gets its prediction, and what would alter it.

    Example: rulewood explain loans.json new-loans.csv --row 7 --fixed employment
    """
    from rulewood.assessment import explanation

    check_json(as_json, output)
    if keep and not output:
        raise RulewoodError("--keep adds columns to the table that -o writes: give both")
    check_output(output, model, data)
    loaded = storage.load(model)
    source = load(data, loaded.schema, Reading(**given(reading)))
    is_cut = row is None and not (full or as_json or output) and len(source) > PRINTED_ROWS
    found = explanation.explain(
        loaded,
        source,
        row=range(1, PRINTED_ROWS + 1) if is_cut else row,
        changes=changes,
        wanted=wanted if loaded.classes or wanted is None else _range(wanted),
        fixed=fixed or (),
        scales=pairs("--scale", scale or [], "COLUMN=N, such as age=10", float),
        top=top,
    )
    if output:
        # One row's explanation stands beside each of the source's, of which only its own is kept.
        table = found.table if row is None else found.table[np.zeros(len(source), np.int64)]
        rows = None if row is None else np.array([row - 1])
        columns: dict[str, Any] = table.to_dict()
        write_predictions(columns, output, source, keep or False, rows)
    elif as_json:
        print(json_text(found.to_dicts()))
    else:
        print(found.text())
        if is_cut:
            unit = loaded.schema.unit
            hidden = counted(len(source) - PRINTED_ROWS, f"more {unit} is", f"more {unit}s are")
            print(f"\n({hidden} not shown. Choose one with --row, or add --full, --json or -o.)")


def _range(text: str) -> tuple[float | None, ...]:
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(".."))
    except ValueError:
        raise RulewoodError(
            f"--wanted takes a range for a number, such as 10..20, 10.. or ..20, not {text!r}"
        ) from None
    return low, high


def importances(
    model: ModelFile,
    data: Annotated[str | None, about_rows("Rows with the target, in which to shuffle.")] = None,
    /,
    *,
    weights: Weights = None,
    seed: Annotated[int, Parameter(help="Fixes the shuffling.")] = 0,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Rank a model's columns, by gain in training or by shuffling.

    Example: rulewood importances loans.json new-loans.csv
    """
    from rulewood.assessment import importance

    loaded = storage.load(model)
    options = given(reading, weights=weights)
    found = importance.importances(loaded, data, seed=seed, **options)
    print(json_text(found.to_dicts()) if as_json else importance.importances_text(loaded, found))
