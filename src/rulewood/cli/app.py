"""The program, and the arguments and ways of delivering a result that its commands share."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from cyclopts import App, Parameter

from rulewood.errors import RulewoodError
from rulewood.models import storage
from rulewood.models.base import Model
from rulewood.notes import mention
from rulewood.tables.files import files_of

if TYPE_CHECKING:
    from rulewood.logic.proof import Proof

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


def check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that could not be written or would erase an input."""
    if output is None:
        return
    if Path(output).is_dir() or not Path(output).parent.is_dir():
        raise RulewoodError(f"{output}: cannot write: it is a folder, or its folder does not exist")
    for name in (file for it in filter(None, inputs) for file in files_of(it) or [it]):
        if Path(output).is_file() and Path(name).is_file() and Path(output).samefile(name):
            raise RulewoodError(f"{output}: is also an input, and would be overwritten")


def model_or_proof(path: str) -> "Model | Proof":
    """A file that is neither is left for the models' loader to refuse."""
    from rulewood.logic.proof import Proof
    from rulewood.logic.proof_files import FORMAT, Header

    is_proof = False
    with suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
        header = msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=Header)
        is_proof = header.format == FORMAT
    return Proof.load(path) if is_proof else storage.load(path)


def deliver(model: Model, output: str | None, full: bool, as_json: bool) -> None:
    """Save a new model, and print it unless the result is to be JSON."""
    if output:
        storage.save(model, output)
        mention(f"saved the model as {output}")
    if not as_json:
        way = f"run: rulewood show {output}" if output else "add --full"
        print(model.text(None if full else MODEL_LINES, f"To see it all, {way}"), flush=True)


def model_data(model: Model) -> dict[str, Any]:
    schema = model.schema
    return {
        "method": model.method,
        "task": schema.task,
        "target": schema.target.name,
        "size": model.size,
        "text": str(model),
        "model": storage.stored(model),
    }


def json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()
