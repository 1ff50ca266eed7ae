"""The files that a command is given: models to open, and outputs to check before the work."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from rulewood.errors import RulewoodError
from rulewood.models import storage
from rulewood.models.base import Model
from rulewood.tables.files import files_of

if TYPE_CHECKING:
    from rulewood.logic.proof import Proof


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

    data, is_proof = storage.content(path), False
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        is_proof = msgspec.json.decode(data.decode("utf-8-sig"), type=Header).format == FORMAT
    return Proof.parsed(data, path) if is_proof else storage.parsed(data, path)
