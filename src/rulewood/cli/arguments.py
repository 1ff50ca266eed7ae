"""The arguments and options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

DataFile = Annotated[
    str,
    Parameter(
        help="A CSV, TSV, Parquet, Excel, ARFF or C4.5 file, a quoted pattern such as "
        "'loans/*.csv', or - for standard input.",
        allow_leading_hyphen=True,
    ),
]
ModelFile = Annotated[str, Parameter(help="A model that learn -o saved, or a text file of rules.")]
Weights = Annotated[str | None, Parameter(help="A column of row weights.")]
Positive = Annotated[str | None, Parameter(help="The class to rank by, if not the model's.")]
Saved = Annotated[str | None, Parameter(alias="-o", help="Save the model here.")]
TableFile = Annotated[
    str | None, Parameter(alias="-o", help="Write a CSV, TSV, Parquet or Excel file here.")
]
Full = Annotated[bool, Parameter(help="Print all of a long model.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Give the result as JSON.")]

Keep = Annotated[list[str] | None, Parameter(help="A column to carry along. Repeat it for more.")]


def about_rows(text: str) -> Parameter:
    """For a table that may be left out. It can be -, for standard input."""
    return Parameter(help=text, allow_leading_hyphen=True)
