"""At every node of a grown tree, no split that brute force finds is better than the one taken."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import children_of, outputs_by_reading, random_table, rows_at_nodes, share_taken

import rulewood as rw

NUMERIC = "squared_error", "std"


def weight(part):
    return sum(w for _, w in part)


def rates(part):
    counts, total = Counter(), weight(part)
    for row, w in part:
        counts[row["y"]] += w / total
    return counts


def impurity(part, criterion):
    if not part:
        return 0
    if criterion in NUMERIC:
        mean = sum(w * row["y"] for row, w in part) / weight(part)
        variance = sum(w * (row["y"] - mean) ** 2 for row, w in part) / weight(part)
        return variance**0.5 if criterion == "std" else variance
    counts = rates(part)
    if criterion == "misclassification":
        return 1 - max(counts.values())
    if criterion == "gini":
        return 1 - sum(p * p for p in counts.values())
    return -sum(p * math.log2(p) for p in counts.values())


def gain(parts, criterion):
    """Times the weight of the rows that the parts hold."""
    whole = list(itertools.chain(*parts))
    if criterion == "twoing":
        left, right = map(rates, parts)
        apart = sum(abs(left[label] - right[label]) for label in left | right)
        return weight(parts[0]) * weight(parts[1]) / weight(whole) / 4 * apart**2
    after = sum(weight(part) * impurity(part, criterion) for part in parts)
    return weight(whole) * impurity(whole, criterion) - after


def splits(rows, name, tests, learned):
    """Every way in which one column can part the rows."""
    groups = {}
    for row, w in rows:
        groups.setdefault(row[name], []).append((row, w))
    unknown = groups.pop(None, [])
    unknown = unknown if learned else []
    numeric = all(isinstance(value, float) for value in groups)
    parts = [groups[value] for value in sorted(groups)]
    if numeric:
        for cut in range(1, len(parts) + 1):
            left, right = list(itertools.chain(*parts[:cut])), list(itertools.chain(*parts[cut:]))
            yield left, right + unknown
            yield left + unknown, right
    elif tests == "multiway":
        yield [*parts, unknown]
    elif tests == "binary":
        parts.append(unknown)
        for one in parts:
            yield one, [item for part in parts if part is not one for item in part]
    else:
        parts.append(unknown)
        for sides in itertools.product((0, 1), repeat=len(parts)):
            yield [
                [
                    item
                    for part, side in zip(parts, sides, strict=True)
                    if side == way
                    for item in part
                ]
                for way in (0, 1)
            ]


@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    criterion=st.sampled_from(["entropy", "gini", "misclassification", "twoing", *NUMERIC]),
    classes=st.sampled_from([2, 3, 5, 9]),
    tests=st.sampled_from(["multiway", "binary", "subset"]),
    missing=st.sampled_from(["learned", "fractional", "commonest"]),
    gaps=st.sampled_from([0, 0.2]),
    weighting=st.sampled_from([[1], [0, 1, 3], [1.25, 1.7, 2.1]]),
    least=st.sampled_from([1e-6, 1, 4]),
)
def test_no_split_is_better(seed, criterion, classes, tests, missing, gaps, weighting, least):
    frame = random_table(seed, 40, 0 if criterion in NUMERIC else classes, gaps)
    if (criterion, tests) in (("twoing", "multiway"), ("std", "subset")):
        tests = "binary"  # The first is refused, and for the second an order is only a heuristic.
    if tests == "subset" and (least > 1 or (gaps and missing == "fractional")):
        least = 1e-6  # Ordering the levels finds the best subset only if no subset is too small.
    weights = np.random.default_rng(seed).choice(weighting, len(frame))
    options = {"criterion": criterion, "tests": tests, "missing": missing, "weights": weights}
    tree = rw.learn(
        frame, method="cart", pruning="none", max_depth=3, min_samples_leaf=least, **options
    )
    children, learned = children_of(tree), missing == "learned"
    depths = {0: 0} | {branch.node: branch.depth + 1 for branch in tree.walk()}
    for node, rows in rows_at_nodes(tree, frame.to_dicts(), weights).items():
        assert tree.rows[node] == pytest.approx(weight(rows))
        gains = [
            gain(parts, criterion)
            for name in frame.columns[:-1]
            for parts in splits(rows, name, tests, learned)
            if sum(weight(part) >= least - 1e-9 for part in parts) >= 2
        ]
        if node not in children:
            stopped = (
                depths[node] == 3 or weight(rows) < 2 or len({row["y"] for row, _ in rows}) == 1
            )
            assert stopped or not gains
            continue
        name = children[node][0].condition.column.name
        scored = [(row, w) for row, w in rows if learned or row[name] is not None]
        parts = [
            [(row, w) for row, w in scored if share_taken(branch.condition, row)]
            for branch in children[node]
        ]
        assert gain(parts, criterion) == pytest.approx(max(gains), abs=1e-6)


@pytest.mark.parametrize("method", ["id3", "c45", "cart", "tree"])
@pytest.mark.parametrize("seed", range(4))
def test_predictions_are_what_the_branches_say(method, seed):
    tree = rw.learn(random_table(seed, 300, 3, 0.15, levels=(3, 9, 70)), method=method)
    new = random_table(seed + 10, 200, 3, 0.3, levels=(4, 9, 72))
    expected = outputs_by_reading(tree, new.to_dicts())
    assert tree.size > 1
    assert tree.predict_proba(new) == pytest.approx(expected)
    chosen = [tree.classes.index(label) for label in tree.predict(new)]
    assert expected[np.arange(len(new)), chosen] == pytest.approx(expected.max(axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_id3_fits_any_table_without_contradictions(seed):
    frame = random_table(seed, 300, 4, 0.3)
    frame = frame.unique(frame.columns[:-1], maintain_order=True)
    assert rw.evaluate(rw.learn(frame, method="id3"), frame).accuracy == 1


def test_a_long_list_of_levels_is_still_parted_by_class():
    levels = [f"p{code}" for code in range(120)] * 5
    frame = {"postcode": levels, "y": ["abc"[int(level[1:]) * 7 % 3] for level in levels]}
    tree = rw.learn(frame, method="cart")
    assert (tree.size, rw.evaluate(tree, frame).accuracy) == (3, 1)


@pytest.mark.parametrize(
    ("method", "classes", "options"),
    [
        ("c45", 3, {}),
        ("id3", 2, {}),
        ("cart", 0, {"ccp_alpha": 1e-4}),
        ("cart", 4, {"pruning_folds": 3}),
        ("tree", 2, {}),
        ("tree", 0, {"max_leaf_nodes": 40}),
        ("id3", 2, {"test_costs": {"x0": 1, "x1": 3, "x2": 9}}),
    ],
)
def test_threads_change_nothing(method, classes, options, tmp_path):
    frame = random_table(1, 40_000, classes, 0.02, levels=(3, 30), values=(10, 500, 10**6))
    saved = []
    for n_jobs in (1, 2, 5):
        model = rw.learn(frame, method=method, n_jobs=n_jobs, **options)
        rw.save(model, tmp_path / "model.json")
        saved.append(
            ((tmp_path / "model.json").read_bytes(), model.predict(frame, n_jobs=n_jobs).tolist())
        )
    assert saved[0] == saved[1] == saved[2]
