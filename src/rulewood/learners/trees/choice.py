"""Whether a node may be split, and which column's candidate it takes, however rows are counted."""

import math

import numpy as np

from rulewood.arrays import Floats, Ints, Record, Records
from rulewood.jit import inline, inner
from rulewood.learners.trees.criteria import (
    ENTROPY,
    clear,
    impurity,
    is_regression,
    rows_in,
    weight_of,
)
from rulewood.learners.trees.state import BY_GAIN, BY_RATIO, BY_TAN, Recipe, Sapling
from rulewood.models.nodes import LEAF, MULTIWAY, SUBSET

# C4.5 lets a test compete by its ratio if its gain is this close to the mean gain.
MEAN_GAIN_SLACK = 1e-3
# What Tan and Schlimmer's formula divides by for a test that costs nothing.
LEAST_COST = 1e-30


@inline
def add_leaf(sapling: Sapling) -> None:
    tally = sapling.tally[0]
    node = sapling.nodes[tally.nodes]
    node.test, node.threshold = LEAF, 0.0
    node.column = node.first = node.count = node.missing = node.word = 0
    clear(sapling.stats[tally.nodes])
    tally.nodes += 1


@inline
def may_split(recipe: Recipe, stats: Floats, rows: Floats, logs: Floats, entry: Record) -> bool:
    """If so, complete the node's entry. Moments are taken about the mean."""
    weight, most = weight_of(recipe.criterion, stats), 0.0
    for label in range(len(stats)):
        most = max(most, stats[label])
    error = stats[2] if is_regression(recipe.criterion) else weight - most - recipe.tie
    enough = max(recipe.min_split, 2 * recipe.min_leaf) - recipe.tie
    mixed = error > max(recipe.min_error, recipe.min_variance * weight)
    if not (mixed and rows_in(stats, rows) >= enough and entry.depth < recipe.max_depth):
        return False
    entry.weight, entry.impurity = weight, impurity(recipe.criterion, stats, weight, logs)
    # A likelihood ratio in bits is about the fall in squared error over 2 ln 2 variances.
    entry.scale = 1.0 if recipe.criterion == ENTROPY else math.log(4.0) * entry.impurity / weight
    entry.tie = recipe.tie * (entry.impurity if is_regression(recipe.criterion) else weight)
    return True


@inner
def merit(recipe: Recipe, candidate: Record, cost: float) -> float:
    gain: float = candidate.gain
    if recipe.ranking == BY_GAIN:
        gain -= 0.0 if candidate.on_path else recipe.novelty * abs(gain)
        return (
            gain / candidate.information**recipe.exponent if gain > 0 and recipe.exponent else gain
        )
    if recipe.ranking == BY_RATIO:
        return float(gain / candidate.information)
    gain, cost = gain if gain > recipe.tie else 0.0, 0.0 if candidate.on_path else cost
    if recipe.ranking == BY_TAN:
        return gain * gain / max(cost, LEAST_COST)
    return float((2.0**gain - 1) / (cost + 1) ** recipe.exponent)


@inner
def best_column(
    recipe: Recipe, node: Record, columns: Records, links: Ints, candidates: Records
) -> int:
    """The column with the best candidate, the earliest of those that tie; -1 if there is none."""
    total, number, most = 0.0, 0, 0.0
    for column in range(len(candidates)):
        candidate, levels = candidates[column], columns[column].levels
        candidate.on_path = False
        if candidate.test == MULTIWAY and levels + (candidate.missing == levels) > node.most:
            candidate.gain = np.nan
        if not np.isnan(candidate.gain) and not columns[column].crowded:
            total, most = total + candidate.gain, max(most, candidate.gain)
            number += 1
    link = node.path
    while link >= 0:
        candidates[links[link, 0]].on_path = True
        link = links[link, 1]
    tie = node.tie / node.weight
    floor, bar, winner = recipe.min_gain / node.weight - tie, -np.inf, -1
    if node.weight < recipe.doubt_below:
        slight = min(recipe.slight_gain, recipe.slight_bits * node.scale)
        is_slight = most * node.weight < slight and node.impurity < recipe.hope * slight
        floor = np.inf if is_slight else max(floor, -tie)
    if recipe.ranking == BY_RATIO:
        floor, bar = max(floor, total / number - MEAN_GAIN_SLACK if number else np.inf), tie
    for column in range(len(candidates)):
        if columns[column].forced == node.depth and not np.isnan(candidates[column].gain):
            return column
        if candidates[column].gain >= floor:
            score = merit(recipe, candidates[column], columns[column].cost)
            if score > bar:
                # Costs put scores on any scale, so there a tie is relative.
                bar = score + (tie if recipe.ranking < BY_TAN else recipe.tie * score)
                winner = column
    return winner


@inline
def take_best(
    recipe: Recipe,
    current: Record,
    columns: Records,
    offsets: Ints,
    chosen: Ints,
    sapling: Sapling,
    candidates: Records,
) -> int:
    """Write the best test, but for its threshold, into a node. Give its column, or -1."""
    tally = sapling.tally[0]
    column = best_column(recipe, current, columns, sapling.links, candidates)
    if column < 0:
        return column
    candidate, node = candidates[column], sapling.nodes[current.node]
    if not candidate.on_path:
        sapling.links[tally.links, 0], sapling.links[tally.links, 1] = column, current.path
        current.path = tally.links
        tally.links += 1
    slot, levels = columns[column].slot, columns[column].levels
    current.gain = candidate.gain * current.weight
    node.test, node.column, node.missing, node.count = candidate.test, column, candidate.missing, 2
    if node.test == MULTIWAY:
        node.count = levels + (node.missing == levels)
    elif node.test == SUBSET:
        node.word = tally.words
        tally.words += (levels + 63) >> 6
        for word in range(node.word, tally.words):
            sapling.sets[word] = 0
        for index in range(candidate.cut):
            level = chosen[offsets[slot] + index]
            if level < levels:
                sapling.sets[node.word + (level >> 6)] |= 1 << (level & 63)
    return column
