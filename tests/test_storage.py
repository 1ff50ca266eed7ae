import functools
import json
import os
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rule_samples import random_rows, random_rules
from samples import random_table
from textbook import WEATHER_NUMERIC

import rulewood as rw
from rulewood.atomic import replacing
from rulewood.models.storage import stored

FRAME = random_table(0, 150, 3, 0.2, levels=(3, 70))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize("combining", ["first", "vote", "most_tests", "numeric"])
def test_a_rule_set_comes_back_whole(combining, path):
    numeric = combining == "numeric"
    for seed in range(25):
        model = random_rules(seed, "first" if numeric else combining, numeric)
        rw.save(model, path)
        loaded, rows = rw.load(path), random_rows(model.schema, seed)
        assert (loaded.rules, loaded.schema, str(loaded)) == (model.rules, model.schema, str(model))
        assert loaded.outputs.tolist() == model.outputs.tolist()
        assert loaded.predict(rows).tolist() == model.predict(rows).tolist()


def test_a_model_cannot_be_changed():
    model = rw.learn(FRAME, method="c45")
    with pytest.raises(ValueError, match="read-only"):
        model.nodes["first"][0] = 99
    with pytest.raises(AttributeError):
        model.nodes = None


def edited(path, change):
    rw.save(rw.learn(WEATHER_NUMERIC, method="c45"), path)
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d["nodes"][0]["test"].update(children=[1, 2, 99]), "children of node 0"),
        (lambda d: d["nodes"][1]["test"].update(children=[0, 1]), "children of node 1"),
        (lambda d: d["nodes"].pop(), "children of node 3"),
        (lambda d: d["nodes"].append(d["nodes"][2]), "no parent"),
        (lambda d: d["nodes"][0]["test"].update(column=9), "tests no column"),
        (lambda d: d["nodes"][0]["test"].update(column=1), "does not suit"),
        (lambda d: d["nodes"][0]["test"].update(missing=7), "does not suit"),
        (lambda d: d["schema"]["columns"][0]["levels"].append("foggy"), "does not suit"),
        (lambda d: d["nodes"][2].update(decision=2), "decision"),
        (lambda d: d["nodes"][2].update(stats=[0, 40]), "rows of node 0"),
        (lambda d: d["nodes"][2].update(output=[1, 1]), "sum to 1"),
        (lambda d: d.update(version=2), "later release"),
        (lambda d: d.update(format="other"), "not a Rulewood model"),
    ],
)
def test_damage_is_named(change, cause, path):
    with pytest.raises(rw.RulewoodError, match=rf"model\.json.*{cause}"):
        rw.load(edited(path, change))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b"\x80\x04pickle",
        b"a,b\n1,2\n",
        b'{"a":' * 100_000,
        b'{"format": "rulewood", "version": 1, "mod',
    ],
    ids=range(6),
)
def test_other_files_are_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(rw.RulewoodError, match="not a Rulewood model"):
        rw.load(path)


@functools.cache
def small_model(method):
    frame, (method, _, combining) = FRAME.drop("x4"), method.partition(" as ")
    if method in ("oblique", "model-tree"):
        total = pl.col("x0").fill_null(0) * 300 + pl.col("x2").fill_null(0)
        frame = frame.with_columns(
            y=total > 0
            if method == "oblique"
            else total + (pl.col("x3") == "v1").fill_null(False) * 50
        )
    tuned = (
        {"costs": {"c000:c001": 2}, "test_costs": {"x0": 1}, "forced": ["x0"]}
        if method == "c45"
        else {}
    )
    model = rw.learn(frame, method=method, pruning="none", max_depth=2, **tuned)
    if combining:
        model = replace(rw.to_rules(model), combining=combining)
    return msgspec.json.encode(stored(model))


def places(value):
    keys = (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@settings(max_examples=1200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(
        [
            "c45",
            "cart",
            "oblique",
            "model-tree",
            "c45 as vote",
            "cart as most_tests",
            "oblique as first",
            "model-tree as first",
        ]
    ),
    st.integers(0, 10**6),
    st.sampled_from(
        [
            -1,
            0,
            1,
            2,
            99,
            2**40,
            0.5,
            1e308,
            "blend",
            "number",
            "date",
            "category",
            "ordered",
            None,
            [],
            [0],
            True,
        ]
    ),
)
def test_any_edit_is_refused_or_harmless(path, method, place, value):
    document = json.loads(small_model(method))
    holder, key = (found := list(places(document)))[place * 7919 % len(found)]
    holder[key] = value
    path.write_text(json.dumps(document))
    try:
        model = rw.load(path)
        chances = (
            model.predict_proba(FRAME) if model.classes else np.ones((len(model.predict(FRAME)), 1))
        )
    except rw.RulewoodError:
        return
    assert str(model) and np.allclose(chances.sum(axis=1), 1)


def test_a_failed_write_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")
def test_a_replaced_file_keeps_its_mode_and_its_links(path):
    path.touch(0o600)
    (link := path.with_name("link.json")).symlink_to(path)
    rw.save(rw.learn(FRAME, method="id3"), link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600 and rw.load(path).size > 1
