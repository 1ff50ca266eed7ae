"""A class as a logical formula in disjunctive normal form.

The reduction follows Espresso (Brayton and others, 1984), in one pass: expand each region as far
as the other classes allow, discard the terms that others cover, and narrow the rest to their needs.
"""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewood.arrays import Flags, Floats, Ints
from rulewood.errors import RulewoodError
from rulewood.models.base import Model, class_at, require_model
from rulewood.models.conditions import Condition, IsMissing, Linear
from rulewood.models.regions import MISSING, NUMBERS, Extent, Piece, Region, Space, Subject, joined
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.tree_rules import pieces_of
from rulewood.models.wording import condition_text, label_text, name_text
from rulewood.notes import note
from rulewood.tables.schema import LAST_COLUMN, Label
from rulewood.threads import checkpoint

# Reduction compares each of the class's conditions with every region. This many take seconds.
MAX_COMPARISONS = 500_000_000
# A list can fall into exponentially many regions. No more cuts than this are tried.
MAX_CUTS = 200_000
OR_MISSING = "†"


@dataclass(frozen=True, repr=False)
class Formula:
    """A model predicts `label` exactly if all of the conditions of some term hold."""

    target: str
    label: Label
    terms: tuple[tuple[Condition, ...], ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with each condition as text."""
        terms = [[condition_text(it, _takes_gaps(it), True) for it in term] for term in self.terms]
        return {"target": self.target, "label": self.label, "terms": terms}

    def __repr__(self) -> str:
        title = label_text(self.label)
        title = title if self.target == LAST_COLUMN else f"{name_text(self.target)} = {title}"
        if not self.terms or not all(self.terms):
            return f"{title} {'always' if self.terms else 'never'}"
        terms = "\nor ".join(" and ".join(map(_marked, term)) for term in self.terms)
        is_marked = any(_takes_gaps(condition) for term in self.terms for condition in term)
        key = f"\n\n{OR_MISSING} also holds for a missing or unseen value." if is_marked else ""
        return f"{title} if and only if\n\n   {terms}{key}"


def _takes_gaps(condition: Condition) -> bool:
    """Whether it takes missing values beside others."""
    is_empty = isinstance(condition, Linear) and condition.low == math.inf
    return bool(condition.missing) and not (is_empty or isinstance(condition, IsMissing))


def _marked(condition: Condition) -> str:
    return condition_text(condition, in_rule=True) + OR_MISSING * _takes_gaps(condition)


def formula(model: Model, label: Label) -> Formula:
    """The rows for which a tree or a first-match list predicts a class, as a reduced formula.

    >>> import rulewood as rw
    >>> table = {"a": [0, 0, 5, 5], "b": [0, 5, 0, 5], "y": ["no", "yes", "yes", "yes"]}
    >>> rw.formula(rw.learn(table, method="id3"), "yes")
    y = yes if and only if
    <BLANKLINE>
       b > 2.5
    or a > 2.5
    """
    require_model(model)
    if not model.classes:
        raise RulewoodError("a formula describes a class, but this model predicts a number")
    space, own = Space(model.schema), class_at(model.schema, label, "a formula needs a class")
    inside, outside = _sides(model, space, own)
    if outside is None or not _is_affordable(inside, outside):
        note("the model is too large to reduce its formula in full; it is exact all the same")
    elif inside:
        inside = _joined(space, _reduced(space, inside, outside))
    terms = tuple(map(space.conditions, inside))
    return Formula(model.schema.target.name, model.classes[own], terms)


def _sides(model: Model, space: Space, own: int) -> tuple[list[Region], list[Region] | None]:
    """The regions of a class and, unless they are too many, those of all others."""
    if isinstance(model, Tree):
        pieces = pieces_of(model)[0]
        inside = [piece.region for piece in pieces if piece.outcome == own]
        return inside, [piece.region for piece in pieces if piece.outcome != own]
    if not isinstance(model, RuleSet) or model.combining != "first":
        raise RulewoodError(
            "a formula needs a tree, or rules of which the first that holds decides"
        )
    if (found := _decided(model, space, {own})) is None:
        raise RulewoodError(
            f"the rules before those for {label_text(model.classes[own])} cut its rows into too "
            "many parts for a formula; the list says it more briefly"
        )
    return found, _decided(model, space, set(range(len(model.classes))) - {own})


def _decided(model: RuleSet, space: Space, classes: Container[int]) -> list[Region] | None:
    """The rules for these classes, each without the earlier rules for others."""
    regions: list[Region] = []
    holes: list[Region] = []
    cuts = 0
    for rule in model.rules:
        if (region := space.narrowed({}, rule.conditions)) is None:
            continue
        if rule.decision not in classes:
            holes.append(region)
            continue
        parts = [region]
        for hole in holes:
            if (cuts := cuts + len(parts)) > MAX_CUTS:
                return None
            parts = [left for part in parts for left in space.without(part, hole)]
        regions += parts
    return _joined(space, regions)


def _joined(space: Space, regions: list[Region]) -> list[Region]:
    pieces = (Piece(region, 0, [at]) for at, region in enumerate(regions))
    return [piece.region for piece in joined(space, pieces)]


def _is_affordable(inside: list[Region], outside: list[Region]) -> bool:
    return sum(map(len, inside)) * (len(inside) + len(outside)) <= MAX_COMPARISONS


class _Extents(NamedTuple):
    """The extents of one subject in those regions that restrict it."""

    places: Ints
    bits: NDArray[Any]  # Python's own integers, for a column with many levels
    low: Floats
    high: Floats

    def apart(self, extent: Extent) -> Flags:
        beside = (self.high <= extent.low) | (self.low >= extent.high)
        shared = self.bits & extent.bits
        return np.asarray((shared == 0) | (beside & (shared == NUMBERS)))

    def within(self, extent: Extent) -> Flags:
        bounded = (self.low >= extent.low) & (self.high <= extent.high) | (self.bits == MISSING)
        return np.asarray(bounded & (self.bits & ~extent.bits == 0))


def _by_subject(space: Space, regions: Sequence[Region]) -> dict[Subject, _Extents]:
    found: dict[Subject, list[tuple[int, int, float, float]]] = {}
    for place, region in enumerate(regions):
        for subject, extent in region.items():
            found.setdefault(subject, []).append((place, *extent))
    tables = {}
    for subject, entries in found.items():
        places, bits, low, high = zip(*entries, strict=True)
        kind = np.int64 if space.whole(subject).bits.bit_length() < 64 else object
        tables[subject] = _Extents(np.array(places), np.array(bits, kind), *np.array([low, high]))
    return tables


def _reduced(space: Space, inside: list[Region], outside: list[Region]) -> list[Region]:
    own, others = _by_subject(space, inside), _by_subject(space, outside)
    covers = np.zeros(len(inside), np.int64)  # how many terms hold each region whole
    terms: dict[int, tuple[Region, Ints]] = {}
    for seed in sorted(range(len(inside)), key=lambda at: len(inside[at])):
        if not covers[seed]:
            checkpoint()
            term = _expanded(space, inside[seed], others, len(outside))
            met = np.zeros(len(inside), np.int64)
            for subject, extent in term.items():
                met[own[subject].places] += own[subject].within(extent)
            terms[seed] = term, np.flatnonzero(met == len(term))
            covers[terms[seed][1]] += 1
    for seed, (_, held) in reversed(list(terms.items())):
        if (covers[held] > 1).all():
            covers[held] -= 1
            del terms[seed]
    reduced = {}
    for seed, (term, held) in reversed(terms.items()):
        needing = [inside[at] for at in (seed, *held[covers[held] == 1])]
        reduced[seed] = _narrowed(term, needing)
        covers[held] -= 1  # Those that an earlier term holds are left to it.
    return [reduced[seed] for seed in sorted(reduced)]


def _expanded(space: Space, region: Region, others: dict[Subject, _Extents], count: int) -> Region:
    """Drop conditions, and then widen the rest, while each other region stays apart by one."""
    term = {subject: extent for subject, extent in region.items() if subject in others}
    apart = {subject: others[subject].apart(extent) for subject, extent in term.items()}
    walls = np.zeros(count, np.int64)
    for subject in term:
        walls[others[subject].places] += apart[subject]
    for subject in list(term):
        kept_out = others[subject].places[apart[subject]]
        if (walls[kept_out] > 1).all():
            walls[kept_out] -= 1
            del term[subject]
    for subject, extent in term.items():
        places, bits, low, high = others[subject]
        alone = apart[subject] & (walls[places] == 1)
        barred = int(np.bitwise_or.reduce(bits[alone])) & ~extent.bits
        term[subject] = Extent(
            space.whole(subject).bits & ~barred,
            float(high.max(where=alone & (high <= extent.low), initial=-math.inf)),
            float(low.min(where=alone & (low >= extent.high), initial=math.inf)),
        )
        walls[places] -= apart[subject] & ~others[subject].apart(term[subject])
    return term


def _narrowed(term: Region, needing: list[Region]) -> Region:
    """A term with only the levels and gaps that these regions have: a longer list is no gain."""
    narrowed = {}
    for subject, extent in term.items():
        bits = 0
        for region in needing:
            bits |= region[subject].bits
        narrowed[subject] = extent.both(Extent(bits))
    return narrowed
