r"""Texts as bags of words.

After NFKC and case folding, a word is a run of two or more letters, digits, marks or underscores.
In scripts that have no spaces, each character is a word, and so is each pair of neighbours.
On ASCII these are the words of scikit-learn's `CountVectorizer`, whose pattern is `\b\w\w+\b`.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.arrays import Ints
from rulewood.errors import RulewoodError
from rulewood.tables.columns import Coded, Numbers
from rulewood.tables.options import option
from rulewood.tables.schema import MAX_WORDS, Column, Label
from rulewood.tables.spelling import Speller
from rulewood.tables.table import Bag, spans
from rulewood.tables.words import MISSING
from rulewood.threads import Crew, Item, Result

# Texts are split in batches of about this many bytes, which bounds the memory for their words.
BATCH = 500_000

_SCRIPTS = "Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"
_UNSPACED = "[ー" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "]"


class Characters(NamedTuple):
    """The classes of characters that words are made of, for a regular expression."""

    spaced: str
    unspaced: str
    marks: str


_CLASSES = Characters(rf"[\w--[{_UNSPACED}--\d]]", rf"[{_UNSPACED}&&\p{{L}}]", r"\p{M}")
_CHARACTER = f"{_CLASSES.unspaced}{_CLASSES.marks}*"
_WORD = f"{_CLASSES.spaced}{{2,}}|{_CHARACTER}"


class _Parts(NamedTuple):
    """Some texts, cut up: how many parts each has, and the codes of all the parts in a row."""

    lengths: Ints
    codes: NDArray[Any]


def split(texts: pl.Series) -> pl.Series:
    """Each text's words.

    >>> split(pl.Series(["A Straße, 20 km", "東京都"])).to_list()
    [['strasse', '20', 'km'], ['東', '京', '都', '東京', '京都']]
    """
    others = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if not len(others):
        return texts.str.to_lowercase().str.extract_all(r"[a-z0-9_]{2,}")
    # Upper case on the way down folds ß into ss. Turkish İ would leave its dot behind.
    folded = texts.gather(others).str.normalize("NFKC").str.to_uppercase().str.to_lowercase()
    folded = folded.str.replace_all("i\u0307", "i", literal=True)
    texts = texts.str.to_lowercase().scatter(others, folded)
    words = texts.str.extract_all(_WORD)
    if not folded.str.contains(_CHARACTER).any():
        return words
    # Matches cannot overlap, so abc is first written as: a ab bc c.
    pairs = texts.str.replace_all(_CHARACTER, "$0 $0").str.extract_all(_CHARACTER * 2)
    return words.list.concat(pairs)


def character_classes() -> Characters:
    """Each class as plain ranges, to stand between brackets where Unicode's scripts are unknown."""
    codes = np.r_[:0xD800, 0xE000:0x110000].astype("<u4")
    everything = pl.Series([codes.tobytes().decode("utf-32-le")])
    found = (everything.str.extract_all(f"{it}+")[0].to_list() for it in _CLASSES)
    return Characters(*("".join(f"{run[0]}-{run[-1]}" for run in runs) for runs in found))


def mean_words(labels: Sequence[Label]) -> float:
    """About how many words a reader would count in each. Two unspaced characters make one."""
    texts = _series(labels).str.replace_all(_CHARACTER * 2, " x ")
    return float(texts.str.count_matches(r"\S+").sum()) / len(labels)


def learn_words(name: str, raw: Numbers | Coded, speller: Speller) -> tuple[Column, Bag]:
    """A text column with its sorted vocabulary, and its rows' words."""
    read = _Reading(raw, speller)
    if len(read.words) > MAX_WORDS:
        raise RulewoodError(
            f"{speller.where(name)} has {len(read.words):,} distinct words, more than the limit of "
            f"{MAX_WORDS:,}; leave it out with {option('ignore')}"
        )
    order = read.words.arg_sort().to_numpy()
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return Column(name, "text", tuple(read.words.gather(order).to_list())), read.bag(places)


def known_words(column: Column, raw: Numbers | Coded, speller: Speller) -> Bag:
    """The rows' words that are in the column's vocabulary."""
    read, known = _Reading(raw, speller), column.finder.exact
    return read.bag(np.array([known.get(word, -1) for word in read.words.to_list()], np.int64))


class _Reading:
    """A column's words. Texts are cut at spaces, and only the distinct pieces are searched."""

    def __init__(self, raw: Numbers | Coded, speller: Speller) -> None:
        coded = raw.coded() if isinstance(raw, Numbers) else raw.compact() if raw.declared else raw
        texts = _texts(coded, speller)
        self._rows = coded.codes.astype(np.int64) % len(texts)
        self._known = texts.is_not_null().to_numpy().copy()
        pieces, self._texts = _cut(texts.fill_null(""), lambda batch: batch.str.split(" "))
        self.words, found = _cut(pieces, split)
        self._pieces = _Parts(*map(np.concatenate, zip(*found, strict=True)))

    def bag(self, places: Ints) -> Bag:
        """The rows' bag, given the place of each of `words` in the vocabulary, or -1."""
        sizes, words = self._pieces.lengths, places[self._pieces.codes]
        firsts = sizes.cumsum() - sizes

        def count(texts: _Parts) -> tuple[NDArray[Any], ...]:
            lengths, height = sizes[texts.codes], len(texts.lengths)
            found = words[spans(firsts[texts.codes], lengths)]
            rows = (np.arange(height) << 32).repeat(texts.lengths).repeat(lengths)
            pairs, counts = np.unique((rows + found)[found >= 0], return_counts=True)
            return np.bincount(pairs >> 32, minlength=height), pairs.astype(np.int32), counts * 1.0

        lengths, *counted = map(np.concatenate, zip(*_each(count, self._texts), strict=True))
        starts = np.concatenate(([0], lengths.cumsum()))
        if np.array_equal(self._rows, np.arange(len(lengths) - 1)):
            return Bag(starts[:-1], counted[0], counted[1], self._known[:-1])
        return Bag(starts, counted[0], counted[1], self._known).take(self._rows)


def _series(labels: Sequence[Label]) -> pl.Series:
    try:
        return pl.Series(labels, dtype=pl.String)
    except (TypeError, UnicodeError):  # numbers among the texts, or half of a surrogate pair
        return pl.Series([str(it).encode(errors="replace").decode() for it in labels])


def _texts(coded: Coded, speller: Speller) -> pl.Series:
    """The distinct texts, null for a marker of a missing one. The last is null, for the code -1."""
    texts = _series(coded.labels).extend_constant(None, 1).rechunk()
    longest = max(map(len, (*MISSING, *speller.na_values)))
    short = (texts.str.strip_chars().str.len_chars() <= longest).arg_true()
    return texts.scatter([at for at in short if speller.is_missing(coded.labels[at])], None)


def _cut(texts: pl.Series, cut: Callable[[pl.Series], pl.Series]) -> tuple[pl.Series, list[_Parts]]:
    """The distinct parts of the texts, in any order, and each batch's parts as codes for those."""
    categories = pl.Categories.random()
    keeper = pl.Series(dtype=pl.Categorical(categories))  # they last only while a series has them

    def code(batch: pl.Series) -> _Parts:
        parts = cut(batch)
        codes = parts.explode(empty_as_null=False).cast(keeper.dtype).to_physical()
        return _Parts(parts.list.len().to_numpy().astype(np.int64), codes.to_numpy())

    batches = texts.str.len_bytes().to_numpy().cumsum(dtype=np.int64) // BATCH
    edges = [0, *(np.flatnonzero(np.diff(batches)) + 1).tolist(), len(texts)]
    found = _each(code, [texts[start:end] for start, end in pairwise(edges)])
    return categories.to_series(), found


def _each(work: Callable[[Item], Result], batches: list[Item]) -> list[Result]:
    with Crew(None if len(batches) > 1 else 1) as crew:
        return crew.map(work, batches)
