"""The two formats that declare their columns."""

import re
from datetime import datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rulewood.errors import RulewoodError
from rulewood.tables import load, prepare, read

with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

HEADER = "@relation r\n@attribute n numeric\n@attribute c {z, a}\n@data\n"
WHOLE = r"""% a comment
@RELATION 'all of it'
@attribute 'a number' INTEGER [0,9] % a range
@attribute level { 'a, b', 'it\'s',
                   '?' }
@attribute note string
@attribute day date "dd/MM/yyyy HH:mm"
@attribute class {TRUE, FALSE}
@data
1, 'a, b', "x\ty", '05/03/2024 14:30', FALSE
?,'?',?,?,TRUE, {2.5}
% between rows

{1 'it\'s', 4 FALSE} {3}
4	'it\'s'	plain	?	TRUE % after a row
"""
NAMES = """| a comment
good, bad\\, really.   | the classes
weight: continuous.
id: ignore.
colour: red, light  blue,
        1.5, a\\:b
shape: discrete 2.
"""
DATA = """1.5, r1, light blue, round, good.
| a comment
?, r2, a\\:b, flat, bad\\, really. | 7
2,r3,1.5,?,good"""


def test_the_whole_of_arff(save):
    frame = read(save(WHOLE, "t.arff"))
    assert frame.drop("__weight__").rows() == [
        (1, "a, b", "x\ty", datetime(2024, 3, 5, 14, 30), "FALSE"),
        (None, "?", None, None, "TRUE"),
        (0, "it's", None, datetime(1970, 1, 1), "FALSE"),
        (4, "it's", "plain", None, "TRUE"),
    ]
    assert frame.schema["level"] == pl.Enum(["a, b", "it's", "?"])


def test_arff_weights_and_declared_order_reach_the_table(save):
    path = save(WHOLE, "t.arff")
    for table in (prepare(path), prepare(read(path))):
        assert table.weights.tolist() == [1, 2.5, 3, 1]
        assert table.schema.classes == ("TRUE", "FALSE")
        assert table.schema.inputs == ("a number", "level", "note", "day")
        assert table.values[1].tolist() == [0, 2, 1, 1]
        assert load(path, table.schema).truth().weights.tolist() == [1, 2.5, 3, 1]


def test_relational_values_are_lists_of_records(save, notes):
    header = "@attribute bag relational\n@attribute n real\n@attribute c {a,b}\n@end bag\n"
    path = save(header + "@attribute y {p,q}\n@data\n'1,a\\n2,?',p\n'',q\n?,p\n", "t.arff")
    records = [{"n": 1, "c": "a"}, {"n": 2, "c": None}]
    assert read(path)["bag"].to_list() == [records, [], None]
    assert prepare(path).schema.columns[0].name == "number of rows"
    assert "form 3 bags" in notes.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,z\n2,b\n", "line 6: 'b' in 'c' is not a declared value"),
        (HEADER + "1,z\n\nx,a\n", "line 7: 'x' in 'n' is not a number"),
        (HEADER + "1\n", "line 5: 1 value, but 2 attributes"),
        (HEADER + "1,'z\n", "line 5: a quote is not closed"),
        (HEADER + "{2 a}\n", "line 5: expected a new index below 2"),
        (HEADER + "1,z,{x}\n", "line 5: the weight 'x'"),
        ("@attribute c {a,\n@data\n", "line 1: .* no closing brace"),
        ("@attribute d date\n@data\n2024-13-01\n", "line 3: .* not a date"),
        ("@attribute n numeric\n1\n", "no @data"),
        ("@attribute r relational\n" * 5000 + "@data\n", "line 21: .* limit of 20"),
    ],
    ids=lambda value: value[-20:],
)
def test_arff_errors_give_the_line(text, message, save):
    with pytest.raises(RulewoodError, match=message):
        read(save(text, "t.arff"))


@pytest.mark.parametrize("name", ["t.names", "t.data", "t.test", "t"])
def test_the_whole_of_c45(name, save, tmp_path):
    save(NAMES, "t.names"), save(DATA, "t.data"), save(DATA, "t.test")
    frame = read(tmp_path / name)
    assert frame.columns == ["weight", "colour", "shape", "class"]
    assert frame.rows() == [
        (1.5, "light blue", "round", "good"),
        (None, "a:b", "flat", "bad, really"),
        (2, "1.5", None, "good"),
    ]
    assert frame.schema["colour"] == pl.Enum(["red", "light blue", "1.5", "a:b"])


@pytest.mark.parametrize(
    ("names", "rows", "message"),
    [
        (NAMES, DATA + "\n1,r,red,thin,good", r"t\.data: line 5: 'shape' has more than the 2"),
        (NAMES, "1,r,pink,flat,good", r"t\.data: line 1: 'pink' in 'colour'"),
        (NAMES, "\n1,r,red,good", r"t\.data: line 2: 4 values"),
        (NAMES + "stray.\n", DATA, r"t\.names: line 8: expected 'name: type'"),
        ("x: continuous.\n", "1", r"t\.names: line 1: the classes"),
    ],
    ids=range(5),
)
def test_c45_errors_give_the_line(names, rows, message, save):
    save(rows, "t.data")
    with pytest.raises(RulewoodError, match=message):
        read(save(names, "t.names"))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("y.\nx: continuous.\ny: a, b.", "line 3: naming 'y' as the target"),
        ("a, b.\nx: date.", "line 2: the type 'date'"),
        ("a, b.\nx: [ordered] 1, 2.", r"line 2: '\[ordered\]'"),
        ("a, b.\nx: continuous.\nz := x + 1.", "line 3: the formula for 'z'"),
    ],
)
def test_additions_of_c50_are_named(names, cause, save):
    save("1,a\n", "t.data")
    with pytest.raises(RulewoodError, match=f"{cause} is C5.0's addition"):
        read(save(names, "t.names"))


def test_a_case_weight_is_a_weight_and_no_predictor(save):
    save("1,3,a\n2,1,b\n", "t.data")
    table = prepare(save("a, b.\nx: continuous.\ncase weight: continuous.", "t.names"))
    assert (table.weights.tolist(), table.schema.inputs) == ([3, 1], ("x",))


def test_a_data_file_beside_prose_is_read_by_itself(save):
    save("1. Title: Plants\n\nThis set has three rows.\nEach is a plant.\nEnjoy\n", "t.names")
    assert read(save("1.5,a\n2.5,b\n3.5,a\n", "t.data")).shape == (3, 2)


def quoted(text):
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r") + "'"


@with_files
@given(
    st.lists(st.text("ab ,'\"\\{}%?\n\ré", max_size=5), min_size=1, max_size=4, unique=True),
    st.lists(st.floats(allow_nan=False), min_size=4, max_size=4),
    st.booleans(),
)
def test_any_arff_values_read_back(save, levels, numbers, sparse):
    rows = list(zip(numbers, levels, strict=False))
    shape = "{{0 {}, 1 {}}}\n" if sparse else "{},{}\n"
    text = f"@attribute n real\n@attribute c {{{','.join(map(quoted, levels))}}}\n@data\n"
    text += "".join(shape.format(number, quoted(level)) for number, level in rows)
    assert read(save(text, "t.arff")).rows() == rows


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        added = draw(st.text(",'\"{}\\%?\n|:.@ a1", max_size=2))
        text = text[:at] + added + text[at + draw(st.integers(0, 6)) :]
    return text


def reads_or_refuses(path):
    try:
        assert read(path).width
    except RulewoodError as error:
        assert re.fullmatch(r".*t\.(arff|names|data): .+", str(error))


@with_files
@given(damaged(WHOLE))
def test_damaged_arff_is_read_or_refused(save, text):
    reads_or_refuses(save(text, "t.arff"))


@with_files
@given(damaged(NAMES) | st.just(NAMES), damaged(DATA) | st.just(DATA))
def test_damaged_c45_is_read_or_refused(save, names, rows):
    save(rows, "t.data")
    reads_or_refuses(save(names, "t.names"))
