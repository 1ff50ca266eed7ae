"""The commands that write a picture or a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from rulewood.cli.arguments import (
    ModelFile,
    Weights,
    about_rows,
)
from rulewood.cli.files import check_output, model_or_proof
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions
from rulewood.errors import RulewoodError
from rulewood.models import storage
from rulewood.notes import mention

if TYPE_CHECKING:
    from rulewood.assessment.comparison import Comparison
    from rulewood.models.base import Model
    from rulewood.models.labelled import Labelled


def draw(
    model: Annotated[str, Parameter(help="A saved tree, rule set or proof.")],
    /,
    *,
    output: Annotated[str | None, Parameter(alias="-o", help="Write the SVG file here.")] = None,
) -> None:
    """Draw a tree, a rule set or a proof as SVG.

    Example: rulewood draw loans.json -o loans.svg
    """
    from rulewood.views import pictures

    check_output(output, model)
    drawn = pictures.draw(model_or_proof(model), output)
    if output is None:
        print(drawn, end="")
    else:
        mention(f"wrote the picture as {output}")


def report(
    model: ModelFile,
    data: Annotated[
        str | None, about_rows("Rows with the target, best ones that the model did not learn from.")
    ] = None,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", help="Write the HTML file here.")],
    title: Annotated[str | None, Parameter(help="The heading, if not the target's name.")] = None,
    positive: Annotated[
        str | None, Parameter(help="The class whose rates are shown, if not the model's.")
    ] = None,
    weights: Weights = None,
    reading: FileOptions = None,
) -> None:
    """Write an HTML page on a model and how it does. It works offline.

    Example: rulewood report loans.json new-loans.csv -o loans.html
    """
    check_report(output, model, data)
    options = given(reading, weights=weights, title=title, positive=positive)
    write_report(storage.load(model), data, output, **options)


def check_report(path: str | None, *others: str | None) -> None:
    """Refuse, before any long work, a name that is not a page's or is another file's."""
    if path is not None:
        from rulewood.views import files, reports

        check_output(path, *others)
        files.check_suffix(path, *reports.SUFFIXES)
        if any(Path(path).resolve() == Path(other).resolve() for other in others if other):
            raise RulewoodError(f"{path}: the report needs a file of its own")


def write_report(
    subject: "Model | Comparison", rows: "str | Labelled | None", path: str, **options: Any
) -> None:
    from rulewood.views import reports

    reports.report(subject, rows, path, **options)
    mention(f"wrote the report as {path}")
