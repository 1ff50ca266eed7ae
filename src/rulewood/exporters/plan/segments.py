"""The plans of trees and rules, in which each row has a numbered leaf or rule."""

import heapq
from collections.abc import Sequence

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.exporters.plan.draft import Draft
from rulewood.exporters.plan.forms import (
    Call,
    Case,
    Compare,
    Expression,
    Pick,
    Ref,
    Said,
    Test,
    every,
    first_of,
    largest,
    less,
    pick,
    product,
    provided,
    total,
)
from rulewood.models.base import CLASS_TIE
from rulewood.models.conditions import Condition, Levels, merged
from rulewood.models.formulas import Feature
from rulewood.models.rules import LEAD, RuleSet
from rulewood.models.tree import Tree

SEGMENT = Ref("segment")
DIVIDED = Compare(SEGMENT, "<", 1)
# A blend nests this many levels of a tree, and multiplies out those above. Before version 3.46,
# SQLite's parser has room for little more.
NESTED_BLEND = 8
CHOICES = 12  # among which a flattened tree picks at each level


def tree_steps(draft: Draft, tree: Tree, nesting: int) -> None:
    draft.add("segment", "whole", _leaf(draft, tree, nesting))
    outputs, decisions = tree.outputs[tree.leaves], tree.decisions[tree.leaves]
    if not tree.blends:
        _lookups(draft, outputs, decisions, tree.features)
        return
    results = [f"p{at}" for at in range(len(tree.classes))] or ["prediction"]
    chances = [
        draft.add(name, "real", provided(DIVIDED, blend, _figures(column)))
        for name, column, blend in zip(results, outputs.T, _blends(draft, tree), strict=True)
    ]
    if tree.classes:
        said = _lookup([Said(at) for at in decisions.tolist()])
        blended = draft.decision(chances, tree.tuning)
        draft.add("prediction", "class", provided(DIVIDED, blended, said))


def rule_steps(draft: Draft, rules: RuleSet) -> None:
    if rules.combining == "first":
        draft.add("segment", "whole", first_rule(draft, rules, range(rules.size - 1)))
        _lookups(draft, rules.outputs, rules.decisions, rules.features)
        return
    chances = _vote(draft, rules) if rules.combining == "vote" else _most_tests(draft, rules)
    for at, chance in enumerate(chances):
        draft.add(f"p{at}", "real", chance)
    draft.add("prediction", "class", _lookup([Said(at) for at in rules.decisions.tolist()]))


def first_rule(draft: Draft, rules: RuleSet, among: Sequence[int]) -> Expression:
    """The number of the first of these rules that holds, or else of the default."""
    return first_of([(draft.tests(rules.rules[at].conditions), at + 1) for at in among], rules.size)


def _lookup(entries: Sequence[Expression]) -> Expression:
    """A whole table, since a format may list it."""
    is_constant = all(entry == entries[-1] for entry in entries)
    return entries[-1] if is_constant else Pick(SEGMENT, dict(enumerate(entries, 1)), entries[-1])


def _figures(column: Floats) -> Expression:
    """Without its zeros, if most are, as they are among many classes."""
    if 2 * len(places := np.flatnonzero(column)) >= len(column):
        return _lookup(column.tolist())
    return pick(SEGMENT, dict(zip((places + 1).tolist(), column[places].tolist(), strict=True)))


def _lookups(draft: Draft, outputs: Floats, decisions: Ints, features: Sequence[Feature]) -> None:
    if draft.schema.classes:
        for at, column in enumerate(outputs.T):
            draft.add(f"p{at}", "real", _figures(column))
        draft.add("prediction", "class", _lookup([Said(at) for at in decisions.tolist()]))
        return
    factors: list[Expression] = [1.0]
    for at, feature in enumerate(features):
        if feature.levels:
            factor = draft.share(Levels(draft.schema.columns[feature.column], feature.levels))
        else:
            factor = draft.number(feature.column, float(feature.fill))
        factors.append(draft.add(f"term{at}", "real", factor))
    formulas = [total(map(product, formula, factors)) for formula in outputs.tolist()]
    draft.add("prediction", "real", _lookup(formulas))


def _leaf(draft: Draft, tree: Tree, nesting: int) -> Expression:
    if tree.size == 1:
        return 1
    divided = 0 if tree.blends else None
    if tree.depth > nesting:
        return _flattened(draft, tree, nesting, divided)
    below: dict[int, list[tuple[Test, Expression]]] = {}
    above, numbers = tree.parents.tolist(), (tree.leaf_places + 1).tolist()
    for node, _, condition in reversed(list(tree.walk())):
        whens = tuple(reversed(below.pop(node, ())))
        result = Case(whens, divided, disjoint=True) if whens else numbers[node]
        below.setdefault(above[node], []).append((draft.test(condition), result))
    return Case(tuple(reversed(below[0])), divided, disjoint=True)


def _flattened(draft: Draft, tree: Tree, nesting: int, divided: int | None) -> Case:
    """Each choice is among paths, to the largest subtrees or, at the last level, to all leaves."""
    conditions = {node: condition for node, _, condition in tree.walk()}
    starts, sizes = (it.tolist() for it in tree.ranges(tree.is_leaf.astype(np.int64)))
    firsts, counts = (
        np.where(tree.is_leaf, 0, tree.nodes[it]).tolist() for it in ("first", "count")
    )
    # Neighbouring paths share most conditions, so each is translated once, and so printed.
    known: dict[int, tuple[Condition, Test]] = {}

    def test(condition: Condition) -> Test:
        if id(condition) not in known:
            known[id(condition)] = condition, draft.test(condition)
        return known[id(condition)][1]

    def choice(top: int, levels: int) -> Case:
        ends: list[tuple[int, int, list[Condition]]] = [(-sizes[top], top, [])]
        while ends[0][0] and (levels == 1 or len(ends) < CHOICES):
            _, node, path = heapq.heappop(ends)
            for at in range(firsts[node], firsts[node] + counts[node]):
                size = sizes[at] if counts[at] else 0
                heapq.heappush(ends, (-size, at, merged([*path, conditions[at]])))
        whens = (
            (every(map(test, path)), choice(at, levels - 1) if size else starts[at] + 1)
            for size, at, path in sorted(ends, key=lambda end: starts[end[1]])
        )
        return Case(tuple(whens), divided, disjoint=True)

    return choice(0, nesting)


def _blends(draft: Draft, tree: Tree) -> list[Expression]:
    """For each output, the leaves' outputs, each times the share of the row that reaches it."""
    above, heights = tree.parents.tolist(), [0] * len(tree.nodes)
    for node in range(len(heights) - 1, 0, -1):
        heights[above[node]] = max(heights[above[node]], heights[node] + 1)
    # For each node, its share of what reaches the node that its term is added to, and that node.
    steps: list[tuple[int, Expression, int]] = []
    paths: list[list[Condition]] = [[]]
    for node, depth, condition in tree.walk():
        if above[node] and heights[above[node]] <= NESTED_BLEND:
            steps.append((node, draft.share(condition), above[node]))
            continue
        paths[depth + 1 :] = [merged([*paths[depth], condition])]
        if heights[node] <= NESTED_BLEND:
            steps.append((node, product(*map(draft.share, paths[-1])), 0))
    terms: dict[int, dict[int, list[Expression]]] = {0: {}}
    outputs = tree.outputs.tolist()
    for node, share, parent in reversed(steps):
        if heights[node]:
            own = {at: total(reversed(parts)) for at, parts in terms.pop(node).items()}
        else:
            own = {at: output for at, output in enumerate(outputs[node]) if output}
        sums = terms.setdefault(parent, {})
        for at, amount in own.items():
            sums.setdefault(at, []).append(product(share, amount))
    return [total(reversed(terms[0].get(at, []))) for at in range(len(outputs[0]))]


def _vote(draft: Draft, rules: RuleSet) -> list[Expression]:
    strengths = rules.outputs[np.arange(rules.size), rules.decisions].tolist()
    voters: list[list[int]] = [[] for _ in rules.classes]
    for at in sorted(range(rules.size - 1), key=lambda at: -strengths[at]):
        voters[rules.rules[at].decision].append(at)
    votes = []
    for label, own in enumerate(voters):
        cast = (provided(draft.tests(rules.rules[at].conditions), strengths[at]) for at in own)
        votes.append(draft.add(f"votes{label}", "real", total(cast)))
    whole = draft.add("votes", "real", total(votes))
    has_votes = Compare(whole, ">", 0.0)
    shares: dict[Expression, Expression] = {
        at: draft.add(f"share{at}", "real", provided(has_votes, Call("/", (own, whole))))
        for at, own in enumerate(votes)
    }
    top, winning = draft.best("top", shares, CLASS_TIE)
    winner = draft.add("winner", "whole", winning)
    leader = draft.add("leader", "whole", draft.best("lead_share", shares, 0.0)[1])
    strongest = {at: first_rule(draft, rules, own) for at, own in enumerate(voters)}
    draft.add("segment", "whole", pick(winner, strongest, rules.size))
    second = largest(pick(leader, {at: 0.0}, shares[at]) for at in range(len(shares)))
    lead = draft.add("lead", "real", provided(has_votes, less(top, second), 1.0))
    return [
        total([product(lead, _figures(column)), product(less(1.0, lead), shares[at])])
        for at, column in enumerate(rules.outputs.T)
    ]


def _most_tests(draft: Draft, rules: RuleSet) -> list[Expression]:
    met: dict[Expression, Expression] = {}
    for number, rule in enumerate(rules.rules, start=1):
        tests = (provided(draft.test(condition), 1.0) for condition in rule.conditions)
        met[number] = draft.add(f"met{number}", "real", total([1.0, *tests]))
    draft.add("segment", "whole", draft.best("most", met, 0.0)[1])
    whole = draft.add("met", "real", total(met.values()))
    chances = []
    for label in range(len(rules.classes)):
        own = (np.flatnonzero(rules.decisions == label) + 1).tolist()
        share = Call("/", (total(met[number] for number in own), whole))
        chances.append(total([product(share, 1 - LEAD), pick(SEGMENT, dict.fromkeys(own, LEAD))]))
    return chances
