"""The files of Quinlan's C4.5 (1993, chapter 9): a .names file declares what the rows hold."""

import re
from collections.abc import Iterator

import polars as pl

from rulewood.errors import RulewoodError
from rulewood.notes import note
from rulewood.tables.declared import Attribute, Rows, replace_rows, split_lines
from rulewood.tables.frames import WEIGHT, Origin, PolarsFrame, check_width
from rulewood.tables.words import distinct_names, shown

CLASS = "class"
CASE_WEIGHT = "case weight"  # the attribute that C5.0 weighs rows by

# An escaped character, a comment, a delimiter or a run of others. A full stop is a delimiter only
# before a space, a comment or the end.
_PIECE = re.compile(r"\\.|\|.*|[,:]|\.(?=\s|\||$)|[^\\|,:.]+|.")
_ENTRY = re.compile(r"[^:|]+:\s*(?:continuous|ignore|discrete \d+|[^:,]+,[^:]*)\.?\s*(?:\|.*)?")


def declares_attributes(names: str) -> bool:
    """Whether a .names file is C4.5's. Many that lie beside a .data file are only prose."""
    lines = [line for line in split_lines(names)["text"] if line[0] not in "|;"]
    entries = sum(bool(_ENTRY.fullmatch(line)) for line in lines)
    return 3 * entries >= len(lines) or any(": continuous" in line for line in lines[:3])


def read_c45(names: str, names_path: str, data: str, data_path: str) -> PolarsFrame:
    attributes = _attributes(names, names_path)
    text = pl.col("text")
    body = split_lines(data).with_columns(
        text.str.replace(r"^((?:[^|\\]|\\.)*)\|.*", "$1").str.strip_chars()
    )
    body = body.filter(text != "")
    odd = body["text"].str.contains("\\", literal=True).arg_true()
    others = [_escaped_row(line) for line in body["text"].gather(odd)]
    tokens = replace_rows(body["text"].str.strip_suffix(".").str.split(","), odd, others)
    rows = Rows(data_path, body["line"], tokens, _value)
    titles = distinct_names(attribute.name for attribute in attributes)
    table = {}
    for title, attribute, cells in zip(titles, attributes, rows.columns(len(titles)), strict=True):
        if attribute.kind != "ignore":
            column = rows.convert(attribute, cells)
            table[title] = column if attribute.most is None else _discrete(attribute, column, rows)
    return PolarsFrame(pl.DataFrame(table), Origin(data_path, body["line"].item))


def _escaped_row(line: str) -> list[str]:
    tokens = [""]
    pieces = _PIECE.findall(line)
    for piece in pieces[:-1] if pieces[-1] == "." else pieces:
        if piece == ",":
            tokens.append("")
        else:
            tokens[-1] += piece
    return tokens


def _name(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", " ".join(token.split()))


def _value(token: str) -> str | None:
    return None if token.strip() in ("?", "") else _name(token)


def _discrete(attribute: Attribute, column: pl.Series, rows: Rows) -> pl.Series:
    """A `discrete N` attribute, whose levels are the values in the order that they come."""
    levels = column.drop_nulls().unique(maintain_order=True)
    for extra in levels.slice(attribute.most or 0, 1):
        cause = f"{attribute.name!r} has more than the {attribute.most} values declared"
        raise rows.error((column == extra).arg_true()[0], cause)
    return column.cast(pl.Enum(levels))


def _entries(names: str) -> Iterator[tuple[int, str | None, list[str]]]:
    """Each entry's line, the name before its colon, and its values.

    An entry ends at a full stop, or at the end of a line that no comma or colon leaves open.
    """
    start, name, values = 0, None, [""]
    for number, line in split_lines(names).iter_rows():
        for found in () if line.startswith(";") else _PIECE.finditer(line + " "):
            piece = found[0]
            start = start or number
            if piece == "." and line[found.end() : found.end() + 1] in ("", " ", "\t", "|"):
                yield start, name, values
                start, name, values = 0, None, [""]
            elif piece == ":" and name is None and len(values) == 1:
                name, values = _name(values[0]), [""]
            elif piece == ",":
                values.append("")
            elif not piece.startswith("|"):
                values[-1] += piece
        if values[-1].strip():
            yield start, name, values
            name, values = None, [""]
        if name is None and len(values) == 1:
            start = 0
    if start:
        yield start, name, values


def _attributes(names: str, path: str) -> list[Attribute]:
    """The attributes in the order of a row's values, which puts the class last."""
    attributes: list[Attribute] = []
    lists: list[tuple[int, tuple[str, ...]]] = []
    for line, name, written in _entries(names):
        values = tuple(dict.fromkeys(filter(None, map(_name, written))))
        if name is None and values and attributes:
            raise RulewoodError(
                f"{path}: line {line}: expected 'name: type', not {shown(values[0])}"
            )
        if name is None:
            lists += [(line, values)] if values else []
            continue
        if not lists or not values:
            cause = f"{name!r} has no type" if lists else "the classes must be listed first"
            raise RulewoodError(f"{path}: line {line}: {cause}")
        if addition := _c50_addition(name, values, lists[-1][1]):
            raise RulewoodError(
                f"{path}: line {line}: {addition} is C5.0's addition to the format, which is not "
                "read; give the rows a header line, and a file name that ends in .csv"
            )
        is_weight = name == CASE_WEIGHT and values == ("continuous",)
        attributes.append(_attribute(WEIGHT if is_weight else name, values))
        check_width(len(attributes), path)
    if not attributes:
        raise RulewoodError(f"{path}: no attribute is declared, as in 'age: continuous.'")
    line, classes = lists[-1]
    if len(lists) > 1:
        note(f"{path}: skipped the text above the classes on line {line}")
    return [*attributes, _attribute(CLASS, classes)]


def _c50_addition(name: str, values: tuple[str, ...], classes: tuple[str, ...]) -> str | None:
    if classes == (name,):
        return f"naming {name!r} as the target"
    if values[0].startswith("= "):  # the rest of :=
        return f"the formula for {name!r}"
    if values[0].startswith("[ordered]"):
        return "'[ordered]'"
    is_type = len(values) == 1 and values[0] in ("date", "time", "timestamp", "label")
    return f"the type {values[0]!r}" if is_type else None


def _attribute(name: str, values: tuple[str, ...]) -> Attribute:
    word = values[0].lower() if len(values) == 1 else ""
    if word in ("continuous", "ignore"):
        return Attribute(name, "number" if word == "continuous" else "ignore")
    if found := re.fullmatch(r"discrete (\d{1,9})", word):
        return Attribute(name, "text", most=int(found[1]))
    return Attribute(name, "levels", values)
