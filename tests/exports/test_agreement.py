"""Every export, run for real, gives what `predict` gives. Each method's is in tests/contract."""

import math
import re
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from export_runners import (
    DATABASES,
    by_isolated_python,
    by_pmml,
    by_python,
    by_sql,
    by_swi,
    by_theory,
)
from export_samples import VARIANTS, assert_agrees, sample

import rulewood as rw

READERS = {**{name: by_sql(name) for name in DATABASES}, "python": by_python}
RUNNERS = {**READERS, "pmml": by_pmml, "swi": by_swi}
MARKERS = ["-200", "$999", "9999-12-31", "0000-00-00"]
every_runner = pytest.mark.parametrize("run", RUNNERS.values(), ids=RUNNERS)
every_reader = pytest.mark.parametrize("run", READERS.values(), ids=READERS)


@pytest.mark.parametrize(
    ("runner", "kind"),
    [(it, kind) for it in RUNNERS for kind in VARIANTS if it != "swi" or "bayes" not in kind],
)
def test_settings_that_change_a_models_shape(runner, kind):
    model, frame = sample(kind)
    assert_agrees(model, frame, RUNNERS[runner](model, frame))


def test_the_samples_have_what_they_stand_for():
    assert sample("oblique")[0].sums.size and sample("number model-tree")[0].features
    assert sample("deep c45")[0].depth > 9 and sample("number blend")[0].blends
    assert sample("vote")[0].combining == "vote"


@pytest.mark.parametrize("kind", ["tree", "c45", "oblique", "vote", "number model-tree"])
def test_a_theory_loads_the_prolog(kind):
    model, frame = sample(kind)
    assert_agrees(model, frame[::12], by_theory(model, frame[::12]))


@pytest.mark.parametrize("kind", ["c45", "bayes"])
def test_python_needs_no_packages(kind, tmp_path):
    model, frame = sample(kind)
    assert by_isolated_python(model, frame, tmp_path) == model.predict(frame).tolist()


@every_runner
def test_thresholds_of_every_size_are_exact(run):
    random = np.random.default_rng(1)
    values = random.normal(size=60) * 10.0 ** random.integers(-300, 300, 60)
    values = np.sort([*values, 0.2, 0.4, 1700000001, 1700000002, 1.2e308, 1.6e308])
    model = rw.learn({"x": values, "y": ["a", "b"] * 33}, method="id3")
    cuts = model.nodes["threshold"][~model.is_leaf]
    frame = pl.DataFrame({"x": [*np.nextafter(cuts, -np.inf), *cuts, *np.nextafter(cuts, np.inf)]})
    assert_agrees(model, frame, run(model, frame))


@every_runner
def test_a_very_deep_tree(run):
    model = rw.learn({"x": range(1200), "y": ["a", "b"] * 600}, method="id3", types={"x": "number"})
    frame = pl.DataFrame({"x": [0.0, 1.0, 601.0, 1198.0, 1199.0, None]})
    assert model.depth > 1000
    assert_agrees(model, frame, run(model, frame))


@every_runner
@pytest.mark.parametrize("labels", [(7, -3), (True, False), (0.5, -2.5)])
def test_labels_keep_their_type(run, labels):
    table = {"x": [1, 2, 8, 9], "y": [labels[0]] * 2 + [labels[1]] * 2}
    model = rw.learn(table, method="id3", task="classification")
    frame = pl.DataFrame({"x": [1.0, 9.0]})
    assert_agrees(model, frame, run(model, frame))


@every_runner
def test_rules_that_were_written_by_hand(run, tmp_path):
    (tmp_path / "rules.txt").write_text(
        "if town is missing then ask\n"
        "if town not in {Bath, York} and 2 * pay - debt > 10 then lend, p = 80%\n"
        "if town = York and joined < 2024-03-05 then lend\n"
        "if kids in {0, 1} then ask\n"
        "otherwise refuse\n"
    )
    model = rw.load(tmp_path / "rules.txt")
    frame = pl.DataFrame({"town": ["Bath", "York", "Paris", None]})
    for column in (
        {"pay": [6.0, 7.0, None]},
        {"debt": [2.0]},
        {"kids": [0, 5, None]},
        {"joined": [date(2024, 3, 4), date(2024, 3, 5), None]},
    ):
        frame = frame.join(pl.DataFrame(column), how="cross")
    if run is by_pmml:
        frame = frame.with_columns(pl.col("joined").cast(pl.Datetime))
    assert_agrees(model, frame, run(model, frame))


@every_reader
@pytest.mark.parametrize("kind", ["tree", "oblique", "bayes", "linear", "number model-tree"])
def test_nan_is_missing_and_infinity_is_not(run, kind):
    model, frame = sample(kind)
    odd = [math.nan, math.inf, -math.inf]
    cells = pl.DataFrame({"sample id": odd * 30, 'a"b`c]': np.repeat(odd, 30)})
    frame = pl.concat([frame[:90].with_columns(cells), frame[:90].with_columns(cells[:, 0])])
    assert_agrees(model, frame, run(model, frame))


@every_reader
def test_single_precision_is_compared_as_a_double(run):
    model = rw.learn({"x": [0.2, 0.4], "y": ["a", "b"]}, method="id3")
    frame = pl.DataFrame({"x": [0.3]}, {"x": pl.Float32})
    assert [run(model, frame)[0][0]] == model.predict(frame).tolist() == ["b"]


@every_reader
@pytest.mark.parametrize(
    "cells",
    [
        ["1", " 2 ", "3.5", "4e1", "-5", " ", "?", "NA", "", "#DIV/0!"],
        ["$1,200.50", "($3.00)", "$ -", "$7", "-$20.00", "$1,000,000.00", "n/a"],
        ["1.234,5", "2,5", "-0,25", "1.000", "17", "?"],
        ["<0.1", "0.1", "0.15", "200", ">200", "3", "<=0.05"],
        ["1 year", "2 years", "10 years", "2.5 years"],
        ["7%", "12.5%", "100%", "0%", "-200"],
        ["yes", "Yes", " YES ", "no", "maybe", "?"],
        ["New York", "New  York", "New\xa0York", "Köln", "KÖLN", "köln", "Köln", "Straße"],
        ["AA", "Aa", "aa", " AA", "AA"],
        ["007", "010", "100", "?"],
        ["TRUE", "false", "True", "NA"],
        ["5\t", "\xa07", "9", "1"],
        ["5", "inf", "-inf", "1"],
        ["5,5", "-200,0", "-7,5", "9,5", "$999"],
        ["$5", "$999", "$7", "$9"],
    ],
)
def test_text_is_read_as_in_training(run, cells):
    frame = pl.DataFrame({"x": cells * 3})
    labels = [f"c{at}" for at in range(len(cells))] * 3
    model = rw.learn(frame.with_columns(y=pl.Series(labels)), method="id3", na_values=MARKERS)
    assert model.size >= 2
    assert_agrees(model, frame, run(model, frame))


AMOUNTS = [-1300, -3, 0.5, 5, 12, 15, 125, 1200, 1200.5, 1234567]


@every_reader
@pytest.mark.parametrize("trained", [AMOUNTS, [f"{it:,}" for it in AMOUNTS]])
def test_usual_spellings_need_not_have_been_in_training(run, trained):
    model = rw.learn({"x": trained, "y": list("abcdefghij")}, method="id3")
    for sign in "$€£%":
        cells = ["1,200", "1,200.50", "-1,300", "1,234,567", "0.5", "5"]
        cells = [it + sign if sign in "€%" else sign + it for it in cells] + [" 12", "15\t", "?"]
        frame = pl.DataFrame({"x": cells + ["-$3"] * (sign == "$")})
        assert model.predict(frame).tolist()[:8] == list("hiajcdef")
        assert_agrees(model, frame, run(model, frame))


@every_reader
@pytest.mark.parametrize("cell", ["1,5", "0,125", "1.234,5", "1234,567", "(3)", "1 200", "<5"])
def test_another_spelling_of_a_number_stops_an_export(run, cell):
    model = rw.learn({"x": AMOUNTS, "y": list("abcdefghij")}, method="id3")
    with pytest.raises(Exception, match=re.escape(cell)):
        run(model, pl.DataFrame({"x": ["5", cell]}))


@pytest.mark.parametrize("dialect", DATABASES)
def test_stray_words_among_numbers_are_missing_to_sql(dialect):
    model = rw.learn({"n": AMOUNTS, "y": list("abcdefghij")}, method="id3", na_values=["9,9"])
    frame = pl.DataFrame({"n": ["5", "12", "$15", "12abc", "10-20", "9,9"]})
    assert_agrees(model, frame, by_sql(dialect)(model, frame))


@pytest.mark.parametrize("runner", ["sqlite", "duckdb", "python", "pmml", "swi"])
def test_booleans_may_be_declared_as_numbers(runner):
    frame = pl.DataFrame({"x": [True, False, False, None]})
    model = rw.learn(
        frame.with_columns(y=pl.Series(list("abbb"))), "y", "id3", types={"x": "number"}
    )
    assert model.size == 2
    assert_agrees(model, frame, RUNNERS[runner](model, frame))


@every_runner
@pytest.mark.parametrize("kind", ["tree", "blend", "number"])
def test_many_leaves_and_levels(run, kind):
    random = np.random.default_rng(2)
    codes, x = random.integers(0, 70, 900), random.normal(size=900).round(2)
    frame = pl.DataFrame({"town": [f"Town {it}" for it in codes], "x": x})
    y = random.normal(size=900) + codes % 3
    table = frame.with_columns(y=y if kind == "number" else np.where(y > 1, "a", "b"))
    missing = {"missing": "fractional"} if kind == "blend" else {}
    model = rw.learn(table, method="cart", pruning="none", min_samples_leaf=2, **missing)
    odd = {"town": ["Paris", None, " town 7" if run in READERS.values() else "Town 7"]}
    frame = pl.concat([frame[:200], pl.DataFrame(odd | {"x": [0.0, 1.0, None]})])
    assert model.size > 150
    assert_agrees(model, frame, run(model, frame))


@pytest.mark.parametrize("runner", [*READERS, "pmml"])
@pytest.mark.parametrize("spell", ["<town> {}".format, int, lambda it: it / 4])
def test_a_score_for_each_of_many_levels(runner, spell):
    cells, y = list(map(spell, range(61))), np.random.default_rng(0).choice(["a", "b"], 600)
    model = rw.learn({"x": cells[1:] * 10, "y": y}, method="bayes", types={"x": "category"})
    frame = pl.DataFrame({"x": [*cells, None]})
    assert_agrees(model, frame, RUNNERS[runner](model, frame))


@every_runner
def test_a_date_may_mark_a_missing_one(run):
    days = ["2020-01-01", "2020-02-01", "2020-03-01", "2022-01-01", "9999-12-31"]
    model = rw.learn({"x": days, "y": list("aaaba")}, method="id3", na_values=MARKERS)
    frame = pl.DataFrame({"x": [*map(datetime.fromisoformat, days), None]})
    said = model.predict_proba(frame).tolist()
    assert said[3] != said[4] == said[5]
    assert_agrees(model, frame, run(model, frame))


@pytest.mark.parametrize("reader", ["sqlite", "python"])
def test_a_marker_among_dates_need_not_be_one(reader):
    frame = pl.DataFrame({"x": ["2020-01-01", "0000-00-00", "2021-01-01"]})
    model = rw.learn({"x": frame["x"], "y": list("abc")}, method="id3", na_values=MARKERS)
    assert_agrees(model, frame, READERS[reader](model, frame))


def test_a_marker_is_missing_however_its_number_is_spelled():
    table = {"x": ["1,5", "2,5", "3,5", "9,5", "-200,0"], "y": list("bbbaa")}
    model = rw.learn(table, method="id3", na_values=MARKERS)
    chances = model.predict_proba({"x": ["-200,0", "-200", None]})
    assert model.size == 2 and (chances == chances[-1]).all()


@every_reader
@pytest.mark.parametrize(
    "cells",
    [
        [datetime(2020, 1, 1), datetime(2020, 2, 1)],
        [0.3, 0.1 + 0.2],
        [1e20, 1.2345678901234567e22],
        [2.0**53 + 2, 2.0**53 + 4],
        [2**53 + 1, 2**53 + 2],
        [-math.inf, math.inf],
    ],
)
def test_levels_that_are_dates_or_numbers(run, cells):
    frame = pl.DataFrame({"x": cells})
    model = rw.learn({"x": cells, "y": ["a", "b"]}, method="id3", types={"x": "category"})
    assert [it[0] for it in run(model, frame)] == model.predict(frame).tolist() == ["a", "b"]


@pytest.mark.parametrize("reader", ["python", "duckdb"])
def test_a_duration_is_its_seconds(reader):
    frame = pl.DataFrame({"x": [timedelta(hours=1), timedelta(days=5)]})
    model = rw.learn(frame.with_columns(y=pl.Series(["a", "b"])), method="id3")
    assert [it[0] for it in READERS[reader](model, frame)] == ["a", "b"]


def test_nan_in_a_parquet_file_is_missing_to_duckdb(tmp_path):
    model = rw.learn({"x": [1, 2, 3, 9], "y": list("aaab")}, method="id3")
    pl.DataFrame({"x": [1.0, math.nan, 9.0]}).write_parquet(tmp_path / "x.parquet")
    with pytest.importorskip("duckdb").connect() as database:
        database.read_parquet(str(tmp_path / "x.parquet")).create_view("data")
        results = database.execute(rw.export(model, "sql", dialect="duckdb")).fetchall()
    assert [it[0] for it in results] == list("aab")


@pytest.mark.parametrize("run", [by_swi, by_theory])
def test_prolog_takes_empty_brackets_for_text(run):
    frame = pl.DataFrame({"x": ["[]", "[1]"]})
    model = rw.learn(frame.with_columns(y=pl.Series(["z", "[]"])), method="id3")
    assert_agrees(model, frame, run(model, frame))


def test_prolog_loads_without_a_warning_where_a_step_is_of_no_use():
    frame = pl.DataFrame({"x": [1.0, 2.0]})
    model = rw.learn(frame.with_columns(y=pl.lit("a")), method="hyperpipes")
    assert_agrees(model, frame, by_swi(model, frame))


@every_reader
def test_a_column_that_was_text_may_be_typed(run):
    table = {"x": ["1,5", "2,5", "1.200,0", "1.400,0"], "z": ["No", "Yes"] * 2, "y": list("abcd")}
    model = rw.learn(table, method="id3")
    frame = pl.DataFrame({"x": [1.5, 2.5, 1200.0, 1400.0], "z": [False, True] * 2})
    assert [it[0] for it in run(model, frame)] == model.predict(frame).tolist() == list("abcd")
    model = rw.learn(table, method="id3", ignore=["x"])
    assert [it[0] for it in run(model, frame)] == model.predict(frame).tolist() == list("abab")


@pytest.mark.parametrize("words", ["multinomial", "bernoulli"])
def test_python_splits_words_as_the_model_does(words):
    texts = [
        "Win CASH now, win!",
        "Straße_7 für İstanbul",
        "東京都 is big",
        "see you at 10",
        "\uff37in it",
    ]
    model = rw.learn(
        {"text": texts, "y": list("abcba")}, method="bayes", types={"text": "text"}, words=words
    )
    frame = pl.DataFrame(
        {"text": [*texts, "STRASSE_7 京都 win win", "a-b", "N/A", None, "istanbul"]}
    )
    assert_agrees(model, frame, by_python(model, frame))


@pytest.mark.parametrize("method", ["tree", "c45", "rules", "bayes", "linear"])
def test_telco_churn_as_duckdb_loads_it(data, method):
    path = data / "messy" / "telco-churn.csv"
    model = rw.learn(path, method=method)
    with pytest.importorskip("duckdb").connect() as database:
        database.read_csv(str(path)).create("churn")
        query = rw.export(model, "sql", dialect="duckdb", table="churn")
        assert_agrees(model, rw.read(path), database.execute(query).fetchall())
