"""The leaves and rules behind predictions, with the rows' values beside their conditions."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints, tally
from rulewood.assessment.explanation.facts import (
    PARTS,
    Grounds,
    Rows,
    bare,
    frame_of,
    leading,
    spelled,
)
from rulewood.assessment.narrowing import narrowed
from rulewood.models.conditions import Condition
from rulewood.models.matching import all_hold, holds
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import label_text, percent_text, rounded_text
from rulewood.notes import counted
from rulewood.tables.table import spans

NEAR_MISSES = 3  # rules that are shown for a row that meets none
UNSHOWN_SHARE = 1e-9


def tree_grounds(tree: Tree, rows: Rows, decisions: Ints, top: int) -> list[Grounds]:
    """A blended row has the leaves that add most to its prediction."""
    found = [(*np.zeros((2, 0), np.int64), *np.zeros((2, 0)))]
    for places, leaves, shares in tree.spread(rows.cells, np.arange(len(rows))):
        adds = shares * tree.outputs[leaves, decisions[places]] if tree.classes else shares
        kept = leading(places, adds, top) if tree.blends else slice(None)
        found.append((places[kept], leaves[kept], shares[kept], adds[kept]))
    places, leaves, shares, adds = map(np.concatenate, zip(*found, strict=True))
    kept = leading(places, adds, top)
    places, leaves, shares = places[kept], leaves[kept], shares[kept]
    numbers = tree.leaf_places[leaves] + 1
    reach = spelled(_percentages(shares), lambda it: f"{percent_text(it)} to " * (it < 1))
    titles = reach + spelled(numbers, "leaf {}".format)
    parts = frame_of(PARTS, row=places, part=titles, rule=numbers, share=shares)
    rest = 1 - tally(places, shares, len(rows))
    more = np.flatnonzero(rest > UNSHOWN_SHARE)
    titles = spelled(_percentages(rest[more]), lambda it: f"{percent_text(it)} to other leaves")
    others = frame_of(PARTS, row=more, part=titles, share=rest[more])
    return [Grounds(parts, _all_facts(rows, *_paths(tree, leaves), leaves, places)), bare(others)]


def _percentages(shares: Floats) -> Floats:
    """Few distinct values, none of which is taken for all or nothing."""
    return np.where(shares < 1, shares.round(4).clip(1e-4, 1 - 1e-4), 1.0)


def _paths(tree: Tree, leaves: Ints) -> tuple[list[Condition], list[Sequence[int]]]:
    """For the paths to these leaves alone: conditions, and for each node which are its own."""
    is_reached = np.zeros(len(tree.nodes), bool)
    while len(leaves := np.unique(leaves[~is_reached[leaves]])):
        is_reached[leaves], leaves = True, tree.parents[leaves]
    is_wanted = is_reached.tolist()
    conditions, _, members = narrowed(it for it in tree.walk() if is_wanted[it.node])
    return conditions, [members.get(node, ()) for node in range(len(is_wanted))]


def _all_facts(
    rows: Rows, conditions: list[Condition], lists: list[Sequence[int]], which: Ints, places: Ints
) -> pl.DataFrame:
    """For each part, every condition of one of the lists."""
    lengths = np.array(list(map(len, lists)), np.int64)
    members = np.array([it for own in lists for it in own], np.int64)
    at = np.arange(len(which)).repeat(lengths[which])
    chosen = members[spans((lengths.cumsum() - lengths)[which], lengths[which])]
    return rows.facts(conditions, chosen, at, places[at])


def rule_grounds(model: RuleSet, rows: Rows, hits: Ints, top: int) -> list[Grounds]:
    everyone = np.arange(len(rows))
    if model.combining == "most_tests":
        return _most_tests(model, rows, hits)
    unmet = np.flatnonzero(hits == model.size - 1)
    misses = _near_misses(model, rows, unmet, min(top, NEAR_MISSES))
    if model.combining == "first":
        return [_holding(model, rows, everyone, hits), misses]
    voters = [
        np.flatnonzero(all_hold(it.conditions, model.schema, rows.cells)) for it in model.rules[:-1]
    ]
    places = np.concatenate([*voters, unmet])
    rules = np.arange(model.size).repeat([*map(len, voters), len(unmet)])
    strengths = model.outputs[rules, model.decisions[rules]]
    kept = leading(places, strengths + (rules == hits[places]), top)
    rest = np.bincount(places, minlength=len(rows)) - top
    titles = spelled(rest[rest > 0], lambda count: f"and {counted(count, 'weaker vote')}")
    others = frame_of(PARTS, row=everyone[rest > 0], part=titles)
    return [_holding(model, rows, places[kept], rules[kept]), bare(others), misses]


def _holding(model: RuleSet, rows: Rows, places: Ints, rules: Ints) -> Grounds:
    def title(at: int) -> str:
        if at == model.size - 1 and at:
            return f"rule {at + 1}, as no other holds"
        if model.combining == "vote":
            return f"rule {at + 1} votes for {_outcome(model, at)}"
        return f"rule {at + 1}" + ", the first that holds" * (at > 0)

    conditions, lists = _listed(model)
    parts = frame_of(PARTS, row=places, part=spelled(rules, title), rule=rules + 1, share=1.0)
    return Grounds(parts, _all_facts(rows, conditions, lists, rules, places))


def _listed(model: RuleSet) -> tuple[list[Condition], list[Sequence[int]]]:
    ends = np.cumsum([len(rule.conditions) for rule in model.rules]).tolist()
    conditions = [condition for rule in model.rules for condition in rule.conditions]
    return conditions, list(map(range, [0, *ends], ends))


def _outcome(model: RuleSet, at: int) -> str:
    if model.classes:
        return label_text(model.classes[model.decisions[at]])
    return "its formula" if model.features else rounded_text(model.outputs[at, 0])


def _near_misses(model: RuleSet, rows: Rows, places: Ints, count: int) -> Grounds:
    """The rules for another outcome than the default's, of which these rows fail fewest tests."""
    cells = rows.cells._replace(values=rows.cells.values.take(places, axis=1))
    none = np.iinfo(np.int64).max
    fewest = [np.full(len(places), none) for _ in range(count)]
    for at, rule in enumerate(model.rules[:-1]):
        if not model.classes or rule.decision != model.decisions[-1]:
            failures = np.full(len(places), len(rule.conditions), np.int32)
            for condition in rule.conditions:
                failures -= holds(condition, model.schema, cells)
            keys = failures * np.int64(model.size) + at
            for place, best in enumerate(fewest):
                fewest[place], keys = np.minimum(best, keys), np.maximum(best, keys)
    keys = np.column_stack(fewest).ravel()
    places, rules = places.repeat(count)[keys < none], keys[keys < none] % model.size
    titles = spelled(rules, lambda at: f"rule {at + 1}, for {_outcome(model, at)}, would need")
    parts = frame_of(PARTS, row=places, part=titles, rule=rules + 1, share=0.0)
    return Grounds(parts, _failed(model, rows, places, rules))


def _failed(model: RuleSet, rows: Rows, places: Ints, rules: Ints) -> pl.DataFrame:
    """For each part, the conditions of its rule that its row does not meet."""
    conditions, lists = _listed(model)
    found, order = [np.zeros((2, 0), np.int64)], np.argsort(rules, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(rules[order])) + 1) if len(rules) else ():
        cells = rows.cells._replace(values=rows.cells.values.take(places[own], axis=1))
        for number in lists[rules[own[0]]]:
            at = own[~holds(conditions[number], model.schema, cells)]
            found.append(np.array([np.full(len(at), number), at]))
    which, at = np.concatenate(found, axis=1)
    return rows.facts(conditions, which, at, places[at], hold=False)


def _most_tests(model: RuleSet, rows: Rows, hits: Ints) -> list[Grounds]:
    """The rule that wins and the next, each with the tests that it fails."""
    met, places = model.tests_met(rows.cells), np.arange(len(rows))
    others = np.where(np.arange(model.size) == hits[:, None], -1, met).argmax(axis=1)

    def title(key: int) -> str:
        count, at = divmod(key, model.size)
        tests = len(model.rules[at].conditions)
        start = f"rule {at + 1}, for {_outcome(model, at)}, meets {count:,} of "
        return start + counted(tests, "test") + ", but not" * (count < tests)

    found = []
    for share, rules in zip((1.0, 0.0), (hits, others)[: model.size], strict=False):
        titles = spelled(met[places, rules] * model.size + rules, title)
        parts = frame_of(PARTS, row=places, part=titles, rule=rules + 1, share=share)
        found.append(Grounds(parts, _failed(model, rows, places, rules)))
    return found
