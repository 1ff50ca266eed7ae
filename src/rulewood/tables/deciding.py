"""Deciding what a column is, from all of its cells."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Floats
from rulewood.errors import RulewoodError, suggest
from rulewood.notes import note
from rulewood.tables import numerals
from rulewood.tables.columns import Coded, Numbers
from rulewood.tables.frames import Frame
from rulewood.tables.levels import find_levels, given_levels, odd_spellings
from rulewood.tables.options import Declared, option
from rulewood.tables.remarks import NAMED, Strays, remark
from rulewood.tables.schema import Column, Kind
from rulewood.tables.spelling import Speller, Text, are_words
from rulewood.tables.words import TRUTHS, meaning, shown

BOOLEAN_LEVELS = (False, True)
# Up to this many distinct numbers may as well be levels, as in 0, 1, 2, 3+.
FEW_VALUES = 10
# Words among many numbers are strays if they fill at most this share of the cells, or are this few.
STRAY_SHARE = 0.1
STRAY_WORDS = 3
# Among few numbers, only this share is.
SLIP_SHARE = 0.02
# A column that is this much numbers and still becomes a category is worth a note.
NEARLY_NUMBERS = 0.5

_INTEGER = re.compile("0|-?[1-9][0-9]{0,17}")
ANSWERS: dict[object, int] = {0: 0, "no": 0, "n": 0, "f": 0, 1: 1, "yes": 1, "y": 1, "t": 1}


@dataclass(slots=True)
class Typed:
    """A column with its encoded cells, which are spread from its labels only when asked for."""

    column: Column
    source: Numbers | Coded
    lookup: Floats | None = None

    def __len__(self) -> int:
        source = self.source
        return len(source.values if isinstance(source, Numbers) else source.codes)

    @property
    def values(self) -> NDArray[Any]:
        source = self.source
        return source.values if isinstance(source, Numbers) else source.spread(self._lookup(source))

    def write(self, out: Floats) -> None:
        if isinstance(self.source, Numbers):
            out[:] = self.source.values
        elif self.lookup is None and self.source.codes.min(initial=0) >= 0:
            out[:] = self.source.codes
        else:
            self.source.spread(self._lookup(self.source), out)

    def _lookup(self, source: Coded) -> Floats:
        return np.arange(len(source.labels), dtype=float) if self.lookup is None else self.lookup

    @property
    def whole(self) -> bool:
        """Whether the user would call these numbers integers."""
        if isinstance(self.source, Numbers) or self.lookup is None:
            return isinstance(self.source, Numbers) and self.source.whole
        known = self.lookup[~np.isnan(self.lookup)]
        return bool(((known == known.round()) & (abs(known) < numerals.EXACT_WHOLE)).all())


def are_small(values: Floats) -> bool:
    """Whether most of a sample of the numbers other than 0 are at most 1, as shares are."""
    sizes = abs(values[:: 1 + len(values) // 200])
    return bool(np.count_nonzero(sizes > 1) * 2 < np.count_nonzero(sizes > 0))


def declared_types(types: object, frame: Frame) -> dict[int, Declared]:
    """The user's `types`, checked, by column position."""
    if types is None:
        return {}
    if not isinstance(types, Mapping):
        raise RulewoodError(f"types must be a dict from column names to kinds, not {shown(types)}")
    found: dict[int, Declared] = {}
    for name, kind in types.items():
        if isinstance(kind, str):
            if kind not in get_args(Kind):
                raise RulewoodError(f"types: no kind {kind!r}; {suggest(kind, get_args(Kind))}")
        elif not (isinstance(kind, list | tuple) and 0 < len(kind) == len(set(map(str, kind)))):
            raise RulewoodError(f"types: {name!r} needs a kind or a list of distinct levels")
        found[frame.position(name, "types")] = kind
    return found


def decide(name: str, raw: Numbers | Coded, wanted: Declared | None, speller: Speller) -> Typed:
    """Type a column as the user wants it, or else as its cells show."""
    if isinstance(wanted, str) and wanted == "text":  # where words are of no use, as in a target
        wanted = "category"
    if isinstance(raw, Numbers):
        raw = speller.unmarked(raw)
        if wanted in (None, raw.kind, "number"):
            kind = "number" if wanted == "number" else raw.kind
            return Typed(Column(name, kind, BOOLEAN_LEVELS if kind == "boolean" else ()), raw)
        raw = raw.coded()
    text = speller.text(raw)
    if wanted is not None and not isinstance(wanted, str):
        column = Column(name, "ordered", tuple(wanted))
        return Typed(column, raw, given_levels(name, text, wanted, speller))
    typed = _from_text(name, text, cast("Kind | None", wanted), speller)
    if typed.lookup is not None and not typed.column.levels:  # -200,0 is the marker -200 too
        return Typed(
            typed.column, raw, speller.unmarked(Numbers(typed.lookup), typed.column).values
        )
    return typed


def _from_text(name: str, text: Text, wanted: Kind | None, speller: Speller) -> Typed:
    raw = text.coded
    if wanted in ("number", "date", "boolean"):
        return _as_wanted(name, text, wanted, speller)
    if raw.declared:
        return _as_declared(name, text, wanted or raw.declared, speller)
    if wanted is None and (typed := _as_values(name, text, speller)):
        return typed
    levels, lookup = find_levels(name, text, speller, keep_na=wanted is not None)
    if speller.frame.origin.untyped and all(_INTEGER.fullmatch(str(level)) for level in levels):
        levels = tuple(map(int, levels))
    spellings = odd_spellings(text, levels, lookup)
    return Typed(Column(name, wanted or "category", levels, spellings=spellings), raw, lookup)


def booleans(text: Text) -> Floats:
    """Each label's value as a boolean, if it can be taken for one."""
    meanings = map(meaning, text.texts)
    return np.array([ANSWERS.get(value) for value in meanings], dtype=np.float64)


def note_strays(name: str, text: Text, values: Floats, kind: Kind, speller: Speller) -> None:
    """Name the cells that are read as missing because they are not of the column's kind."""
    # A summary of a column may lack some. They are named when its parts are read.
    if text.coded.repeats is None and (strays := text.unread(values)):
        file = speller.frame.origin.name
        words: dict[str, tuple[str, str]] = {}
        for row, at in text.earliest(strays):
            words.setdefault(
                text.texts[at], (file, speller.place(row) if len(words) < NAMED else "")
            )
        remark(file, Strays(name, kind, int(text.counts[strays].sum()), words))


def _as_declared(name: str, text: Text, kind: Kind, speller: Speller) -> Typed:
    labels = text.coded.labels
    if not speller.markers:
        return Typed(Column(name, kind, tuple(labels)), text.coded)
    kept = np.array([meaning(label) not in speller.markers for label in labels], dtype=bool)
    levels = tuple(label for label, keep in zip(labels, kept, strict=True) if keep)
    return Typed(Column(name, kind, levels), text.coded, np.where(kept, kept.cumsum() - 1, np.nan))


def _as_wanted(name: str, text: Text, kind: Kind, speller: Speller) -> Typed:
    if kind == "boolean":
        column, values = Column(name, kind, BOOLEAN_LEVELS), booleans(text)
    else:
        column, values = (speller.numbers if kind == "number" else speller.dates)(name, text)
    if np.isnan(values).all() and (words := text.unread(values)):
        raise speller.misfit(name, kind, text, words)
    note_strays(name, text, values, kind, speller)
    return Typed(column, text.coded, values)


def _as_values(name: str, text: Text, speller: Speller) -> Typed | None:
    """The column as booleans, numbers or dates; None if it is words."""
    known = [text.texts[at] for at in text.known]
    if not known:
        # NA and blanks alone make an empty column, but None or a dash may be a real level.
        is_empty = all(map(speller.is_missing, text.texts))
        return _as_wanted(name, text, "number", speller) if is_empty else None
    if all(word.lower() in TRUTHS for word in known):
        return _as_wanted(name, text, "boolean", speller)
    if text.plain is not None:
        return _as_wanted(name, text, "number", speller)
    if text.plain_dates is not None:
        return _as_wanted(name, text, "date", speller)
    if are_words(known):
        return None
    found = text.numerals_in(text.unit)
    is_numeric = _are_quantities(found, text.unit) and not _are_codes(name, text, found, speller)
    if is_numeric and _outweigh_words(name, text, list(found), speller):
        return _as_wanted(name, text, "number", speller)
    if text.moments.keys() - found.keys() and _outweigh_words(name, text, [*text.moments], speller):
        return _as_wanted(name, text, "date", speller)
    return None


def _are_quantities(found: dict[int, numerals.Numeral], unit: str) -> bool:
    """Whether the numbers are amounts, and not bands (<30) or names (4G)."""
    if all(numeral.is_bound for numeral in found.values()):
        return False
    if not unit or numerals.is_sign(unit) or len(found) > FEW_VALUES:
        return True
    return all(numeral.unit[:1] in ("", " ") for numeral in found.values())


def _are_codes(name: str, text: Text, found: dict[int, numerals.Numeral], speller: Speller) -> bool:
    """Whether some of the numbers are codes, such as 007. A rare one may be a slip."""
    codes = [at for at in found if numerals.is_code(text.texts[at])]
    if not codes or text.counts[codes].sum() > SLIP_SHARE * text.counts[list(found)].sum():
        return bool(codes)
    if not all(text.texts[at].removeprefix("-").isdecimal() for at in found):
        return False
    if len({len(text.texts[at]) for at in found}) > 1:
        _note_category(name, text, codes, speller)
    return True


def _outweigh_words(name: str, text: Text, found: list[int], speller: Speller) -> bool:
    """Whether the labels that are values make the column's other labels strays."""
    words = sorted(set(text.known) - set(found))
    if not (words and found):
        return bool(found)
    rows, strays = text.counts[text.known].sum(), text.counts[words].sum()
    # Many cells in another unit are measurements, where many of one word stand for a gap.
    is_other_unit = any(at in text.numerals for at in words)
    if len(found) > FEW_VALUES:
        if strays <= STRAY_SHARE * rows or (len(words) <= STRAY_WORDS and not is_other_unit):
            return True
    elif strays <= max(1, SLIP_SHARE * rows) and rows > 2 * strays + 1:
        return True
    is_nearly = len(found) > 1 and rows - strays >= NEARLY_NUMBERS * rows
    if is_nearly or len(words) <= STRAY_WORDS < len(found):
        _note_category(name, text, words, speller)
    return False


def _note_category(name: str, text: Text, labels: list[int], speller: Speller) -> None:
    note(
        f"{speller.where(name)} is read as a category because of {speller.cells(text, labels, 3)}; "
        f"{option('types')} or {option('na_values')} can change that"
    )
