"""A tree as disjoint rules that predict what it does."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulewood.arrays import Floats
from rulewood.models.base import Model
from rulewood.models.nodes import BLEND
from rulewood.models.regions import MISSING, Piece, Region, Space, Subject, joined
from rulewood.models.rules import Rule, RuleSet
from rulewood.models.tree import Tree, as_tree
from rulewood.models.tuning import Tuning
from rulewood.notes import note
from rulewood.tables.words import listed


def to_rules(model: Model) -> RuleSet:
    """A tree as a first-match list that predicts the same class or number.

    Rules that differ in one column and predict the same are joined. No row meets two rules, so
    their order does not matter. One of them comes last, as the default, without its conditions.
    Where the tree blends a missing value, the rules take the busiest branch, and a note says so.

    >>> import rulewood as rw
    >>> tree = rw.learn({"x": [1, 2, 4, 7, 8, 9], "y": list("aabbbc")}, method="id3")
    >>> rules = rw.to_rules(tree)
    >>> rules.size, rules.predict({"x": [0, 5, 20]}).tolist()
    (3, ['a', 'b', 'c'])
    """
    tree = as_tree(model)
    space, (pieces, leaves) = Space(tree.schema), pieces_of(tree)
    default = _default(tree, pieces, leaves)
    others = (_tidied(tree, piece, default) for piece in pieces if piece is not default)
    pieces = [*joined(space, others), default._replace(region={})]
    rules = []
    for region, _, sources in pieces:
        own = [leaves[source] for source in sources]
        formula = () if tree.classes else tuple(tree.outputs[own[0]].tolist())
        decision = int(tree.decisions[own[0]]) if tree.classes else 0
        rules.append(Rule(space.conditions(region), decision, _pooled(tree, own), formula))
    tuning = Tuning(tree.tuning.class_weight, tree.tuning.costs, smoothing=tree.tuning.smoothing)
    return RuleSet(tree.schema, tree.method, tuple(rules), tuning=tuning, features=tree.features)


def pieces_of(tree: Tree) -> tuple[list[Piece], list[int]]:
    """The leaves' regions, joined; and the leaf that each source stands for."""
    space = Space(tree.schema)
    outcomes = tree.decisions.tolist() if tree.classes else list(map(tuple, tree.outputs.tolist()))
    regions = dict(_regions(_routed(tree), space))
    pieces = (Piece(regions[leaf], outcomes[leaf], [at]) for at, leaf in enumerate(regions))
    return joined(space, pieces), list(regions)


def _regions(tree: Tree, space: Space) -> Iterator[tuple[int, Region]]:
    """Each leaf that a row can reach, in the order of printing."""
    above: list[Region | None] = [{}]
    if tree.size == 1:
        yield 0, {}
    for node, depth, condition in tree.walk():
        outer = above[depth]
        region = None if outer is None else space.narrowed(outer, [condition])
        above[depth + 1 :] = [region]
        if region is not None and tree.is_leaf[node]:
            yield node, region


def _routed(tree: Tree) -> Tree:
    """The tree with each missing value that it would blend sent down the busiest branch."""
    if not tree.blends:
        return tree
    nodes = tree.nodes.copy()
    blending = np.flatnonzero(nodes["missing"] == BLEND)
    spans = nodes[["first", "count"]][blending].tolist()
    nodes["missing"][blending] = [
        tree.rows[first : first + count].argmax() for first, count in spans
    ]
    names = [repr(tree.schema.columns[at].name) for at in np.unique(nodes["column"][blending])]
    note(
        f"rules may differ from the tree on a row with a missing or unseen value in {listed(names)}"
        ": the tree blends its branches there, and rules take the one with the most rows"
    )
    return replace(tree, nodes=nodes)


def _default(tree: Tree, pieces: list[Piece], leaves: list[int]) -> Piece:
    """The rule to put last: of the outcome that says `or missing` most, the one that gaps meet."""
    clutter = Counter(piece.outcome for piece in pieces for _ in _idle_gaps(tree, piece.region))

    def fitness(piece: Piece) -> tuple[int, bool, float]:
        takes_gaps = all(extent.bits & MISSING for extent in piece.region.values())
        rows = sum(tree.rows[leaves[source]] for source in piece.sources)
        return clutter[piece.outcome], takes_gaps, rows

    return max(pieces, key=fitness)


def _tidied(tree: Tree, piece: Piece, default: Piece) -> Piece:
    """A rule that agrees with the default can leave to it the gaps that training never had."""
    if piece.outcome != default.outcome:
        return piece
    region = dict(piece.region)
    for subject in _idle_gaps(tree, piece.region):
        region[subject] = region[subject]._replace(bits=region[subject].bits - MISSING)
    return piece._replace(region=region)


def _idle_gaps(tree: Tree, region: Region) -> Iterator[Subject]:
    """The subjects that say `or missing`, though no training row lacked them."""
    for subject, extent in region.items():
        if extent.bits & MISSING and extent.bits > MISSING:
            names = [subject] if isinstance(subject, str) else [it.name for _, it in subject]
            if not any(name in tree.gaps for name in names):
                yield subject


def _pooled(tree: Tree, leaves: list[int]) -> tuple[float, ...]:
    stats: Floats = tree.stats[leaves]
    if tree.classes or len(leaves) == 1 or not stats[:, 0].any():
        return tuple((stats.sum(axis=0) if tree.classes else stats[0]).tolist())
    rows, means, squares = stats.T
    mean = np.average(means, weights=rows)
    return float(rows.sum()), float(mean), float(squares.sum() + rows @ (means - mean) ** 2)
