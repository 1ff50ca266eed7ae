"""What is particular to SQL: dialects, names, segments."""

import sqlite3

import polars as pl
import pytest
import sqlglot
from export_runners import DATABASES, in_sqlite
from export_samples import KINDS, TOWNS, sample
from sqlglot import exp

import rulewood as rw

PARSERS = {"mysql": "mysql", "sqlserver": "tsql"} | {
    it: it for it in ("spark", "bigquery", "snowflake")
}
CHOICES = exp.Case, exp.If, exp.Coalesce, exp.Nullif
SMALL = {"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}


def nesting(query):
    """SQL Server turns COALESCE and NULLIF into CASE too."""
    depths = {}
    for node in query.walk():
        is_choice = isinstance(node, CHOICES) and not isinstance(node.parent, exp.Case)
        depths[id(node)] = depths.get(id(node.parent), 0) + (is_choice or type(node) is exp.Case)
    return max(depths.values())


@pytest.mark.parametrize("dialect", PARSERS)
@pytest.mark.parametrize("kind", ["oblique", "c45 with costs", "vote", "bayes with curves"])
def test_other_dialects_parse_and_keep_text_as_text(dialect, kind):
    model = sample(kind)[0]
    text = rw.export(model, "sql", dialect=dialect, table="bank.it's")
    (query,) = sqlglot.parse(text, PARSERS[dialect])
    names = {it.name for it in query.find_all(exp.Column) if not it.name.startswith("rw_")}
    assert names - {"*"} == {model.schema.columns[at].name for at in model.used}
    assert {it.name for it in query.find_all(exp.Literal, exp.National)} >= {*TOWNS, *model.classes}
    assert ("bank", "it's") in {(it.db, it.name) for it in query.find_all(exp.Table)}


@pytest.mark.parametrize("kind", KINDS)
def test_sql_server_gets_few_nested_cases(kind):
    text = rw.export(sample(kind)[0], "sql", dialect="sqlserver")
    assert nesting(sqlglot.parse_one(text, "tsql")) <= 4


@pytest.mark.parametrize("dialect", DATABASES)
@pytest.mark.parametrize("kind", ["tree", "c45", "oblique", "ripper", "majority"])
def test_a_where_selects_just_its_segment(dialect, kind):
    model, frame = sample(kind)
    frame, run = frame.with_columns(id=pl.int_range(len(frame))), DATABASES[dialect]
    whole = run(rw.export(model, "sql", dialect=dialect, keep=["id"]), frame)
    for number in {1, min(2, model.size), (model.size + 1) // 2, model.size}:
        query = rw.export(model, "sql", dialect=dialect, segment=number, keep=["id"])
        assert sorted(run(query, frame)) == [(row[-1],) for row in whole if row[-2] == number]


@pytest.mark.parametrize("dialect", DATABASES)
def test_a_tables_own_columns_are_carried_and_never_taken_for_results(dialect):
    model = rw.learn(SMALL, method="id3")
    frame = pl.DataFrame({"segment": [50], "x": [9], "prediction": ["old"]})
    (row,) = DATABASES[dialect](rw.export(model, "sql", dialect=dialect), frame)
    assert row[:4] == ("b", 0, 1, 2) and row[-3:] == (50, 9, "old")


def test_results_give_way_to_columns_of_the_training_table(caplog):
    model = rw.learn({"Segment": SMALL["x"], "y": SMALL["y"]}, method="id3")
    assert "`segment_2`" in rw.export(model, "sql") and "'segment_2'" in caplog.text


def test_columns_can_have_other_names():
    query = rw.export(rw.learn(SMALL, method="id3"), "sql", columns={"x": "X 1"}, keep=[])
    assert in_sqlite(query, pl.DataFrame({"X 1": [9]})) == [("b", 0, 1, 2)]


def test_names_can_be_folded_as_an_unquoted_create_table_does():
    model = rw.learn({"MonthlyPay": SMALL["x"], "y": SMALL["y"]}, method="id3")
    query = rw.export(model, "sql", dialect="postgres", case="lower", keep=[])
    assert DATABASES["postgres"](query, pl.DataFrame({"monthlypay": [9]})) == [("b", 0, 1, 2)]


def test_sqlite_stops_at_an_absent_column_and_at_a_date_that_it_cannot_read():
    model = rw.learn({"day": ["05/03/2024", "25/03/2024"], "y": ["a", "b"]}, method="id3")
    with pytest.raises(sqlite3.OperationalError, match="no such column: day"):
        in_sqlite(rw.export(model, "sql"), pl.DataFrame({"date": ["2024-03-05"]}))
    with pytest.raises(sqlite3.OperationalError, match="25/03/2024"):
        in_sqlite(rw.export(model, "sql"), pl.DataFrame({"day": ["25/03/2024"]}))


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (SMALL, {"dialect": "oracle"}, "no SQL dialect 'oracle'"),
        (SMALL, {"table": "bank."}, "needs a name"),
        (SMALL, {"segment": 3}, "from 1 to 2"),
        (SMALL, {"segment": "1"}, "segment"),
        (SMALL, {"columns": {"z": "x"}}, "no 'z'"),
        (SMALL, {"tabel": "t"}, "did you mean 'table'"),
        ({"X": [0, 1, 0, 1], **SMALL}, {}, "letter case"),
        ({"X": [0, 1, 0, 1], **SMALL}, {"dialect": "postgres", "case": "lower"}, "letter case"),
        (SMALL, {"keep": [1]}, "not the name of a column"),
        (SMALL, {"table": "a\0"}, "NUL"),
    ],
)
def test_refusals(table, options, cause):
    with pytest.raises(rw.RulewoodError, match=cause):
        rw.export(rw.learn(pl.DataFrame(table), method="id3"), "sql", **options)


def test_a_vote_has_no_where():
    with pytest.raises(rw.RulewoodError, match="no WHERE"):
        rw.export(sample("vote")[0], "sql", segment=1)
