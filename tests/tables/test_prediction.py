"""Data read by a model's schema, and predictions written out."""

import csv
import gzip
import io

import msgspec
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from rulewood.errors import RulewoodError
from rulewood.tables import Reading, Roles, Schema, load, prepare, write_predictions

TRAINING = """code;price;day;region;y
007;1.234,5;13/02/1970;NA;a
12;2,5;01/02/1970;EU;b
12;-99;01/02/1970;EU;b
"""


@pytest.fixture
def schema(save):
    found = prepare(save(TRAINING, "training.csv"), reading=Reading(na_values=["-99"])).schema
    return msgspec.json.decode(msgspec.json.encode(found), type=Schema)


def encoded(data, schema):
    cells = load(data, schema).cells(range(len(schema.columns)))
    return cells.values[cells.slots].T.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "code;price;day;region\n007;1.234;02/01/1970;NA\n",
        "Region, Day ,id,PRICE,code\nNA,02/01/1970,9,1234,007\n",
        "007;1.234;02/01/1970;NA\n",
        "New orders\n\ncode;price;day;region;y\n7;1234.0;1970-01-02; na ;\n",
    ],
)
def test_one_row_reads_as_the_training_file_did(text, schema, save):
    assert encoded(save(text), schema) == [[0, 1234, 86400, 1]]


def test_rows_in_memory(schema):
    row = {"code": 7, "price": "1.234", "day": pd.Timestamp("1970-01-02"), "region": "NA"}
    frame = pd.DataFrame([row], index=[9]).astype({"region": "category"})
    for data in (
        row,
        [row],
        frame,
        frame.iloc[0],
        frame[frame.columns[::-1]],
        [list(row.values())],
    ):
        assert encoded(data, schema) == [[0, 1234, 86400, 1]]


def test_a_plain_dict_is_encoded_as_a_frame_is():
    schema = prepare({"n": [1.5, 2], "c": ["u", "v"], "b": [True, False], "y": [0, 1]}).schema
    np.testing.assert_array_equal(encoded({"b": True, "c": "v", "n": 3}, schema), [[3, 1, 1]])
    np.testing.assert_array_equal(encoded({"b": 0, "c": None, "n": 3}, schema), [[3, np.nan, 0]])


def test_unseen_levels_strays_and_markers_are_missing(schema, notes):
    data = {"code": ["99", "99", "?"], "price": [-99, "soon", None], "region": ["SA", None, ""]}
    cells = load(data, schema).cells([0, 1, 3])
    assert np.isnan(cells.values).all()
    assert cells.slots.tolist() == [0, 1, -1, 2]
    assert "2 cells of 'code' ('99'), 1 cell of 'region' ('SA')" in notes.text
    assert "'soon' (row 2)" in notes.text


def test_what_cannot_be_matched_is_named(schema):
    with pytest.raises(RulewoodError, match="needs the column 'price'"):
        load({"code": "12"}, schema).cells([0, 1])
    with pytest.raises(RulewoodError, match="has 2 columns, but the model expects 4"):
        load(np.zeros((1, 2)), schema)
    with pytest.raises(RulewoodError, match="should hold dates"):
        load({"day": [45000]}, schema).cells([2])
    with pytest.raises(RulewoodError, match="target column 'y' is absent"):
        load({"code": "12"}, schema).truth()
    twins = prepare({"a": [1], "A": [2], "y": [0]}).schema
    with pytest.raises(RulewoodError, match="needs the column 'a'"):
        load({"A": 2}, twins).cells([0])


def test_a_column_of_something_else_is_refused(schema, save):
    with pytest.raises(RulewoodError, match=r"should hold dates, but has '45070' \(line 2\)"):
        load(save("day,code\n45070,12\n"), schema).cells([2])
    with pytest.raises(RulewoodError, match="should hold numbers, but has 'a'"):
        load({"price": list("abcd")}, schema).cells([1])
    assert np.isnan(load({"price": ["5k"]}, schema).cells([1]).values).all()


def test_arrays_are_read_in_place_and_may_carry_the_target(save):
    array = np.array([[0.5, 1, 7], [1.5, 0, 8]])
    schema = prepare(array, Roles(target="x1")).schema
    source = load(array, schema)
    cells = source.cells([1])
    assert np.shares_memory(cells.values, array)
    assert cells.values[cells.slots[1]].tolist() == [7, 8]
    assert source.truth().target.tolist() == [1, 0]
    assert load(source, schema) is source
    assert source.cells([]).values.shape[1] == len(source) == 2
    for data in (array[:1, [0, 2]], save("p,q\n0.5,7\n"), save("0.5,7\n", "bare.csv")):
        assert encoded(data, schema) == [[0.5, 7]]


def test_truth_keeps_every_row(schema, save):
    truth = load({"y": ["B", "new", "?", "a"], "w": [1, 2, 0, 3]}, schema).truth("w")
    np.testing.assert_array_equal(truth.target, [1, 2, np.nan, 0])
    assert (truth.classes, truth.weights.tolist()) == (("a", "b", "new"), [1, 2, 0, 3])
    numbered = prepare({"x": [1, 2], "y": [0, 1]}).schema
    assert load(save("x,y\n1,1.0\n2,5\n"), numbered).truth().classes == (0, 1, 5)


@pytest.fixture
def source(schema, save):
    text = "code,price,=note,prediction\n007,1.50,=1+1,-3\n12,-2,http://a.example,+\n"
    return load(save(text), schema)


PREDICTED = {"prediction": np.array(["@a", "-"], dtype=object), "p": np.array([0.25, 1.0])}


def test_csv_carries_the_input_as_written_and_no_formula(source, tmp_path, capsys):
    expected = [
        ["code", "price", "'=note", "prediction_2", "prediction", "p"],
        ["007", "1.50", "'=1+1", "-3", "'@a", "0.25"],
        ["12", "-2", "http://a.example", "+", "-", "1.0"],
    ]
    write_predictions(PREDICTED, None, source, True)
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == expected
    write_predictions(PREDICTED, str(tmp_path / "out.tsv.gz"), source, True)
    text = gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()).decode()
    assert list(csv.reader(io.StringIO(text), delimiter="\t")) == expected


def test_a_long_file_is_carried_as_written_too(schema, save, capsys):
    long = load(save("price,other\n" + "1.50,?\n" * 20_000 + "\n"), schema)
    write_predictions({"p": np.zeros(len(long), dtype=int)}, None, long, True)
    assert capsys.readouterr().out == "price,other,p\n" + "1.50,?,0\n" * 20_000


def test_excel_and_parquet_keep_text_as_text(source, tmp_path):
    expected = [("007", 1.5, "=1+1", "@a", 0.25), ("12", -2, "http://a.example", "-", 1)]
    for name in ("out.xlsx", "out.parquet"):
        write_predictions(PREDICTED, str(tmp_path / name), source, ["code", "price", "=note"])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values)[1:] == pl.read_parquet(tmp_path / "out.parquet").rows() == expected
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


def test_a_failed_write_leaves_the_old_file(source, save):
    path = save("old", "out.xlsx")
    with pytest.raises(RulewoodError, match="no column 'cost' for keep"):
        write_predictions(PREDICTED, str(path), source, ["cost"])
    with pytest.raises(RulewoodError, match="characters a cell"):
        write_predictions({"p": np.array(["x" * 40_000] * 2)}, str(path), source, False)
    assert path.read_text() == "old"


def test_shares_and_per_cents_are_not_taken_for_each_other(tmp_path):
    shares = {"rate": [0.07, 0.5, 0.25], "y": ["a", "b", "a"]}
    per_cents = {"rate": ["7%", "50%", "25%"], "y": ["a", "b", "a"]}
    pl.DataFrame(shares).write_excel(tmp_path / "sheet.xlsx")
    for trained, new in (
        (tmp_path / "sheet.xlsx", per_cents),
        (per_cents, tmp_path / "sheet.xlsx"),
    ):
        with pytest.raises(RulewoodError, match=r"'rate'.*as the training table did"):
            load(new, prepare(trained).schema).cells([0])
    plain = prepare({"rate": [7, 50, 25], "y": ["a", "b", "a"]}).schema
    assert load(per_cents, plain).cells([0]).values.tolist() == [[7, 50, 25]]
