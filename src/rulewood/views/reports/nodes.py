"""A tree's nodes in the order of printing, as data for the page's script to fold and search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulewood.assessment.coverage import gaps_in
from rulewood.assessment.narrowing import narrowed
from rulewood.learners.trees.losses import sum_upward
from rulewood.models import outline
from rulewood.models.labelled import Labelled
from rulewood.models.tree import Tree
from rulewood.models.walk import Branch
from rulewood.models.wording import rule_text
from rulewood.views.pictures.boxes import Painter, titled
from rulewood.views.reports.drift import Sample
from rulewood.views.reports.figures import columns_of

OPEN_LINES = 130  # A tree with more branches starts with only its busiest ones open.
FEW_LINES = 40


def nodes_of(
    tree: Tree, branches: list[Branch], held: Labelled | None, leaves: Sequence[Sample]
) -> dict[str, Any]:
    painter, inks = Painter(tree), dict[str, int]()
    keys, depths, texts = zip(*titled(tree, branches), strict=True)
    starts, counts = (it[list(keys)] for it in tree.ranges(tree.is_leaf.astype(np.int64)))
    shown = outline.busiest(tree, OPEN_LINES if len(keys) <= OPEN_LINES else FEW_LINES)
    opened = {int(tree.parents[node]) for node in shown}
    bars = [
        [(at, by, inks.setdefault(ink, len(inks))) for at, by, ink in painter.bar(key)]
        for key in keys
    ]
    paths, gaps = narrowed(branches), gaps_in(tree, held and held.cells)
    return {
        "keys": keys,
        "depths": depths,
        "texts": texts,
        "leaves": counts.tolist(),
        "firsts": starts.tolist(),
        "open": [at for at, key in enumerate(keys) if key in opened],
        "columns": columns_of(tree, [_pooled(tree, it, list(keys)) for it in leaves]),
        "bars": bars,
        "inks": list(inks),
        # The page puts the leaves' rules together: whole ones would repeat most of their text.
        "narrowed": [None, *paths.steps],
        "conditions": [rule_text([it], gaps) for it in paths.conditions],
    }


def _pooled(tree: Tree, leaves: Sample, order: list[int]) -> Sample:
    """For these nodes, the figures of all the leaves below."""
    sums = np.zeros((len(tree.nodes), 2))
    sums[tree.leaves] = np.nan_to_num(np.column_stack([leaves.rows, leaves.rows * leaves.means]))
    sum_upward(tree.nodes, sums)
    rows, totals = sums[order].T
    return Sample(leaves.total, rows, totals / rows)
