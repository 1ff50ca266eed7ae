"""One row as a dict gives what the same row gives in a frame."""

import math
import pickle
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulewood as rw
from rulewood.tables import prepare


def table(rows, seed):
    random = np.random.default_rng(seed)
    pay, day, hour, code = (random.integers(0, most, rows) for most in (90, 900, 9_000, 5))
    is_member = random.random(rows) < 0.5
    signal = pay / 90 + day / 900 + hour / 9_000 + code % 2 + is_member
    columns = {
        "pay": pay / 4,
        "kids": pay % 7,
        "day": [date(2020, 1, 1) + timedelta(int(it)) for it in day],
        "seen": [datetime(2020, 1, 1) + timedelta(hours=int(it), seconds=0.5) for it in hour],
        "town": [f"town {it}" for it in code],
        "member": is_member,
    }
    gapped = [
        pl.Series(name, cells).scatter(np.flatnonzero(random.random(rows) < 0.2), None)
        for name, cells in columns.items()
    ]
    return pl.DataFrame([*gapped, pl.Series("y", (signal + pay % 7 / 7).astype(int) % 3)])


def as_text(cell):
    return "" if cell is None else str(cell)


def as_numpy(cell):
    return np.float32("nan") if cell is None else np.array([cell])[0]


def as_others(cell):
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=5)))
    if isinstance(cell, date):
        return pd.Timestamp(cell)
    if isinstance(cell, str):
        return f" {cell.upper()}"
    return pd.NA if cell is None else int(cell) if isinstance(cell, bool) else Decimal(cell)


@pytest.mark.parametrize("method", ["c45", "cart"])
@pytest.mark.parametrize("markers", [None, ["3", "2020-01-04", "town 2"]])
def test_every_spelling_of_a_row_gives_what_the_frame_gives(method, markers):
    model = rw.learn(table(600, 1), method=method, pruning="none", na_values=markers)
    assert len(model.used) == 6 or markers
    frame = table(60, 2)
    frame[0, "town"], frame[1, "day"], frame[2, "pay"] = "unseen", date(2020, 1, 4), math.inf
    chances, labels = model.predict_proba(frame), model.predict(frame)
    for spell in (lambda cell: cell, as_text, as_numpy, as_others):
        for at, row in enumerate(frame.iter_rows(named=True)):
            record = {name: spell(cell) for name, cell in row.items()}
            assert model.predict_proba(record).tolist() == [chances[at].tolist()]
            assert model.predict(record).tolist() == [labels[at]]


@pytest.fixture
def model():
    return rw.learn({"x": [0, 0, 1, 1], "z": [5, 5, 5, 5], "y": list("aabb")}, method="id3")


def test_a_boolean_among_numbers_is_0_or_1_as_in_a_frame(model):
    for data in ({"x": [True, False]}, pl.DataFrame({"x": [True, False]})):
        assert model.predict(data).tolist() == ["b", "a"]
    assert model.predict({"x": True}).tolist() == ["b"]


def test_only_the_columns_in_use_are_needed_or_looked_at(model):
    for cell in (1, " 1"):
        assert model.predict({"x": cell, "tags": ["new", "vip"]}).tolist() == ["b"]
    assert model.predict({" X": 1}).tolist() == ["b"]
    for record in ({"z": 1}, defaultdict(int, z=1)):
        with pytest.raises(rw.RulewoodError, match="needs the column 'x'"):
            model.predict(record)


def test_names_that_differ_only_in_padding_stay_apart(tmp_path):
    frame = pl.DataFrame({"x ": [1, 1, 0, 1], "x": [0, 0, 1, 1], "y": list("aabb")})
    frame.write_csv(path := tmp_path / "padded.csv")
    model = rw.learn(path, method="id3")
    rows = [model.predict(row)[0] for row in frame.iter_rows(named=True)]
    assert rows == model.predict(frame).tolist() == list("aabb")


def test_a_single_leaf_tells_a_row_from_columns():
    model = rw.learn({"x": [1, 1], "y": ["a", "a"]}, method="id3")
    assert [len(model.predict(data)) for data in ({"x": 1}, {"x": [1, 2]})] == [1, 2]


def test_a_model_pickles_after_use(model):
    model.predict({"x": 1})
    assert pickle.loads(pickle.dumps(model)).predict({"x": 1}).tolist() == ["b"]


def test_times_are_the_same_floats_typed_as_text_and_beside_other_spellings():
    micros = np.random.default_rng(3).integers(-(10**9), 10**15, 3_000) // 10 ** (
        np.arange(3_000) % 9
    )
    typed = pl.Series(micros).cast(pl.Datetime("us"))
    texts = [moment.isoformat() for moment in typed]
    for cells in (typed, texts, [*texts, "5 March 2024"]):
        values = prepare({"seen": cells, "y": [1] * len(cells)}).values[0, : len(micros)]
        assert values.tolist() == [int(it) / 10**6 for it in micros]
