"""The command that compares the methods."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import Parameter

from rulewood.assessment import comparison
from rulewood.cli.arguments import (
    AsJson,
    DataFile,
    Full,
    Saved,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.options import ColumnOptions, FileOptions, StreamOptions, options_of
from rulewood.cli.reporting import check_report, write_report
from rulewood.cli.results import json_text, model_data, present
from rulewood.cli.terminal import progress_shown
from rulewood.models import storage

if TYPE_CHECKING:
    ComparingOptions: TypeAlias = Any
else:
    ComparingOptions = options_of("How to compare", 0, comparison.Comparing)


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
    streaming: StreamOptions = None,
) -> None:
    """Try each kind of model, and recommend the simplest of the best.

    Example: rulewood compare loans.csv --target outcome -o loans.json
    """
    check_output(output, data)
    check_report(report, output, data)
    storage.is_text(output or "", is_list=False)
    with progress_shown():
        found = comparison.compare(data, **given(columns, settings, reading, streaming))
    if not as_json:
        print(f"{found.summary()}\n", flush=True)
    present(found.model, output, full, as_json)
    if report:
        write_report(found, None, report)
    if as_json:
        print(json_text(found.to_dict() | model_data(found.model)))
