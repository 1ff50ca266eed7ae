"""Models as versioned JSON, and rule lists as text. A file is checked in full before it is used.

Each kind of model has a module here, with `stored` and `restored`, and an entry in KINDS.
"""

import os
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from rulewood.atomic import replacing
from rulewood.errors import RulewoodError
from rulewood.models.base import Model, require_model
from rulewood.models.bayes import NaiveBayes
from rulewood.models.linear import LinearModel
from rulewood.models.neighbors import Neighbors
from rulewood.models.rules import RuleSet
from rulewood.models.storage import bayes, linear, neighbors, rules, trees
from rulewood.models.storage.checks import Damage, require
from rulewood.models.storage.format import FORMAT, VERSION, Header
from rulewood.models.tree import Tree
from rulewood.tables.encodings import as_utf8

TEXT_SUFFIXES = (".txt", ".rules")


class Kind(NamedTuple):
    model: type[Model]
    stored: Callable[[Any], Header]
    restored: Callable[[str], Model]


KINDS = {
    "tree": Kind(Tree, trees.stored, trees.restored),
    "rules": Kind(RuleSet, rules.stored, rules.restored),
    "bayes": Kind(NaiveBayes, bayes.stored, bayes.restored),
    "linear": Kind(LinearModel, linear.stored, linear.restored),
    "neighbors": Kind(Neighbors, neighbors.stored, neighbors.restored),
}


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model as JSON or, to a .txt or .rules file, a first-match list as text to edit.

    An existing file is replaced whole or not at all.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, method="id3")
    >>> rw.save(model, "model.json")
    >>> str(rw.load("model.json")) == str(model)
    True
    """
    require_model(model)
    is_list = isinstance(model, RuleSet) and model.combining == "first"
    data = str(model).encode() if is_text(path, is_list) else msgspec.json.encode(stored(model))
    with replacing(path) as stream:
        stream.write(data + b"\n")


def is_text(path: str | os.PathLike[str], is_list: bool) -> bool:
    """Whether a file's name asks for text, which is refused unless the model is a list."""
    wanted = Path(path).suffix.lower() in TEXT_SUFFIXES
    if wanted and not is_list:
        raise RulewoodError(
            f"{path}: only a first-match rule list can be loaded from text: "
            "save this model as .json; a tree can then be shown as rules"
        )
    return wanted


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote, or rules as text. Nothing in the file is ever run."""
    return parsed(content(path), str(path))


def content(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise RulewoodError(f"{path}: cannot read: {error.strerror or error}") from error


def parsed(data: bytes, path: str) -> Model:
    """The model in a file's content."""
    try:
        if not data.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
            return _from_text(data, path)
        text = data.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=Header)
        require(header.format == FORMAT, f"its format is {header.format!r}")
        if header.version > VERSION:
            raise RulewoodError(f"{path}: a later release saved this model: upgrade Rulewood")
        require(header.version == VERSION, f"there is no format version {header.version}")
        require(header.model in KINDS, f"this release has no model {header.model!r}")
        return KINDS[header.model].restored(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError, Damage) as error:
        raise RulewoodError(f"{path}: not a Rulewood model, or damaged: {error}") from error


def stored(model: Model) -> Header:
    """A model as the data that its file holds."""
    return next(kind for kind in KINDS.values() if isinstance(model, kind.model)).stored(model)


def _from_text(data: bytes, path: str) -> RuleSet:
    from rulewood.models.rule_files import read_rules

    try:
        text = as_utf8(data, path, None).decode()
    except RulewoodError:
        raise Damage("it is not text in a known encoding") from None
    return rules.checked(read_rules(text, path))
