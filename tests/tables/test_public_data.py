"""Real files, against their published descriptions and against SciPy's reader."""

import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.io import arff

from rulewood.errors import RulewoodError
from rulewood.tables import Roles, prepare, read

MUST_FAIL = {"scipy-test2.arff": "line 15", "scipy-test3.arff": "line 3"}
# The description counts all the rows of this sheet; 227 of them are countries.
OTHER_HEIGHTS = {"energy-indicators.xls": 227}


def described(data, folder):
    """Each file's name with the figures that SOURCES.md gives for its rows and its columns."""
    section = (data / "SOURCES.md").read_text("utf-8").split(f"## {folder}/")[1].split("\n## ")[0]
    for name, *cells in re.findall(r"^\| `(.+?)` \| (.+?) \| (.+?) \|", section, re.MULTILINE):
        rows, columns = ([*map(int, re.findall(r"\d+", it.replace(",", "")))] for it in cells)
        yield name, rows, columns[0]


@pytest.mark.parametrize("folder", ["uci", "messy", "format-samples", "multi-instance"])
def test_files_have_the_described_shape(folder, data):
    files = list(described(data, folder))
    assert {name for name, *_ in files} == {path.name for path in (data / folder).iterdir()}
    for name, rows, width in files:
        if name in MUST_FAIL:
            with pytest.raises(RulewoodError, match=MUST_FAIL[name]):
                read(data / folder / name)
        else:
            assert read(data / folder / name).shape == (OTHER_HEIGHTS.get(name, rows[0]), width), (
                name
            )


def test_c45_sets_have_the_described_shape(data):
    sets = list(described(data, "c45"))
    assert len(sets) == len(list((data / "c45").glob("*.names")))
    for name, rows, width in sets:
        for ending, height in zip(["data", "test"], rows, strict=False):
            assert read(data / "c45" / f"{name.split('.')[0]}.{ending}").shape == (height, width)


@pytest.mark.parametrize("name", ["credit-g", "hypothyroid", "labor", "vote", "segment"])
def test_arff_cells_are_scipys(name, data):
    path = data / "uci" / f"{name}.arff"
    records, _ = arff.loadarff(path)
    for column, field in zip(read(path), records.dtype.names, strict=True):
        if column.dtype == pl.Float64:
            np.testing.assert_array_equal(column.to_numpy(), records[field])
        else:
            expected = [cell.decode().strip("'") for cell in records[field]]
            assert column.cast(pl.String).fill_null("?").to_list() == expected


def test_messy_cells(data):
    messy = data / "messy"
    for name in ("AirQualityUCI.csv", "AirQualityUCI.xlsx"):
        assert read(messy / name).row(0)[:4] == (date(2004, 3, 10), "18:00:00", 2.6, 1360)
    assert read(messy / "gdp_per_capita.csv")["2015"][1] == 3995.383
    assert read(messy / "telco-churn.csv")["TotalCharges"].null_count() == 11
    assert read(messy / "student-por.csv")["G1"].dtype == pl.Int64
    assert read(messy / "world_bank.csv")["1960"][1] == 537777811.111111
    assert read(messy / "energy-indicators.xls")["Energy Supply"][0] == 321
    assert {"Indicator", "INDICATOR"} < set(read(messy / "oecd_bli_2015.csv").columns)
    schema = prepare(messy / "titanic.csv", Roles(target="Survived")).schema
    assert set(schema.inputs) - {it.name for it in schema.columns} == {
        "PassengerId",
        "Name",
        "Ticket",
    }
