"""One table, saved in each way that people save tables, must give one model."""

import csv
import gzip
import io
import random
import sys
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulewood as rw
from rulewood.tables import load, prepare, read

NAMES = ["day", "city", "code", "price", "share", "member", "bought"]


def make_rows(count):
    draw = random.Random(1)
    rows = []
    for at in range(count):
        price = None if at % 9 == 4 else round(draw.uniform(5, 3000), 2)
        city = None if at % 11 == 7 else draw.choice(["Köln", "Bath, UK", "New York"])
        day = date(2024, 1, 1) + timedelta(draw.randrange(300))
        bought = "yes" if (price or 0) > 1400 or city == "Köln" else "no"
        code = draw.choice(["007", "012", "110"])
        rows.append([day, city, code, price, draw.randrange(100), draw.random() < 0.5, bought])
    return rows


def as_text(rows, separator=",", gap="", names=NAMES, quoting=csv.QUOTE_MINIMAL, **spell):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerows([names] if names else [])
    for row in rows:
        pairs = zip(NAMES, row, strict=True)
        writer.writerow(gap if it is None else spell.get(name, str)(it) for name, it in pairs)
    return out.getvalue()


def european(price):
    return f"{price:,.2f}".translate(str.maketrans(",.", ".,"))


def insert_line(text, at, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:at], line, *lines[at:]])


def vary_case(rows):
    return [[*row[:-1], row[-1].upper() if at % 7 == 3 else row[-1]] for at, row in enumerate(rows)]


FORMS = {
    "clean": as_text,
    "semicolons": lambda rows: as_text(rows, ";"),
    "tabs": lambda rows: as_text(rows, "\t"),
    "bars": lambda rows: as_text(rows, "|"),
    "sep line": lambda rows: "sep=;\n" + as_text(rows, ";"),
    "all quoted": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL),
    "space after comma": lambda rows: as_text(rows, "\1", quoting=csv.QUOTE_ALL).replace(
        "\1", ", "
    ),
    "decimal comma": lambda rows: as_text(rows, ";", price=lambda it: str(it).replace(".", ",")),
    "quoted decimal comma": lambda rows: as_text(rows, price=european),
    "thousands points": lambda rows: as_text(rows, ";", price=european),
    "thousands commas": lambda rows: as_text(rows, price="{:,.2f}".format),
    "thousands spaces": lambda rows: as_text(rows, price=lambda it: f"{it:,}".replace(",", "\xa0")),
    "dollars, per cent": lambda rows: as_text(rows, price="${:,.2f}".format, share="{}%".format),
    "euros": lambda rows: as_text(rows, ";", price=lambda it: european(it) + " €"),
    "units": lambda rows: as_text(rows, price="{} kg".format),
    "exponents": lambda rows: as_text(rows, price="{:.6e}".format, share="{:.1f}".format),
    **{
        name: lambda rows, name=name: as_text(rows).encode(name)
        for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    },
    "decomposed accents": lambda rows: as_text(rows).replace("ö", "o\u0308"),
    "gzip": lambda rows: gzip.compress(as_text(rows).encode()),
    "crlf": lambda rows: as_text(rows).replace("\n", "\r\n"),
    "cr": lambda rows: as_text(rows).replace("\n", "\r"),
    "mixed line ends": lambda rows: as_text(rows).replace("yes\n", "yes\r\n"),
    "no last line end": lambda rows: as_text(rows).rstrip(),
    "title": lambda rows: "Sales, by day\n\n" + as_text(rows),
    "padded title": lambda rows: "Sales,,,,,,\nBy:,me,,,,,\n,,,,,,\n" + as_text(rows),
    "group names": lambda rows: "When,Where,,How much,,,\n" + as_text(rows),
    "units row": lambda rows: insert_line(as_text(rows), 1, ",,,EUR,%,,\n"),
    "units row of dashes": lambda rows: insert_line(as_text(rows), 1, ",,,-,-,,\n"),
    "joined with byte-order marks": lambda rows: (
        as_text(rows[:-20]).encode("utf-8-sig") + as_text(rows[-20:]).encode("utf-8-sig")
    ),
    "row count": lambda rows: as_text(rows) + f"({len(rows)} rows)\n",
    "rows of spaces": lambda rows: as_text(rows, gap="?") + " , , , , , , \n",
    "footer": lambda rows: as_text(rows) + "\nSource: our shop\n",
    "totals": lambda rows: as_text(rows) + "Total,,,123456.5,999,,\n",
    "blank rows": lambda rows: insert_line(as_text(rows), 3, "\n  \n") + "\n\n",
    "rows of separators": lambda rows: as_text(rows) + ",,,,,,\n" * 3,
    "empty columns": lambda rows: "".join(f",{it},\n" for it in as_text(rows).splitlines()),
    "header twice": lambda rows: as_text(rows[:20]) + as_text(rows[20:]),
    "padded names": lambda rows: as_text(rows, names=[f" {name} " for name in NAMES]),
    "padded cells": lambda rows: as_text(rows, **dict.fromkeys(NAMES, " {}  ".format)),
    "letter case": lambda rows: as_text(vary_case(rows), member=lambda it: str(it).upper()),
    **{
        f"gaps as {gap!r}": lambda rows, gap=gap: as_text(rows, gap=gap)
        for gap in [" ", "?", "NA", "N/A", "null", "NaN", "#N/A"]
    },
    **{
        f"dates as {it}": lambda rows, it=it: as_text(rows, day=lambda day: day.strftime(it))
        for it in [
            *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d/%m/%y", "%d %b %Y", "%d-%b-%y"],
            *["%B %d, %Y", "%Y-%m-%dT00:00:00Z", "%a, %d %b %Y 12:00 AM"],
        ]
    },
}


def expected_table(rows):
    """The table that the rows are, with no text to be interpreted."""
    frame = pl.DataFrame(rows, schema=NAMES, orient="row")
    return prepare(frame.cast({name: pl.Enum(levels(frame[name])) for name in ("city", "code")}))


def levels(column):
    return sorted(set(column.drop_nulls()))


def assert_same(table, expected):
    assert table.schema == expected.schema
    np.testing.assert_array_equal(table.values, expected.values)
    np.testing.assert_array_equal(table.target, expected.target)


# The longer table is read by Polars where its form allows, and the shorter never is.
@pytest.fixture(scope="module", params=[60, 2400])
def rows(request):
    return make_rows(request.param)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form, rows, save):
    path, expected = save(FORMS[form](rows)), expected_table(rows)
    assert_same(prepare(path), expected)
    assert_same(prepare(read(path)), expected)
    source = load(path, expected.schema)
    np.testing.assert_array_equal(source.cells(range(6)).values, expected.values)
    np.testing.assert_array_equal(source.truth().target, expected.target)


def test_untidy_and_clean_files_print_the_same_model(save):
    rows = make_rows(60)
    untidy = "Sales\n\n" + as_text(rows, ";", "?", price=european)
    model = rw.learn(save(untidy.encode("utf-16"), "untidy.csv"), method="c45")
    assert model.size > 1
    assert str(model) == str(rw.learn(save(as_text(rows)), method="c45"))


def test_no_header(rows, save, notes):
    table, expected = prepare(save(as_text(rows, names=None))), expected_table(rows)
    assert table.schema.inputs == ("x0", "x1", "x2", "x3", "x4", "x5")
    np.testing.assert_array_equal(table.values, expected.values)
    assert "--header" in notes.text


def test_standard_input(rows, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(as_text(rows).encode())))
    assert_same(prepare("-"), expected_table(rows))


@pytest.mark.parametrize("untidy", [False, True])
def test_excel(untidy, tmp_path):
    rows, book = make_rows(60), openpyxl.Workbook()
    sheet = book.active
    if untidy:
        sheet.append(["About", "this workbook"])
        sheet = book.create_sheet("Data")
        sheet.append([None, "Sales"])
        sheet.append([])
    for row in [NAMES, *rows]:
        sheet.append([None] * untidy + row)
    book.save(tmp_path / "table.xlsx")
    assert_same(prepare(tmp_path / "table.xlsx"), expected_table(rows))


def test_tables_in_memory_and_parquet(rows, tmp_path):
    frame, expected = pl.DataFrame(rows, schema=NAMES, orient="row"), expected_table(rows)
    frame.write_parquet(tmp_path / "table.parquet")
    texts = pd.read_csv(io.StringIO(as_text(rows, gap="?")), dtype=str)
    for data in [
        *[frame, frame.lazy(), frame.to_dicts(), frame.to_dict(as_series=False)],
        *[frame.to_pandas(), frame.to_pandas().convert_dtypes(), texts, texts.astype(object)],
        frame.to_pandas(use_pyarrow_extension_array=True),
        pd.DataFrame(rows, columns=NAMES, dtype=object),
        pa.Table.from_pylist(frame.to_dicts()),
        frame.cast({"city": pl.Categorical}),
        tmp_path / "table.parquet",
    ]:
        assert_same(prepare(data), expected)
        cells = load(data, expected.schema).cells(range(6))
        np.testing.assert_array_equal(cells.values, expected.values)
    for data in [rows, np.array(rows, dtype=object)]:
        np.testing.assert_array_equal(prepare(data).values, expected.values)


def test_a_stored_pandas_index_is_not_the_target(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 0.5], "y": ["a", "b", "a"]}, index=[7, 2, 5])
    frame.to_parquet(tmp_path / "table.parquet")
    for data in (tmp_path / "table.parquet", pa.Table.from_pandas(frame)):
        assert_same(prepare(data), prepare(frame))


@pytest.mark.parametrize("ordered", [False, True])
def test_arrow_dictionaries_keep_their_labels(ordered):
    cells = pd.Categorical([10, 9, None, 10], [10, 9] if ordered else [9, 10], ordered)
    frame = pd.DataFrame({"x": cells, "y": cells[::-1]})
    table = prepare(pa.Table.from_pandas(frame))
    assert_same(table, prepare(frame))
    assert set(table.schema.classes) == {9, 10}
