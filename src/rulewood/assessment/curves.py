"""Accuracy against size, along a tree's cost-complexity sequence."""

from typing import Any

import numpy as np
import polars as pl

from rulewood.assessment.evaluation import Trial, assess
from rulewood.layout import columns_text
from rulewood.learners.trees.afterwards import prices_of, usual_loss
from rulewood.learners.trees.cost_complexity import Curve, prune_at, steps_of
from rulewood.models.base import Model
from rulewood.models.labelled import labelled
from rulewood.models.tree import as_tree
from rulewood.tables import Data, Source

# A longer sequence is thinned to this many trees, evenly in the logarithm of their size.
MAX_POINTS = 60


def pruning_curve(model: Model, data: Data | Source, **options: Any) -> pl.DataFrame:
    """The scores on `data` of the tree cut to each size, from one leaf up.

    `prune(model, ccp_alpha=...)` gives the tree of a row. `weights` and the options of `read`
    apply to `data`.

    >>> import rulewood as rw
    >>> table = {"x": [1, 2, 4, 7, 8, 9], "y": list("aabbab")}
    >>> rw.pruning_curve(rw.learn(table, method="id3"), table)["leaves"].to_list()
    [1, 2, 4]
    """
    tree = as_tree(model)
    held = labelled(tree, data, **options)
    prices = prices_of(tree, usual_loss(tree), held.table() if tree.features else None)
    links = np.unique(prices[(prices > 0) & (prices < np.inf)])
    # The least price removes only the splits that save nothing, and 0 keeps the whole tree.
    ends = [2 * links.max(initial=0.5)], [links.min(initial=1) / 2, 0]
    steps = np.concatenate([ends[0], steps_of(prices)[-2:0:-1], ends[1]])
    sizes = np.where(steps > 0, Curve.of(tree, prices, np.ones(len(prices))).at(steps), tree.size)
    sizes, firsts = np.unique(sizes, return_index=True)
    if len(sizes) > MAX_POINTS:
        wanted = np.geomspace(sizes[0], sizes[-1], MAX_POINTS)
        firsts = np.unique(firsts[np.searchsorted(sizes, wanted - 0.5)])
    names = ["accuracy", "log_loss"] if tree.classes else ["rmse", "mae", "r2"]
    names += ["auc"] * (tree.schema.positive is not None)
    points = []
    for price in steps[firsts].tolist():
        cut = prune_at(tree, prices, price) if price else tree
        scores = assess(
            [Trial.of(cut, held.cells, held.target, held.weights)], held.classes, "", "auc" in names
        )
        points.append(
            {"leaves": cut.size, "ccp_alpha": price}
            | {name: getattr(scores, name) for name in names}
        )
    return pl.DataFrame(points, schema_overrides=dict.fromkeys(names, pl.Float64))


def curve_text(curve: pl.DataFrame) -> str:
    rows = (["-" if cell is None else f"{cell:.4g}" for cell in row[1:]] for row in curve.rows())
    lines = [[f"{leaves:,}", *row] for leaves, row in zip(curve["leaves"], rows, strict=True)]
    return columns_text([curve.columns, *lines], left=0)
