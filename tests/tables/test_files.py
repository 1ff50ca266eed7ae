"""The layout of delimited files and sheets, and what is refused."""

import csv
import gzip
import io
import re
from datetime import datetime, time

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rulewood.errors import RulewoodError
from rulewood.tables import Reading, Roles, prepare, read
from rulewood.tables.bulk import read_bulk
from rulewood.tables.deciding import decide
from rulewood.tables.delimited import read_delimited
from rulewood.tables.options import Expected
from rulewood.tables.spelling import Speller

LONG = "a,b,c\n" + "1,some words,2.5\n" * 8000
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("\n \n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 fields, but the header has 3"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4 has 2 fields"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 fields"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote is not closed"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "line 2: a quote is not closed"),
        (LONG + "1,short\n1,x,2\n", "line 8002 has 2 fields"),
        (LONG + "1,x,2,long\n", "line 8002 has 4 fields"),
        (gzip.compress(LONG.encode(), mtime=0)[:-20], "gzip data is damaged"),
        (b"PK\x03\x04 not a workbook", "not a workbook"),
        (b"PAR1 not Parquet PAR1", "not a Parquet file"),
        (bytes(range(256)) * 4, "--encoding"),
        ("," * 100_000 + "x\n", "limit of 100,000"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_bad_files_get_one_line(content, message, save):
    with pytest.raises(RulewoodError, match=rf"table\.csv: .*{message}") as caught:
        read(save(content))
    assert "\n" not in str(caught.value)


def test_bad_paths_and_options(tmp_path, save):
    for path, options, message in [
        (tmp_path / "absent.csv", {}, "no such file"),
        (tmp_path, {}, "cannot read"),
        ("", {}, "cannot read"),
        ("a\0b", {}, "cannot read"),
        (save("a,b\n1,2\n"), {"seperator": ";"}, "did you mean 'separator'"),
        (save("a,b\n1,2\n"), {"separator": ";;"}, "one character"),
        (save("a,b\n1,2\n"), {"encoding": "none"}, "cannot be read as"),
        (save("a,b\n1,2\n"), {"skip_rows": -1}, "at least 0"),
    ]:
        with pytest.raises(RulewoodError, match=message):
            read(path, **options)


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        ("a,a, A ,\n1,2,3,4\n", ["a", "a_2", "A", "x3"], 1),
        (",a,b\n0,5,x\n1,7,y\n", ["x0", "a", "b"], 2),
        ("a,b\n1,x,\n2,y,\n", ["a", "b"], 2),
        ("a,empty,b\n1,,x\n", ["a", "empty", "b"], 1),
        ("land,2019,2020\nfr,1.5,2.5\nde,3.5,1.5\n", ["land", "2019", "2020"], 2),
        ("0,1,2\n5,3,9\n4,4,1\n", ["0", "1", "2"], 2),
        ("colour,size\nred,big\nblue,small\n", ["colour", "size"], 2),
        ("p,x,s\ne,x,s\ne,b,y\np,b,y\n", ["x0", "x1", "x2"], 4),
        ("1.5,,,a\n2,3,4,b\n5,6,8,a\n", ["x0", "x1", "x2", "x3"], 3),
        ("age,name\nunknown,Ann\n31,Bo\n45,Cy\n52,Di\n", ["age", "name"], 4),
        ("age,name\n30,Al\n\nunknown,Ann\n31,Bo\n45,Cy\n52,Di\n", ["age", "name"], 5),
        ("kind,n\nTotal,3\nPart,1\nPart,2\nTotal,5\n", ["kind", "n"], 4),
        ("a,b,c,d\n1,2,3,x\n4,5,6,y\n\n7,,,\n", ["a", "b", "c", "d"], 3),
        ('a,b\n5" nail,"two\nlines"\n6" nail,x\n', ["a", "b"], 2),
        ("a,b\n", ["a", "b"], 0),
        ("# one, two, three\na,b,c\n1,2,x\n3,5,y\n4,5,y\n", ["a", "b", "c"], 3),
        ("Made by,me\n\nsize,kind\n" + "big,a\nsmall,b\n" * 4, ["size", "kind"], 8),
        ("size,kind\n\n" + "big,a\nsmall,b\n" * 4, ["size", "kind"], 8),
        ("a,b,c\nNew York,1,u\nBath,2,v\n,,\nNew York,,\n", ["a", "b", "c"], 3),
        ("a,b,c\nunknown,pending,u\n1,2,v\n3,5,w\n4,5,w\n", ["a", "b", "c"], 4),
        ("a,b,c\nlate,lost,u\n1,2,v\n3,5,w\nlate,7,w\n4,5,w\n6,1,v\n", ["a", "b", "c"], 6),
        ("a,b,c,d\n\nAl Li,1,2,u\n\nBo Li,4,5,v\n\nCy Wu,7,,\n", ["a", "b", "c", "d"], 3),
        pytest.param("^a.*$,*\n" + "u,v\nw,x\n" * 60_000, ["^a.*$", "*"], 120_000, id="patterns"),
    ],
)
def test_layout(text, names, height, save):
    frame = read(save(text))
    assert (frame.columns, frame.height) == (names, height)


@pytest.mark.parametrize(
    ("ending", "rows_of_data"),
    [
        ("Total,11,5", 1),  # a firm
        ("Total Gas,,5", 1),
        (",11,5", 1),
        ("Mean,12,3", 1),
        ("Total,{sales},{stars}", 0),
        ("Total,{sales},3", 0),
        ("Total (all firms),{sales},{stars}", 0),
        (",{sales},{stars}", 0),
        ("Total,{sales},{stars}\nAverage,10.3,3\n\nSource: our survey", 0),
    ],
)
@pytest.mark.parametrize("repeats", [1, 5000])
def test_a_last_row_is_totals_only_if_it_adds_up(ending, rows_of_data, repeats, save):
    text = "firm,sales,stars\n" + "Shell,10,4\nBP,12,3\nEsso,9,2\n" * repeats
    frame = read(save(text + ending.format(sales=31 * repeats, stars=9 * repeats)))
    assert frame.height == 3 * repeats + rows_of_data


def test_a_long_file_with_a_footer_is_read_by_polars_and_keeps_its_lines(notes):
    text = "Title\n\n" + LONG + '2,"two\nlines",1.5\n\nsoon,x,1.5\n\nSource: a survey\n'
    frame = read_bulk(text.encode(), "file", Reading(), Expected())
    assert frame.height == 8002
    assert frame.place(8001) == f"line {text.splitlines().index('soon,x,1.5') + 1}"
    assert f"'Source: a survey' on line {len(text.splitlines())}" in notes.text


def test_a_long_file_is_not_read_more_leniently(save):
    days = "day,y\n" + "2024-02-10,a\n" * 9000 + "24-02-03,b\n"
    assert read(save(days), dates="ymd")["day"][-1].year == 2024
    points = "a,b\n" + '1.234,"2,5"\n' * 9000
    assert read(save(points)).row(0) == read(save(points[:100])).row(0) == (1234, 2.5)


def test_a_marker_that_first_comes_late_is_missing(save):
    frame = read(save(LONG + "NA,Rome,2.5\n1,NA,NA\n"))
    assert frame.tail(2).rows() == [(None, "Rome", 2.5), (1, None, None)]


def test_options_overrule_the_layout(save):
    assert read(save("a,b\nc,d\n"), header=False).rows() == [("a", "b"), ("c", "d")]
    assert read(save("5,9\n3,4\n"), header=True).columns == ["5", "9"]
    assert read(save("p,q\nr,s\na,b\nc,d\n"), skip_rows=2).columns == ["a", "b"]
    assert read(save("a  b\n1  2\n"), separator="space").rows() == [(1, 2)]
    assert read(save("a,b\nŁódź,1\n".encode("cp1250")), encoding="cp1250")["a"][0] == "Łódź"


def test_a_named_target_shows_the_header(save):
    path = save("text,spam\nbuy,spam\nhello,ham\nnow,spam\n")
    assert prepare(path, Roles(target="spam")).schema.inputs == ("text",)


@pytest.mark.parametrize("text", ["£5 or €6", "Köln 👩‍🔬", "5° µm ½", "é", "東京", "Москва"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_short_texts_are_decoded_rightly(text, encoding, save):
    cell = text.encode(encoding, errors="replace").decode(encoding) + "x"
    assert read(save(f"name,n\n{cell},1\n".encode(encoding)))["name"][0] == cell


def test_sheets_and_exact_cells(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    row = [1.2345678901234e-12, "007", datetime(2024, 3, 5, 14, 30), time(18), True]
    for cells in [list("abcde"), row]:
        book.active.append(cells)
    for cells in [["other", "n"], ["x", 1]]:
        (book["Second"] if "Second" in book else book.create_sheet("Second")).append(cells)
    book.save(path)
    assert read(path).rows() == [(*row[:3], "18:00:00", True)]
    assert read(path, sheet="second").rows() == read(path, sheet=2).rows() == [("x", 1)]
    with pytest.raises(RulewoodError, match="no sheet 'Third'"):
        read(path, sheet="Third")


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_sheets_numbers_are_not_spelled_as_its_text_is(options, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for cells in [["number", "text", "huge"], [1.234, "2,5", 1e20], [2.345, "3.456", 2e20]]:
        book.active.append(cells)
    book.save(path)
    assert read(path, **options).rows() == [(1.234, 2.5, 1e20), (2.345, 3456, 2e20)]


WORDS = st.text('ab ,;"\n|\t', max_size=6).map(lambda text: f"w{text}w")


@with_files
@given(
    st.lists(st.tuples(WORDS, st.integers(-99, 99), WORDS), min_size=1), st.sampled_from(",;\t|")
)
def test_what_python_writes_is_read_back(save, rows, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([["one", "two", "three"], *rows])
    expected = [(" ".join(a.split()), number, " ".join(b.split())) for a, number, b in rows]
    assert read(save(out.getvalue())).rows() == expected


@with_files
@given(st.text('a1,;"\n\r .0\t?é', max_size=40))
def test_any_text_is_read_or_refused_in_one_line(save, text):
    try:
        frame = read(save(text))
    except RulewoodError as error:
        assert re.fullmatch(r".*table\.csv: .+", str(error))
    else:
        assert frame.height <= len(text.splitlines())


CELLS = ["", " ", "7", "07", "1.5", " 2", "3 ", "x", "?", "NA", '"a,b"', 'a"b', '"', "2024-01-31"]
CELLS += ["Total", "24-01-31", "a note"]


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=5), min_size=1, max_size=3))
def test_polars_reads_a_long_file_as_python_does_or_declines(lines):
    regular = [f"{at % 13},{at % 5}.25,2024-02-{10 + at % 9},w{at % 3}" for at in range(210)]
    data = "\n".join(["n,x,day,word", *regular, *map(",".join, lines), ""]).encode()

    def outcome(frame):
        speller = Speller(frame, Reading())
        found = [decide("", frame.column(at), None, speller) for at in range(len(frame.names))]
        return [(typed.column, np.nan_to_num(typed.values, nan=-1).tolist()) for typed in found]

    if quick := read_bulk(data, "file", Reading(), Expected()):
        assert outcome(quick) == outcome(read_delimited(data, "file", Reading(), Expected()))
