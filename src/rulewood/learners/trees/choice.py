"""Which column's candidate a node takes."""

import numpy as np

from rulewood.arrays import Ints, Record, Records
from rulewood.jit import inner
from rulewood.learners.trees.state import BY_GAIN, BY_RATIO, BY_TAN, Recipe
from rulewood.models.nodes import MULTIWAY

# C4.5 lets a test compete by its ratio if its gain is this close to the mean gain.
MEAN_GAIN_SLACK = 1e-3
# What Tan and Schlimmer's formula divides by for a test that costs nothing.
LEAST_COST = 1e-30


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
    total, number = 0.0, 0
    for column in range(len(candidates)):
        candidate, levels = candidates[column], columns[column].levels
        candidate.on_path = False
        if candidate.test == MULTIWAY and levels + (candidate.missing == levels) > node.most:
            candidate.gain = np.nan
        if not np.isnan(candidate.gain) and not columns[column].crowded:
            total += candidate.gain
            number += 1
    link = node.path
    while link >= 0:
        candidates[links[link, 0]].on_path = True
        link = links[link, 1]
    tie = node.tie / node.weight
    floor, bar, winner = recipe.min_gain / node.weight - tie, -np.inf, -1
    if node.weight < recipe.doubt_below:
        floor = max(floor, -tie)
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
