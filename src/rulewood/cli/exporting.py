"""The command that exports a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import Parameter

from rulewood import exporters
from rulewood.atomic import replacing
from rulewood.cli.arguments import (
    AsJson,
)
from rulewood.cli.files import check_output, model_or_proof
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions, options_of
from rulewood.cli.results import json_text
from rulewood.errors import RulewoodError
from rulewood.notes import mention

SUFFIXES = {".py": "python", ".pl": "prolog", ".xml": "pmml", ".gv": "dot"}

if TYPE_CHECKING:
    SqlOptions: TypeAlias = Any
else:
    SqlOptions = options_of("For SQL", 1, exporters.Querying)


def export(
    model: Annotated[str, Parameter(help="A saved model or proof, or a text file of rules.")],
    /,
    *,
    to: Annotated[
        str | None,
        Parameter(help="sql, python, pmml, prolog or dot; by default what -o's name says."),
    ] = None,
    output: Annotated[str | None, Parameter(alias="-o", help="Write it to this file.")] = None,
    check: Annotated[
        str | None,
        Parameter(
            help="First run the SQL or Python on this table, and stop if it disagrees on a row.",
            allow_leading_hyphen=True,
        ),
    ] = None,
    as_json: AsJson = False,
    sql: SqlOptions = None,
    reading: FileOptions = None,
) -> None:
    """Write a model as SQL, Python, PMML, Prolog or DOT.

    Example: rulewood export loans.json --table loans --check loans.csv -o loans.sql
    """
    suffix = Path(output or "").suffix.lower()
    to = (to or SUFFIXES.get(suffix, suffix[1:])).lower()
    if not to:
        raise RulewoodError(f"--to is needed: one of {', '.join(exporters.FORMATS)}")
    if check is None and given(reading):
        raise RulewoodError("the options for reading files are for --check's table")
    check_output(output, model, check)
    text = exporters.export(model_or_proof(model), to, check=check, **given(sql, reading))
    if output:
        with replacing(output) as stream:
            stream.write(text.encode())
        mention(f"wrote {output}")
    if as_json:
        print(json_text({"format": to, "text": text}))
    elif not output:
        print(text, end="")
