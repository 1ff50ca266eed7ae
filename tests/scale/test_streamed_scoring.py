"""Predictions and scores that are made part by part are those that are made at once."""

import gzip
import logging
import re

import numpy as np
import polars as pl
import pytest

import rulewood as rw
from rulewood.assessment import streamed
from rulewood.cli import run
from rulewood.tables import bulk
from rulewood.tables.streams import pieces

ROWS = 2000


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "PART_CELLS", 2500)
    monkeypatch.setattr(bulk, "LONG", 5000)


def rows(seed):
    random = np.random.default_rng(seed)
    x, c = random.normal(size=ROWS), random.integers(3, size=ROWS)
    amount = x + c + random.normal(size=ROWS)
    return pl.DataFrame(
        {
            "id": [*map(str, range(ROWS - 1)), "007"],
            "x": x.round(3).astype(str),
            "c": np.array(["red", "=blue", "a,\nb"])[c],
            "w": random.integers(3, size=ROWS),
            "amount": amount,
            "two": np.where(amount > 1, "yes", "no"),
            "y": np.array(["low", "mid", "high"])[np.digitize(amount, [0, 2])],
        }
    )


def learn(target="y", method="tree"):
    return rw.learn(rows(0).select("x", "c", target), method=method)


@pytest.fixture(params=["csv", "parquet"])
def later(request, tmp_path):
    """New rows, with a stray word, unseen levels, new classes and a whole part without targets."""
    frame, path = rows(1), tmp_path / f"later.{request.param}"
    frame[[5, 1500], "x"], frame[[9, 1900], "c"] = "oops", "green"
    frame[3, "y"], frame[1990, "y"], frame[list(range(600, 1400)), "y"] = "zero", "none", None
    getattr(frame, f"write_{request.param}")(path)
    return path


def both_ways(caplog, work):
    """The result in parts and whole. Their notes are the same."""
    caplog.clear()
    whole, notes = work(stream=False), sorted(caplog.messages)
    caplog.clear()
    in_parts = work(stream=True)
    assert sorted(caplog.messages) == notes
    return in_parts, whole


@pytest.mark.parametrize("method", ["tree", "rules", "bayes", "neighbors"])
def test_predictions(later, caplog, method):
    model = learn(method=method)
    for predict in (model.predict, model.predict_proba):
        np.testing.assert_array_equal(*both_ways(caplog, lambda **how: predict(later, **how)))  # noqa: B023
    assert any("2 cells of 'c'" in it for it in caplog.messages)


def test_a_query_and_a_dask_frame():
    dask = pytest.importorskip("dask.dataframe")
    model, frame = learn(), rows(1)
    assert (model.predict(frame.lazy(), stream=True) == model.predict(frame)).all()
    lazy = dask.from_pandas(frame.to_pandas(), npartitions=3)
    assert model.predict(lazy).compute().tolist() == model.predict(frame).tolist()
    chances = model.predict_proba(lazy).compute()
    assert tuple(chances.columns) == model.classes
    np.testing.assert_array_equal(chances, model.predict_proba(frame))


@pytest.mark.parametrize("target", ["y", "two", "amount"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_scores(later, caplog, target, weights):
    model = learn(target, "tree" if weights or target == "amount" else "bayes")
    found, whole = both_ways(
        caplog, lambda **how: rw.evaluate(model, later, weights=weights, **how)
    )
    for name, value in whole.to_dict().items():
        is_figure = isinstance(value, float) or name == "interval"
        assert getattr(found, name) == (pytest.approx(value, rel=1e-12) if is_figure else value)


def test_joined_scores_stay_within_the_stated_error(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "rulewood")
    monkeypatch.setattr(streamed, "TIERS", 40)
    model, frame = learn("two", "bayes"), rows(1)
    auc = rw.evaluate(model, frame, stream=True).auc
    stated = float(re.search(r"off by at most (\S+)", caplog.text)[1])
    assert 0 < abs(auc - rw.evaluate(model, frame).auc) <= stated < 0.1
    monkeypatch.setattr(pieces, "PART_CELLS", 900)
    assert rw.evaluate(model, frame, stream=True).auc == auc


@pytest.fixture
def saved(tmp_path):
    rw.save(learn(), tmp_path / "model.json")
    return str(tmp_path / "model.json")


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "parquet"])
def test_the_command_writes_the_same(later, saved, tmp_path, ending):
    paths = [tmp_path / f"{flag}.{ending}" for flag in ("stream", "no-stream")]
    for path in paths:
        flag = f"--{path.name.split('.')[0]}"
        assert not run(
            ["predict", saved, str(later), "--keep-all", "--rule", "-o", str(path), flag]
        )
    if ending == "parquet":
        one, other = map(pl.read_parquet, paths)
        assert (one.schema, one.rows()) == (other.schema, other.rows())
    else:
        unpack = gzip.decompress if ending.endswith("gz") else bytes
        assert unpack(paths[0].read_bytes()) == unpack(paths[1].read_bytes())


def test_the_command_prints_the_same(later, saved, capsys):
    for options in (["--json"], ["--keep", "id"]):
        run(["predict", saved, str(later), *options])
        whole = capsys.readouterr()
        run(["predict", saved, str(later), *options, "--stream"])
        assert capsys.readouterr() == whole
    assert run(["predict", saved, str(later), "--top", "0.1", "--stream"])
    assert "--top ranks the rows in memory" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "in-1.csv"])
def test_a_late_error_or_an_input_as_output_loses_nothing(saved, tmp_path, name):
    (tmp_path / name).write_text("x,c\n1,red\n")
    (tmp_path / "in-0.csv").write_text(
        "x,c\n" + "1.5,red\n" * 9000 + "1\n" * name.startswith("out")
    )
    before = sorted(tmp_path.iterdir())
    assert run(["predict", saved, str(tmp_path / "in-*"), "--stream", "-o", str(tmp_path / name)])
    assert (tmp_path / name).read_text() == "x,c\n1,red\n"
    assert sorted(tmp_path.iterdir()) == before


def test_parts_may_not_read_dates_in_different_orders():
    model = rw.learn({"day": ["01/02/2024", "25/06/2024"] * 9, "y": ["a", "b"] * 9})
    days = pl.DataFrame({"day": ["06/07/2024"] * 3000 + ["01/25/2024"]})
    with pytest.raises(rw.RulewoodError, match="'dmy' in one part of the table and as 'mdy'"):
        model.predict(days, stream=True)
    assert (model.predict(days, stream=True, dates="mdy") == model.predict(days)).all()
