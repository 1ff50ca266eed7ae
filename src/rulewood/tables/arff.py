"""Weka's attribute-relation file format, dense and sparse."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from rulewood.errors import RulewoodError
from rulewood.tables.declared import MAX_CELLS, Attribute, Rows, replace_rows, split_lines
from rulewood.tables.frames import WEIGHT, Origin, PolarsFrame, check_width
from rulewood.tables.words import distinct_names, shown

MAX_NESTING = 20

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PIECE = re.compile(rf"""{_QUOTED}|[,{{}}]|%.*|[^\s,{{}}%'"][^\s,{{}}%]*|['"]""")
_DECLARATION = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
# A row that its commas alone divide, which Polars can split.
_FIELD = r"""\s*(?:'(?:[^',\\]|\\[^,])*'|"(?:[^",\\]|\\[^,])*"|[^,'"{}%]*)\s*"""
_SIMPLE_ROW = rf"^{_FIELD}(?:,{_FIELD})*$"
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
# Java's date letters as strptime's; the longest spelling that a run of letters reaches is used.
_DATE_LETTERS = {
    "y": "%Y", "yy": "%y", "yyy": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j",
    "E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "z": "%z", "Z": "%z", "X": "%z",
}  # fmt: skip
_ZONE = re.compile(r"(?:UTC|GMT)([-+]\d\d:?\d\d)?")


def read_arff(text: str, name: str) -> PolarsFrame:
    lines = split_lines(text).filter(~pl.col("text").str.starts_with("%"))
    starts = lines["text"].str.contains(r"^(?i)@data\b").arg_true()
    if not len(starts):
        raise RulewoodError(f"{name}: there is no @data line, which an ARFF file must have")
    attributes = _attributes(lines.head(starts[0]).iter_rows(), name, depth=0)
    body = lines.slice(starts[0] + 1)
    table = _table(attributes, body, name)
    return PolarsFrame(table, Origin(name, body["line"].item))


def _attributes(lines: Iterator[tuple[int, str]], name: str, depth: int) -> tuple[Attribute, ...]:
    """The declarations up to the end of the header, or of a relational attribute."""
    found: list[Attribute] = []
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@end" and depth and found:
            return tuple(found)
        if keyword == "@relation":
            continue
        try:
            attribute = _attribute(line, lines)
            if attribute.kind == "relational" and depth >= MAX_NESTING:
                raise ValueError(f"relational attributes nest deeper than the limit of {depth}")
        except ValueError as error:
            raise RulewoodError(f"{name}: line {number}: {error}") from None
        if attribute.kind == "relational":
            inner = _attributes(lines, name, depth + 1)
            attribute = Attribute(attribute.name, "relational", inner=inner)
        found.append(attribute)
        check_width(len(found), name)
    if depth or not found:
        raise RulewoodError(f"{name}: no {'@end' if depth else '@attribute'} line before @data")
    return tuple(found)


def _attribute(line: str, following: Iterator[tuple[int, str]]) -> Attribute:
    declared = _DECLARATION.fullmatch(line)
    if not declared:
        raise ValueError(f"expected @attribute, a name and a type, not {shown(line)}")
    name, pieces = _text(declared[1]), _pieces(declared[2])
    if pieces[:1] == ["{"]:
        while pieces[-1] != "}":  # a long list may run over several lines
            line = next(following, (0, "@"))[1]
            if line.startswith("@"):
                raise ValueError(f"the values of {name!r} have no closing brace")
            pieces += _pieces(line)
        values = _fields(pieces[1:-1]) if "," in pieces else pieces[1:-1]
        levels = dict.fromkeys(_text(value) for value in values if value)
        return Attribute(name, "levels", tuple(levels))
    match "".join(pieces[:1]).lower().partition("[")[0]:
        case "numeric" | "real" | "integer":
            return Attribute(name, "number")
        case "string":
            return Attribute(name, "text")
        case "date":
            return Attribute(name, "date", pattern=_date_format(_text(" ".join(pieces[1:]))))
        case "relational":
            return Attribute(name, "relational")
    raise ValueError(f"attribute {name!r} has the unknown type {shown(declared[2])}")


def _pieces(line: str) -> list[str]:
    """A line's words, quoted texts, commas and braces, up to any comment."""
    pieces = _PIECE.findall(line)
    if "'" in pieces or '"' in pieces:
        raise ValueError("a quote is not closed")
    return pieces[:-1] if pieces and pieces[-1].startswith("%") else pieces


def _fields(pieces: Sequence[str]) -> list[str]:
    """What lies between commas."""
    fields: list[list[str]] = [[]]
    for piece in pieces:
        if piece == ",":
            fields.append([])
        else:
            fields[-1].append(piece)
    return [" ".join(field) for field in fields]


def _text(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return (
        _ESCAPE.sub(_unescape, token[1:-1])
        .encode("utf-16", "surrogatepass")
        .decode("utf-16", "replace")
    )


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    if len(code) > 1:
        return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))
    return _ESCAPES.get(code, code if code in "\\'\"%" else found[0])


def _value(token: str) -> str | None:
    token = token.strip()
    return None if token in ("?", "") else _text(token)


def _table(attributes: Sequence[Attribute], body: pl.DataFrame, name: str) -> pl.DataFrame:
    if body.height * len(attributes) > MAX_CELLS:
        raise RulewoodError(f"{name}: the table has more cells than the limit of {MAX_CELLS:,}")
    text = pl.col("text")
    tokens, simple = body.select(text.str.split(","), simple=text.str.contains(_SIMPLE_ROW))
    odd = (~simple | (tokens.list.len() != len(attributes))).arg_true()
    omitted = [_omitted(attribute) for attribute in attributes]
    others, weights = [], {}
    for row, (line, written) in zip(odd, body[odd].iter_rows(), strict=True):
        try:
            values, weight = _row(written, omitted)
        except ValueError as error:
            raise RulewoodError(f"{name}: line {line}: {error}") from None
        others.append(values)
        if weight is not None:
            weights[row] = weight
    rows = Rows(name, body["line"], replace_rows(tokens, odd, others), _value)
    names = distinct_names([WEIGHT, *(attribute.name for attribute in attributes)])[1:]
    table = {}
    if weights:
        table[WEIGHT] = pl.ones(body.height, eager=True).scatter(
            list(weights), list(weights.values())
        )
    for title, attribute, column in zip(names, attributes, rows.columns(len(names)), strict=True):
        table[title] = _convert(attribute, column, rows)
    return pl.DataFrame(table)


def _omitted(attribute: Attribute) -> str:
    """The token that a sparse row leaves out: zero, or the first level."""
    if attribute.levels:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", attribute.levels[0]) + "'"
    if attribute.kind == "date":
        return repr(datetime(1970, 1, 1, tzinfo=UTC).strftime(attribute.pattern or "%Y-%m-%d"))
    return "0" if attribute.kind == "number" else "?"


def _row(line: str, omitted: list[str]) -> tuple[list[str], float | None]:
    """A row's tokens, and its weight if it has one."""
    pieces, weight = _pieces(line), None
    if len(pieces) > 3 and pieces[-3] == "{" and pieces[-1] == "}":
        try:
            weight = float(pieces[-2])
        except ValueError:
            raise ValueError(f"the weight {shown(pieces[-2])} is not a number") from None
        pieces = pieces[: -4 if pieces[-4] == "," else -3]
    if pieces[:1] == ["{"] and pieces[-1] == "}":
        return _sparse(pieces[1:-1], omitted), weight
    if "{" in pieces or "}" in pieces:
        raise ValueError("a brace is out of place")
    # Spaces and tabs separate values too, unless the commas alone give the right number.
    words, fields = [piece for piece in pieces if piece != ","], _fields(pieces)
    is_spaced = len(fields) != len(omitted) and (len(words) == len(omitted) or len(fields) == 1)
    return words if is_spaced else fields, weight


def _sparse(pieces: list[str], omitted: list[str]) -> list[str]:
    values, seen = omitted.copy(), set()
    for field in filter(None, _fields(pieces)):
        index, _, value = field.partition(" ")
        if not (index.isdecimal() and int(index) < len(values) and value) or int(index) in seen:
            raise ValueError(
                f"expected a new index below {len(values)} and a value, not {shown(field)}"
            )
        seen.add(int(index))
        values[int(index)] = value
    return values


def _convert(attribute: Attribute, tokens: pl.Series, rows: Rows) -> pl.Series:
    if attribute.kind == "date":
        return rows.each(attribute, tokens, lambda it: _date(it, attribute), pl.Datetime("us"))
    column = rows.convert(attribute, tokens)
    if attribute.kind != "relational":
        return column
    bags = pl.DataFrame({"line": rows.lines, "text": column.str.split("\n")}).with_row_index("bag")
    inner = bags.explode("text").with_columns(pl.col("text").str.strip_chars())
    inner = inner.filter(pl.col("text") != "")
    records = _table(attribute.inner, inner.select("line", "text"), rows.name).to_struct("records")
    filled = inner.select("bag").with_columns(records).group_by("bag").agg("records")
    joined = bags.join(filled, on="bag", how="left", maintain_order="left")
    is_given = pl.col("text").is_not_null()
    return joined.select(pl.when(is_given).then(pl.col("records").fill_null([]))).to_series()


def _date_format(pattern: str) -> str:
    """A format of Java's SimpleDateFormat as one of strptime.

    >>> _date_format("yyyy-MM-dd'T'HH:mm")
    '%Y-%m-%dT%H:%M'
    """

    def translate(found: re.Match[str]) -> str:
        run = found[0]
        if not found[1]:
            return (run.strip("'") or "'").replace("%", "%%")
        for length in range(min(len(run), 4), 0, -1):
            if run[:length] in _DATE_LETTERS:
                return _DATE_LETTERS[run[:length]]
        raise ValueError(f"the date format {shown(pattern)} has the unsupported letter {run[0]!r}")

    return re.sub(r"([A-Za-z])\1*|'[^']*'|%", translate, pattern)


def _date(text: str, attribute: Attribute) -> datetime:
    try:
        if attribute.pattern:
            zoned = (
                _ZONE.sub(lambda it: it[1] or "+0000", text) if "%z" in attribute.pattern else text
            )
            moment = datetime.strptime(zoned, attribute.pattern)
        else:
            moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError, re.error):
        raise ValueError("is not a date in the declared format") from None
