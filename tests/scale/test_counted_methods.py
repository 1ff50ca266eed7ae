"""Methods that count parts and merge the counts, and estimates on a stream, in one process."""

import json

import numpy as np
import polars as pl
import pytest

import rulewood as rw
from rulewood.cli import run
from rulewood.folds import Lot
from rulewood.models.bayes.factors import Curve
from rulewood.tables.streams import pieces


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "PART_CELLS", 1500)


def awkward(rows):
    """With a rare class, a column that is mostly missing, and rows without a target or weight."""
    rng = np.random.default_rng(rows)
    y = rng.integers(0, 2, rows)
    y[rng.choice(rows, 12, replace=False)] = 2
    return pl.DataFrame(
        {
            "bell": rng.normal(y, 1),
            "lumpy": rng.normal(rng.integers(0, 3, rows) * (y + 1) * 3, 0.3),
            "sparse": np.where(rng.random(rows) < 0.05, rng.uniform(y, y + 2), np.nan),
            "tell": (y == 2) * 500.0,
            "kind": np.array(list("pqrs"))[y + rng.integers(0, 2, rows)],
            "w": rng.integers(0, 4, rows) + (y == 2),
            "y": [None if at % 97 == 5 else "abc"[it] for at, it in enumerate(y)],
        }
    )


@pytest.mark.parametrize("rows", [900, 26_000, 70_000])
def test_bayes_and_hyperpipes_are_the_same_however_the_rows_are_parted(rows, monkeypatch):
    frame = awkward(rows)
    for method in ("bayes", "hyperpipes"):
        whole = rw.learn(frame, method=method, weights="w")
        assert len(whole.used) == 5
        for cells in (rows * 2 // 3, rows * 5):
            monkeypatch.setattr(pieces, "PART_CELLS", cells)
            model = rw.learn(frame, method=method, weights="w", stream=True)
            assert str(model) == str(whole)
            if method == "hyperpipes":
                assert model.rules == whole.rules
                continue
            for own, theirs in zip(model.factors, whole.factors, strict=True):
                if isinstance(own, Curve):
                    assert own.moments == pytest.approx(theirs.moments, rel=1e-11)
                else:
                    assert np.array_equal(own.cuts, theirs.cuts)
                    assert np.array_equal(own.counts, theirs.counts)


def test_a_named_shape_is_checked_on_rows_beyond_the_sample(monkeypatch):
    monkeypatch.setattr(pieces, "PART_CELLS", 50_000)
    x = np.arange(1.0, 100_001)
    x[77_777] = -1
    frame = pl.DataFrame({"x": x / 7, "y": np.arange(len(x)) % 2 == 0})
    with pytest.raises(rw.RulewoodError, match="'x' cannot be lognormal"):
        rw.learn(frame, method="bayes", density="lognormal", stream=True)


@pytest.mark.parametrize(
    ("call", "settings", "words"),
    [
        (rw.learn, {"method": "rules"}, "'rules' needs the table in memory"),
        (rw.learn, {"method": "c45"}, r"unless search \(--search\) is binned"),
        (rw.learn, {"method": "bayes", "select_columns": True}, "with these settings"),
        (rw.learn, {"method": "bayes", "target": "bell"}, "predicts classes"),
        (rw.learn, {"method": "hyperpipes", "target": "bell"}, "predicts classes"),
        (rw.cross_validate, {"group": "kind"}, "group .* needs the table in memory"),
        (rw.trace, {}, "a trace needs the table in memory"),
        (rw.compare, {}, "compare needs the table in memory"),
    ],
)
def test_what_cannot_stream_says_so(call, settings, words):
    with pytest.raises(rw.RulewoodError, match=words):
        call(awkward(300), stream=True, **settings)


def test_streamed_folds_score_as_models_of_the_same_rows_do():
    frame = awkward(1200).select("lumpy", "kind", "y").drop_nulls()
    settings, right = {"method": "bayes", "density": "normal"}, 0
    for train, test in Lot.folds(3, 0):
        known, new = (frame[lot.among(None, len(frame))] for lot in (train, test))
        right += (rw.learn(known, **settings).predict(new) == new["y"].to_numpy()).sum()
    scores = rw.cross_validate(frame, cv=3, stream=True, **settings)
    assert (scores.rows, np.trace(scores.confusion)) == (len(frame), right)


def test_a_stream_of_one_row_has_no_estimate():
    with pytest.raises(rw.RulewoodError, match="too few rows"):
        rw.cross_validate(pl.DataFrame({"x": [1], "y": ["a"]}), method="bayes", stream=True)


def test_the_command_streams_its_data_and_its_test(tmp_path, capsys):
    for name, rows in (("a", 700), ("b", 800)):
        awkward(rows).write_csv(tmp_path / f"{name}.csv")
    pattern, test = str(tmp_path / "*.csv"), str(tmp_path / "b.csv")

    def learn(*options):
        assert not run(["learn", pattern, "--method", "bayes", "--json", *options])
        return json.loads(capsys.readouterr().out)

    streamed, whole = learn("--stream", "--test", test), learn("--test", test)
    assert streamed["text"] == whole["text"]
    assert streamed["evaluation"]["confusion"] == whole["evaluation"]["confusion"]
    assert learn("--stream")["evaluation"]["basis"].startswith("hold-out")
    assert learn("--stream", "--cv", "3")["evaluation"]["basis"].startswith("3-fold")
    assert learn("--stream", "--cv", "0")["evaluation"] is None
    for options, words in (["--trace"], "--trace needs the table"), (["-o", test], "also an input"):
        assert run(["learn", pattern, "--stream", *options])
        assert words in capsys.readouterr().err


def test_a_drift_is_noticed_in_a_stream(caplog):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": rng.random(2000), "y": rng.random(2000) < np.linspace(0, 1, 2000)})
    rw.learn(frame, method="bayes", stream=True)
    assert "drifts along the row order" in caplog.text
