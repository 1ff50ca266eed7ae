"""Roles, the task, weights, identifiers and limits."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from rulewood.errors import RulewoodError
from rulewood.tables import Roles, prepare

X = [0.5, 1.5, 2.5, 3.5]


def typed(labels):
    return [(label, type(label)) for label in labels]


@pytest.mark.parametrize(
    ("target", "classes"),
    [
        ([1, 0, 1, 0], [0, 1]),
        ([7, -3, None, 7], [-3, 7]),
        ([1.0, 0.0, 1.0, 0.0], [0.0, 1.0]),
        ([True, False, None, True], [False, True]),
        (["10", "9", "10", "9"], ["9", "10"]),
        (["true", "false", "true", "true"], ["false", "true"]),
        ([0.5, 1.0, 2.0, 3.0], []),
    ],
)
def test_labels_keep_their_type(target, classes):
    for data in ({"x": X, "y": target}, pl.DataFrame({"x": X, "y": target})):
        assert typed(prepare(data).schema.classes) == typed(classes)
    apart = prepare(np.array([X]).T, Roles(target=target))
    assert typed(apart.schema.classes) == typed(classes)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [("1 0 1", [0, 1]), ("TRUE false true", [False, True]), ("1 2 1 2 x", ["1", "2", "x"])],
)
def test_labels_from_a_file(cells, classes, save):
    path = save("x,y\n" + "".join(f"0.5,{cell}\n" for cell in cells.split()))
    assert typed(prepare(path).schema.classes) == typed(classes)


def test_labels_given_apart_are_not_tidied():
    table = prepare({"x": X}, Roles(target=np.array(["a", "A ", "?", "NA"])))
    assert table.schema.classes == ("?", "A ", "NA", "a")


def test_the_task(notes):
    few, many = ({"x": [0.5] * 11, "y": [at % top for at in range(11)]} for top in (10, 11))
    assert prepare(few).schema.task == "classification"
    assert "at most 10 whole numbers; task (--task) overrides" in notes.text
    assert prepare(many).schema.task == "regression"
    assert prepare(few, prefer="regression").schema.task == "regression"
    assert (
        len(prepare(many, Roles(task="classification"), prefer="regression").schema.classes) == 11
    )


def test_the_positive_class():
    data = {"x": X, "y": [1, 1, 0, 1], "w": [1, 1, 9, 1]}
    assert prepare(data, Roles(target="y")).schema.positive == 0
    assert prepare(data, Roles(weights="w")).schema.positive == 1
    assert prepare(data, Roles(target="y", positive="1")).schema.positive == 1
    declared = pl.Series(["c", "c", "b", "c"], dtype=pl.Enum(["a", "b", "c"]))
    assert prepare({"x": X, "y": declared}).schema.positive == 1


def test_rows_without_target_or_weight_are_as_if_absent(notes):
    data = {"x": ["a", "gone", "b", "lost"], "y": ["p", "r", "q", None]}
    table = prepare(data, Roles(weights=[2, 0, 1, 1]))
    assert table.schema == prepare({"x": ["a", "b"], "y": ["p", "q"]}).schema
    assert (table.values.tolist(), table.weights.tolist()) == ([[0, 1]], [2, 1])
    assert "left out 1 row with a missing target" in notes.text


def test_weights_that_look_like_shares_get_a_note(notes):
    prepare({"x": X, "y": X}, Roles(weights=[0.25] * 4))
    assert "frequencies" in notes.text


def test_identifiers_are_set_aside_unless_typed(notes):
    order = np.random.default_rng(0).permutation(100)
    data = {
        "row": order + 1,
        "sampled": np.sort(np.random.default_rng(1).choice(125, 100, replace=False)),
        "key": [f"k{at}" for at in order],
        "ticket": [f"t{at % 80}" for at in order],
        "remark": [f"it was all very good {at % 70}" for at in order],
        "amount": order * 7,
        "postcode": [f"p{at % 40}" for at in order],
        "y": order % 2,
    }
    assert [column.name for column in prepare(data).schema.columns] == ["amount", "postcode"]
    assert all(word in notes.text for word in ("'row', 'sampled'", "'key', 'ticket'", "free text"))
    kept = prepare(data, Roles(types={"row": "number", "key": "category"}))
    assert (len(kept.schema.columns), len(kept.values), len(kept.schema.inputs)) == (4, 4, 7)
    assert len(prepare(np.c_[order, order % 2]).schema.columns) == 1
    assert len(prepare({name: cells[:12] for name, cells in data.items()}).schema.columns) == 7


def test_ordered_categoricals():
    sizes = pd.Categorical(["L", "S", None], categories=["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "y": list("aba")})
    for data in (frame, pa.Table.from_pandas(frame)):
        table = prepare(data)
        column = table.schema.columns[0]
        assert (column.kind, column.levels) == ("ordered", ("S", "M", "L"))
        np.testing.assert_array_equal(table.values[0], [2, 0, np.nan])
    enum = {"size": pl.Series(["L", "S"], dtype=pl.Enum(["S", "L"])), "y": ["a", "b"]}
    assert prepare(enum).schema.columns[0].kind == "category"
    assert prepare(enum, Roles(types={"size": "ordered"})).schema.columns[0].levels == ("S", "L")


def test_groups_and_times_are_not_predictors():
    data = {"x": X, "y": X, "who": list("babc"), "when": ["1970-01-02"] * 4}
    table = prepare(data, Roles(group="who", time="when"))
    assert (table.schema.target.name, len(table.schema.columns)) == ("y", 1)
    assert (table.groups.tolist(), table.times.tolist()) == ([1, 0, 1, 2], [86400] * 4)


@pytest.mark.parametrize("order", "CF")
def test_arrays_are_copied_exactly(order):
    array = np.random.default_rng(0).normal(size=(20_000, 4)).copy(order)
    array[::7, 1], array[0, 0] = np.nan, np.inf
    before = array.copy()
    table = prepare(array, Roles(target="x1", ignore="x3"))
    np.testing.assert_array_equal(table.values, before[~np.isnan(before[:, 1])][:, [0, 2]].T)
    np.testing.assert_array_equal(array, before)
    assert table.values.flags.c_contiguous and table.values.flags.writeable


@pytest.mark.parametrize(
    ("data", "roles", "message"),
    [
        ({"x": [], "y": []}, {}, "no rows"),
        ({"y": X}, {}, "no column to learn from"),
        ({"x": X, "y": [None] * 4}, {}, "missing in every row"),
        ({"x": X, "y": [1, 2, np.inf, 3]}, {}, "row 3: the target is infinity"),
        ({"x": X, "class": X}, {"target": "clas"}, "did you mean 'class'"),
        ({"x": X, "y": X}, {"target": "y", "ignore": "y"}, "another role"),
        ({"x": X, "y": X}, {"weights": [1, -1, 1, 1]}, "row 2: the weight is -1"),
        ({"x": X, "y": X}, {"weights": [0] * 4}, "weight is zero"),
        ({"x": X}, {"target": [1, 2]}, "each of the 4 rows"),
        ({"x": X, "y": list("abab")}, {"task": "regression"}, "should hold numbers"),
        ({"x": X, "y": list("abab")}, {"positive": "c"}, "no class 'c'"),
        ({"x": X, "y": ["2024-01-01"] * 4}, {}, "holds dates"),
        ({"g": [1, None, 2, 2], "x": X, "y": X}, {"group": "g"}, "row 2: the group is missing"),
        ({"t": list("abcd"), "x": X, "y": X}, {"time": "t"}, "cannot be the time"),
        ({"x": X, "y": [1]}, {}, "differ in length"),
        ([[1, 2], [3]], {}, "row 2 has 1 cell"),
        (np.array(X), {}, "2-D"),
        (sparse.eye(3), {}, "sparse"),
        (3, {}, "expected a path"),
        (np.zeros((2, 100_001)), {}, "limit of 100,000"),
        (np.arange(8002).reshape(-1, 2), {"task": "classification"}, "limit of 4,000"),
        ({"x": range(65_001), "y": [1] * 65_001}, {"types": {"x": "category"}}, "limit of 65,000"),
    ],
)
def test_bad_input(data, roles, message):
    with pytest.raises(RulewoodError, match=message):
        prepare(data, Roles(**roles))


def test_many_columns_and_classes(save):
    lines = [",".join(f"c{at}" for at in range(20_001))] + [",".join(["1.5"] * 20_001)] * 2
    assert prepare(save("\n".join(lines))).values.shape == (20_000, 2)
    data = {"x": [0.5] * 1000, "y": [f"class {at}" for at in range(1000)]}
    assert len(prepare(data).schema.classes) == 1000


def test_heavy_libraries_stay_unloaded_and_pandas_needs_no_arrow(save):
    path = save("x,y\n1,a\n2,b\n")
    script = f"""
import sys
from rulewood.tables import load, prepare
prepare({str(path)!r})
assert not sys.modules.keys() & {{"pandas", "pyarrow", "scipy", "sklearn", "fastexcel"}}
sys.modules["pyarrow"] = None
import pandas
frame = pandas.DataFrame({{"x": ["u", None, "v"], "y": ["a", "b", "a"]}})
assert load(frame, prepare(frame).schema).cells([0]).values[0, 2] == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_slip_in_the_target_is_named(caplog):
    prepare({"x": [1, 2] * 60, "y": ["repaid", "lost"] * 59 + ["repaid.", "other"]})
    assert "'repaid.', in 1 row, is a class of its own; if it means 'repaid'" in caplog.text
    assert "other" not in caplog.text
