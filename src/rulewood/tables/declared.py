"""What ARFF and C4.5 files share: declared attributes, and rows of tokens that must fit them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from rulewood.errors import RulewoodError, suggest
from rulewood.notes import counted
from rulewood.tables.columns import Coded, from_values
from rulewood.tables.words import shown

# A sparse file may stand for far more cells than it has bytes.
MAX_CELLS = 200_000_000


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Literal["number", "levels", "text", "date", "relational", "ignore"]
    levels: tuple[str, ...] = ()
    # A date's format; the attributes of a relational value; the most values of `discrete N`.
    pattern: str = ""
    inner: tuple["Attribute", ...] = ()
    most: int | None = None


@dataclass(frozen=True)
class Rows:
    """The rows of a file as lists of tokens, each with its line for messages."""

    name: str
    lines: pl.Series
    tokens: pl.Series
    # What a token stands for; None if it is missing.
    unquote: Callable[[str], str | None]

    def error(self, row: int, cause: str) -> RulewoodError:
        return RulewoodError(f"{self.name}: line {self.lines[row]}: {cause}")

    def columns(self, width: int) -> Iterator[pl.Series]:
        lengths = self.tokens.list.len()
        for row in (lengths != width).arg_true().head(1):
            found = counted(lengths[row], "value")
            raise self.error(row, f"{found}, but {counted(width, 'attribute')} declared")
        flat = self.tokens.explode() if len(self.tokens) else pl.Series(dtype=pl.String)
        return (flat.gather_every(width, offset) for offset in range(width))

    def convert(self, attribute: Attribute, tokens: pl.Series) -> pl.Series:
        """One attribute's tokens as numbers, declared levels or text."""
        if attribute.kind == "number":
            return self._numbers(attribute, tokens)
        if attribute.kind != "levels":
            return self.each(attribute, tokens, str, pl.String())
        known = set(attribute.levels)

        def level(text: str) -> str:
            if text not in known:
                raise ValueError(f"is not a declared value; {suggest(text, attribute.levels)}")
            return text

        return self.each(attribute, tokens, level, pl.Enum(attribute.levels))

    def each(
        self,
        attribute: Attribute,
        tokens: pl.Series,
        parse: Callable[[str], object],
        dtype: pl.DataType,
    ) -> pl.Series:
        """Parse each distinct token once. `parse` says what is wrong with a ValueError."""
        coded = from_values(tokens)
        assert isinstance(coded, Coded)
        values, faults = [], {}
        for token in coded.labels:
            text = self.unquote(token)
            try:
                values.append(None if text is None else parse(text))
            except ValueError as error:
                faults[token] = f"{shown(text)} in {attribute.name!r} {error}"
        if faults:
            row = tokens.is_in(list(faults)).arg_true()[0]
            raise self.error(row, faults[tokens[row]])
        return pl.Series([*values, None], dtype=dtype).gather(coded.codes)

    def _numbers(self, attribute: Attribute, tokens: pl.Series) -> pl.Series:
        numbers = tokens.cast(pl.Float64, strict=False)
        if not numbers.null_count():
            return numbers
        numbers = tokens.str.strip_chars().cast(pl.Float64, strict=False)
        others = tokens.set(numbers.is_not_null(), None)
        return numbers.fill_null(self.each(attribute, others, _number, pl.Float64()))


def _number(text: str) -> float:
    try:
        return float(text.replace("_", " "))
    except ValueError:
        raise ValueError("is not a number") from None


def split_lines(text: str) -> pl.DataFrame:
    """The lines of a text that are not blank, each with its number."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = pl.DataFrame({"text": text.removesuffix("\x1a").split("\n")})
    stripped = lines.with_row_index("line", offset=1).with_columns(pl.col("text").str.strip_chars())
    return stripped.filter(pl.col("text") != "")


def replace_rows(tokens: pl.Series, rows: pl.Series, others: Sequence[list[str]]) -> pl.Series:
    """The lists of tokens, with others in place of those at some rows."""
    if not others:
        return tokens
    order = pl.int_range(len(tokens), eager=True)
    order.scatter(rows, range(len(tokens), len(tokens) + len(others)))
    return pl.concat([tokens, pl.Series(others, dtype=pl.List(pl.String))]).gather(order)
