"""`prune`, the pruning curve and segments, on trees that are already learned."""

import itertools

import numpy as np
import polars as pl
import pytest
from samples import children_of, random_table, rows_at_nodes, share_taken
from scipy.stats import binomtest

import rulewood as rw

FRAME = random_table(0, 900, 2, 0.1)
TRAIN, HELD = FRAME[:500], FRAME[500:]


def grown(frame=TRAIN, **settings):
    return rw.learn(frame, **{"method": "cart", "pruning": "none", **settings})


@pytest.mark.parametrize(
    ("method", "settings", "rows"),
    [
        ("c45", {"pruning": "error_based", "confidence": 0.1}, TRAIN),
        ("c45", {"pruning": "error_based", "subtree_raising": False}, None),
        ("id3", {"pruning": "laplace"}, None),
        ("cart", {"ccp_alpha": 0.004}, None),
    ],
)
def test_pruning_a_loaded_tree_is_pruning_while_learning(method, settings, rows, tmp_path):
    rw.save(grown(method=method), tmp_path / "m.json")
    loaded = rw.load(tmp_path / "m.json")
    before = str(loaded)
    assert (
        str(rw.prune(loaded, rows, **settings))
        == str(rw.learn(TRAIN, method=method, **settings))
        != before
    )
    assert str(loaded) == before


def test_laplace_worked_values():
    # As leaves, 1 error in 10 has 1/6; 0 in 1 has 1/3, and with 0 in 9 (1/11) that averages 0.115.
    assert (
        rw.prune(grown({"x": [0] + [1] * 9, "y": ["b"] + ["a"] * 9}), pruning="laplace").size == 2
    )
    # 0 in 1 and 1 in 9 (2/11) average 0.197, which is no better than 1/6.
    assert (
        rw.prune(grown({"x": [0] + [1] * 9, "y": ["a", "b"] + ["a"] * 8}), pruning="laplace").size
        == 1
    )


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_reduced_error_removes_the_most_helpful_subtree_each_time(classes, seed):
    frame = random_table(seed, 260, classes, 0.1)
    tree = expected = grown(frame[:160], min_samples_leaf=3)
    held = frame[160:]

    def loss(model):
        said = model.predict(held)
        return round(
            float(
                (said != held["y"].to_numpy()).sum()
                if classes
                else ((said - held["y"].to_numpy()) ** 2).sum()
            ),
            9,
        )

    while expected.size > 1:
        options = [
            expected.cut(np.arange(len(expected.nodes)) == node)
            for node in np.flatnonzero(~expected.is_leaf)
        ]
        if loss(best := min(options, key=loss)) > loss(expected):
            break
        expected = best
    assert str(rw.prune(tree, held, pruning="reduced_error")) == str(expected)


def subtrees(tree, children, node=0):
    """The leaves and training errors of every pruned subtree."""
    yield 1, tree.rows[node] - tree.stats[node].max()
    if node in children:
        for parts in itertools.product(
            *(set(subtrees(tree, children, it.node)) for it in children[node])
        ):
            yield tuple(np.sum(parts, axis=0))


@pytest.mark.parametrize("settings", [{"max_depth": 4}, {"method": "id3", "max_depth": 2}])
def test_cutting_to_a_size_finds_the_best_subtree(settings):
    tree = grown(**settings)
    options = set(subtrees(tree, children_of(tree)))
    for most in range(1, 14):
        cut = rw.prune(tree, max_leaf_nodes=most)
        errors = 500 * (1 - rw.evaluate(cut, TRAIN).accuracy)
        assert cut.size <= most and errors == pytest.approx(
            min(e for size, e in options if size <= most)
        )


def test_cutting_a_large_tree():
    tree = grown(random_table(0, 20_000, 0))
    assert tree.size > 10_000 and rw.prune(tree, max_leaf_nodes=40).size == 40


@pytest.mark.parametrize(
    ("classes", "method", "score"),
    [
        (2, "cart", "accuracy"),
        (2, "tree", "log_loss"),
        (0, "cart", "rmse"),
        (0, "model-tree", "rmse"),
    ],
)
def test_each_point_of_the_curve_is_a_tree_that_prune_gives(classes, method, score):
    frame = random_table(0, 900, classes, 0.1)
    tree, held = grown(frame[:500], method=method), frame[500:]
    curve = rw.pruning_curve(tree, held)
    assert curve["leaves"].is_sorted() and (curve["leaves"][0], curve["leaves"][-1]) == (
        1,
        tree.size,
    )
    for point in curve.iter_rows(named=True):
        cut = rw.prune(tree, held, ccp_alpha=point["ccp_alpha"])
        assert (cut.size, getattr(rw.evaluate(cut, held), score)) == (point["leaves"], point[score])


def test_held_out_rows_choose_the_price():
    tree = grown()
    best = rw.pruning_curve(tree, HELD).sort("accuracy", "leaves", descending=[True, False])
    assert rw.prune(tree, HELD, pruning="cost_complexity").size == best["leaves"][0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "say how"),
        ({"pruning": "reduced_error"}, "needs data"),
        ({"pruning": "laplace", "ccp_alpha": 0.1}, "ccp_alpha needs"),
        ({"max_leaf_nodes": 0}, "at least 1"),
        ({"leaves": 3}, "'leaves'"),
    ],
)
def test_prune_says_what_it_lacks(settings, cause):
    with pytest.raises(rw.RulewoodError, match=cause):
        rw.prune(grown(), **settings)


@pytest.mark.parametrize("method", ["tree", "id3", "oblique"])
def test_a_leafs_merged_conditions_take_its_rows_and_no_others(method):
    frame = random_table(3, 300, 3, 0.15, levels=(3, 12))
    tree, rows = (
        grown(frame[:200], method=method, types={"x3": ["v0", "v1", "v2"]}),
        frame.to_dicts(),
    )
    reached = rows_at_nodes(tree, rows, [1] * 300)
    assert [leaf for leaf, _ in tree.paths()] == [
        it.node for it in tree.walk() if tree.is_leaf[it.node]
    ]
    for leaf, conditions in tree.paths():
        assert [row for row in rows if all(share_taken(it, row) for it in conditions)] == [
            row for row, _ in reached[leaf]
        ]


def test_segments():
    tree = rw.learn(TRAIN, max_leaf_nodes=8, pruning="none")
    found = rw.segments(tree, HELD, positive="c001")
    assert found["predicted"].is_sorted(descending=True) and sorted(found["segment"]) == list(
        range(1, 9)
    )
    scored = HELD.with_columns(p=tree.predict_proba(HELD)[:, 1], hit=pl.col("y") == "c001")
    for it in found.iter_rows(named=True):
        own, above = scored.filter(p=it["predicted"]), scored.filter(pl.col("p") >= it["predicted"])
        interval = binomtest(own["hit"].sum(), len(own)).proportion_ci(method="wilson")
        assert (it["rows"], it["rate"], it["low"], it["high"]) == pytest.approx(
            (len(own), own["hit"].mean(), *interval)
        )
        assert (it["share"], it["capture"]) == pytest.approx(
            (len(above) / 400, above["hit"].sum() / scored["hit"].sum())
        )
        assert it["lift"] == pytest.approx(above["hit"].mean() / scored["hit"].mean())
        assert it["thin"] == (len(own) < 30)
        assert f"({it['training_rows']:.0f} rows" in next(
            line for line in str(tree).splitlines() if line.endswith(f"#{it['segment']}")
        )
    assert rw.segments(rw.learn(TRAIN, method="c45"), HELD)["rows"].sum() == pytest.approx(400)
    with pytest.raises(rw.RulewoodError, match="positive must name"):
        rw.segments(rw.learn(random_table(0, 60, 3)), HELD)


def test_the_top_share_cuts_a_tie_at_random_and_says_so(caplog):
    tree = rw.learn({"x": [0, 0, 0, 1, 1, 2], "y": list("aaaabb")}, method="id3")
    rows = {"x": [0] * 50 + [1] * 45 + [2] * 5}
    picked = rw.top_rows(tree, rows, 0.1).tolist()
    assert picked[:5] == list(range(95, 100)) and all(50 <= row < 95 for row in picked[5:])
    assert (
        len(set(picked)) == 10
        and picked[5:] != list(range(50, 55))
        and picked == rw.top_rows(tree, rows, 0.1).tolist()
    )
    assert "45 rows tie there, and 5 of them were drawn at random" in caplog.text


def test_held_out_rows_never_replace_the_training_counts():
    with pytest.raises(rw.RulewoodError, match="learned from"):
        rw.prune(grown(method="c45"), HELD, confidence=0.2)


def test_a_segments_rule_covers_gaps_that_only_the_new_rows_have():
    tree = rw.learn({"x": [1, 2, 3, 8, 9], "y": list("aaabb")}, method="id3")
    found = rw.segments(tree, {"x": [None, 9], "y": list("ab")})
    assert found["rule"].to_list() == ["x > 5.5", "x <= 5.5 or missing"]
