"""How a plan reads its columns: what `tables` does with a cell, as tables of text."""

import math
import re
from collections.abc import Sequence
from typing import TypeGuard

from rulewood.exporters.plan.forms import Input
from rulewood.tables.deciding import ANSWERS
from rulewood.tables.numerals import EXACT_WHOLE, MINUSES, NIL
from rulewood.tables.schema import Column, Label
from rulewood.tables.spelling import marked_values
from rulewood.tables.words import MISSING, MISSING_NUMBER, Finder, fold, meaning

CURRENCIES = "$€£¥"


def input_of(column: Column, na_values: Sequence[str]) -> Input:
    markers = tuple(sorted(MISSING.union(map(fold, na_values))))
    marked = tuple(marked_values(na_values, column))
    # Among numbers and dates, any text without a digit is missing anyway.
    digits = tuple(it for it in markers if it not in MISSING and re.search(r"\d", it))
    if column.kind == "number":
        return _number(column, digits, marked)
    if column.kind == "date":
        return Input(column.name, "date", markers=digits, marked=marked)
    if column.kind == "text":
        return Input(column.name, "text", markers=markers)
    named = column.levels[: -1 if column.open else None]
    if column.open and not any(isinstance(level, str) for level in named):
        markers = tuple(sorted(MISSING_NUMBER.union(markers)))
    exact, words, numbers = _lookups(column, named)
    return Input(
        column.name, "level", column.levels, exact, words, numbers, column.open, markers, marked
    )


def _number(column: Column, markers: tuple[str, ...], marked: tuple[float, ...]) -> Input:
    pieces = {*column.spellings, column.unit} - {"", NIL}
    if pieces or column.decimal == ",":
        pieces |= {",", " ", "."} - {column.decimal}
    # The longest first, since one may hold another.
    ordered = sorted(pieces - {column.decimal}, key=lambda piece: (-len(piece), piece))
    replaced = [(piece, "-" * (piece in MINUSES)) for piece in ordered]
    return Input(
        column.name,
        "number",
        markers=markers,
        marked=marked,
        replaced=(*replaced, *[(",", ".")] * (column.decimal == ",")),
        signs="" if column.unit else CURRENCIES + "%" * (not column.small),
        bounds=not pieces.isdisjoint("<>"),
        nil=NIL in column.spellings,
    )


def _lookups(
    column: Column, named: Sequence[Label]
) -> tuple[dict[str, int], dict[str, int], dict[float, int]]:
    finder = Finder(named)
    exact: dict[str, int] = {}
    words: dict[str, int] = {}
    numbers: dict[float, int] = {}
    are_answers = all(isinstance(meaning(level), str | bool) for level in named)
    for key, code in (ANSWERS if column.kind == "boolean" else finder.loose).items():
        if isinstance(key, str):
            words |= {} if code is None else {key: code}
            if code is not None and re.fullmatch(r"\d{4}-\d\d-\d\d", key):  # held as a timestamp
                words.setdefault(f"{key} 00:00:00", code)
        elif code is not None and key in (math.inf, -math.inf):
            words |= dict.fromkeys((str(key), f"{key}inity"), code)
        elif code is not None and _is_double(key):
            if key in (0, 1):  # A database may hold these as booleans.
                words[str(bool(key)).lower()] = code
            if are_answers:
                words |= dict.fromkeys((str(int(key)), str(float(key))), code)
            else:
                numbers[float(key)] = code
    # Databases differ in how they fold the case of letters outside ASCII.
    for spelling in (*named, *column.spellings):
        text, key = str(spelling), meaning(spelling)
        is_found = text.isascii() and text.strip(" ").lower() in words
        code = None if is_found else finder.find(spelling)
        if code is not None and not (_is_double(key) and numbers.get(key) == code):
            exact[text] = code
    return exact, words, numbers


def _is_double(key: object) -> TypeGuard[float]:
    """Whether a level can be compared as a double. A long whole number must be compared as text."""
    return isinstance(key, float) or (isinstance(key, int) and abs(key) < EXACT_WHOLE)
