r"""Texts as bags of words.

After NFKC and case folding, a word is a run of two or more letters, digits, marks or underscores.
In scripts that have no spaces, each character is a word, and so is each pair of neighbours.
On ASCII these are the words of scikit-learn's `CountVectorizer`, whose pattern is `\b\w\w+\b`.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulewood.errors import RulewoodError
from rulewood.tables.columns import Coded, Numbers
from rulewood.tables.options import option
from rulewood.tables.schema import MAX_WORDS, Column, Label
from rulewood.tables.spelling import Speller
from rulewood.tables.table import Bag
from rulewood.tables.words import MISSING
from rulewood.threads import Crew

# Texts are split in batches of about this many bytes, which bounds the memory for their words.
BATCH = 500_000

_SCRIPTS = "Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"
_UNSPACED = "[ー" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "]"
_CHARACTER = rf"[{_UNSPACED}&&\p{{L}}]\p{{M}}*"
_WORD = rf"[\w--[{_UNSPACED}--\d]]{{2,}}|{_CHARACTER}"


class _Found(NamedTuple):
    """The words of a batch of texts: how many each text has, and their codes in a row."""

    lengths: NDArray[Any]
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


def mean_words(labels: Sequence[Label]) -> float:
    """About how many words a reader would count in each. Two unspaced characters make one."""
    texts = _series(labels).str.replace_all(_CHARACTER * 2, " x ")
    return float(texts.str.count_matches(r"\S+").sum()) / len(labels)


def learn_words(name: str, raw: Numbers | Coded, speller: Speller) -> tuple[Column, Bag]:
    """A text column with its sorted vocabulary, and its rows' words."""
    coded = raw.coded() if isinstance(raw, Numbers) else raw.compact() if raw.declared else raw
    texts = _texts(coded, speller)
    categories = pl.Categories.random()
    keeper = pl.Series(dtype=pl.Categorical(categories))  # they last only while a series has them
    found = _find(texts, keeper.dtype)
    words = categories.to_series()
    if len(words) > MAX_WORDS:
        raise RulewoodError(
            f"{speller.where(name)} has {len(words):,} distinct words, more than the limit of "
            f"{MAX_WORDS:,}; leave it out with {option('ignore')}"
        )
    order = words.arg_sort().to_numpy()
    places = np.empty(len(words), np.int32)
    places[order] = np.arange(len(words))
    column = Column(name, "text", tuple(words.gather(order).to_list()))
    return column, _bag([_Found(it.lengths, places[it.codes]) for it in found], texts, coded)


def known_words(column: Column, raw: Numbers | Coded, speller: Speller) -> Bag:
    """The rows' words that are in the column's vocabulary."""
    coded = raw.coded() if isinstance(raw, Numbers) else raw
    texts = _texts(coded, speller)
    return _bag(_find(texts, _vocabulary(column.levels)), texts, coded)


@lru_cache(maxsize=8)
def _vocabulary(words: tuple[Label, ...]) -> pl.Enum:
    """Remembered, since a service predicts one text after another."""
    return pl.Enum(_series(words))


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


def _find(texts: pl.Series, kind: pl.DataType) -> list[_Found]:
    """The code of each word in the texts; -1 if `kind` has none for it."""

    def find(batch: pl.Series) -> _Found:
        words = split(batch)
        codes = words.explode(empty_as_null=False).cast(kind, strict=False).to_physical()
        return _Found(words.list.len().to_numpy(), codes.cast(pl.Int32).fill_null(-1).to_numpy())

    texts = texts.fill_null("")
    batches = texts.str.len_bytes().to_numpy().cumsum(dtype=np.int64) // BATCH
    edges = [0, *(np.flatnonzero(np.diff(batches)) + 1).tolist(), len(texts)]
    with Crew(None if len(edges) > 2 else 1) as crew:
        return crew.map(find, [texts[start:end] for start, end in pairwise(edges)])


def _bag(found: list[_Found], texts: pl.Series, coded: Coded) -> Bag:
    with Crew(None if len(found) > 1 else 1) as crew:
        parts = crew.map(_count, found)
    lengths, words, counts = (np.concatenate(part) for part in zip(*parts, strict=True))
    starts = np.concatenate(([0], lengths.cumsum()))
    known = texts.is_not_null().to_numpy().copy()
    if np.array_equal(coded.codes, np.arange(len(texts) - 1)):
        return Bag(starts[:-1], words, counts, known[:-1])
    return Bag(starts, words, counts, known).take(coded.codes.astype(np.int64) % len(texts))


def _count(found: _Found) -> tuple[NDArray[Any], ...]:
    """How many distinct words each text has; then those words, in order, and their counts."""
    rows = np.repeat(np.arange(len(found.lengths)) << 32, found.lengths)
    pairs, counts = np.unique((rows + found.codes)[found.codes >= 0], return_counts=True)
    lengths = np.bincount(pairs >> 32, minlength=len(found.lengths))
    return lengths, pairs.astype(np.int32), counts.astype(np.float64)
