"""The compiled pruners against plain recursive ones."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from samples import children_of, random_table, share_taken
from sklearn.tree import DecisionTreeRegressor

import rulewood as rw
from rulewood.folds import make_folds
from rulewood.learners import set_up


def charged(n, e, confidence, z):
    if n == 0:
        return 0
    if e < 1:
        flawless = n * (1 - confidence ** (1 / n))
        return flawless + e * (max(charged(n, 1, confidence, z), 1) - flawless)
    if e + 0.5 >= n:
        return n
    f = (e + 0.5) / n
    return (
        n
        * (f + z * z / (2 * n) + z * math.sqrt(f / n - f * f / n + z * z / (4 * n * n)))
        / (1 + z * z / n)
    )


def nested(tree, children, node=0):
    """A tree as a list of (condition, subtree); a leaf is empty."""
    return [
        (replace(b.condition, missing=0), nested(tree, children, b.node))
        for b in children.get(node, [])
    ]


def size(rows):
    return sum(w for _, w in rows)


def errors(rows):
    counts = Counter()
    for row, w in rows:
        counts[row["y"]] += w
    return size(rows) - max(counts.values(), default=0)


def dealt(tree, rows):
    name = tree[0][0].column.name
    known = [[(row, w) for row, w in rows if share_taken(condition, row)] for condition, _ in tree]
    shares = [size(part) / sum(map(size, known)) for part in known]
    return [
        part + [(row, w * share) for row, w in rows if row[name] is None and share]
        for part, share in zip(known, shares, strict=True)
    ]


def total(tree, rows, loss):
    if not tree:
        return loss(rows)
    return sum(
        total(sub, part, loss) for (_, sub), part in zip(tree, dealt(tree, rows), strict=True)
    )


def collapsed(tree, rows):
    if not tree or total(tree, rows, errors) >= errors(rows) - 1e-3:
        return []
    return [
        (c, collapsed(sub, part)) for (c, sub), part in zip(tree, dealt(tree, rows), strict=True)
    ]


def pruned(tree, rows, loss, raising):
    if not tree:
        return []
    parts = dealt(tree, rows)
    tree = [
        (c, pruned(sub, part, loss, raising)) for (c, sub), part in zip(tree, parts, strict=True)
    ]
    largest = tree[max(range(len(tree)), key=lambda way: (round(size(parts[way]), 6), way))][1]
    kept, raised = total(tree, rows, loss), total(largest, rows, loss) if raising else math.inf
    if loss(rows) <= min(kept, raised) + 0.1:
        return []
    return pruned(largest, rows, loss, raising) if raised <= kept + 0.1 else tree


@pytest.mark.parametrize("gaps", [0, 0.02, 0.2])
@pytest.mark.parametrize(("confidence", "z"), [(0.25, 0.67448975), (0.05, 1.64485363)])
def test_error_based_pruning(gaps, confidence, z):
    raised = 0
    for seed in range(10):
        frame = random_table(seed, 250, 2 + seed % 2, gaps)
        rows = [(row, 1) for row in frame.to_dicts()]
        grown = rw.learn(frame, method="c45", pruning="none")
        start, results = collapsed(nested(grown, children_of(grown)), rows), []
        for raising in (True, False):
            tree = rw.learn(frame, method="c45", confidence=confidence, subtree_raising=raising)
            results.append(nested(tree, children_of(tree)))
            expected = pruned(
                start, rows, lambda part: charged(size(part), errors(part), confidence, z), raising
            )
            assert results[-1] == expected
        raised += results[0] != results[1]
    assert raised


def cheapest(tree, children, price, node=0):
    """The least cost of a subtree, and the fewest leaves at that cost."""
    leaf = (tree.rows[node] - tree.stats[node].max()) / tree.rows[0] + price, 1
    below = [cheapest(tree, children, price, branch.node) for branch in children.get(node, [])]
    cost, leaves = np.sum(below, axis=0) if below else leaf
    return leaf if leaf[0] <= cost + 1e-12 else (cost, leaves)


@pytest.mark.parametrize("tests", ["subset", "multiway"])
@pytest.mark.parametrize("seed", range(4))
def test_cost_complexity_finds_the_smallest_cheapest_subtree(seed, tests):
    frame = random_table(seed, 400, 3, 0.1)
    grown = rw.learn(frame, method="cart", tests=tests, ccp_alpha=0)
    for price in (1e-9, 0.001, 0.0025, 0.004, 0.005, 0.01, 0.05, 1):
        tree = rw.learn(frame, method="cart", tests=tests, ccp_alpha=price)
        cost = 1 - rw.evaluate(tree, frame).accuracy + price * tree.size
        assert (cost, tree.size) == pytest.approx(cheapest(grown, children_of(grown), price))


@pytest.mark.parametrize("price", [0.001, 0.01, 0.1])
def test_a_regression_tree_is_scikit_learns(price):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + random.normal(size=500) / 2
    settings = {"ccp_alpha": price, "min_samples_leaf": 5}
    ours, theirs = (
        rw.CARTRegressor(**settings).fit(X, y),
        DecisionTreeRegressor(**settings).fit(X, y),
    )
    assert ours.model_.size == theirs.get_n_leaves()
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


@pytest.mark.parametrize("classes", [0, 2])
def test_the_price_chosen_has_the_least_cross_validated_loss(classes):
    frame = random_table(3, 120, classes, 0.1)
    folds = make_folds(set_up(frame, None, "cart", {})[1], 3, 0)

    def loss(price):
        lost = 0
        for train, test in folds:
            said = rw.learn(frame[train], method="cart", ccp_alpha=price).predict(frame[test])
            truth = frame[test]["y"].to_numpy()
            lost += (said != truth).sum() if classes else ((said - truth) ** 2).sum()
        return lost

    # The sequence of trees, by removing one weakest link at a time.
    tree, prices = rw.learn(frame, method="cart", ccp_alpha=1e-12), [1e-30]
    while tree.size > 1:
        own = (tree.rows - tree.stats.max(axis=1) if classes else tree.stats[:, 2]) / 120
        below, leaves = own * tree.is_leaf, tree.is_leaf * 1.0
        for node in range(len(own) - 1, 0, -1):
            below[tree.parents[node]] += below[node]
            leaves[tree.parents[node]] += leaves[node]
        links = np.where(tree.is_leaf, np.inf, (own - below) / np.maximum(leaves - 1, 1))
        prices.append(links.min())
        tree = tree.cut(links <= links.min() * (1 + 1e-9))
    typical = [*np.sqrt(np.multiply(prices[:-1], prices[1:])), 1e9]
    best = min(reversed(typical), key=lambda price: round(loss(price), 9))
    chosen = rw.learn(frame, method="cart", pruning_folds=3)
    assert str(chosen) == str(rw.learn(frame, method="cart", ccp_alpha=best))


def test_the_one_standard_error_rule_gives_smaller_trees():
    frames = [random_table(seed, 500) for seed in range(5)]
    sizes = np.array(
        [[rw.learn(f, method="cart", one_se=rule).size for f in frames] for rule in (True, False)]
    )
    assert (sizes[0] <= sizes[1]).all() and (sizes[0] < sizes[1]).any()
