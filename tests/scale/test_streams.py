"""A table that is read in parts must be the table that is read whole, however it is cut."""

import gzip
import logging
import os
from dataclasses import asdict

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulewood as rw
from rulewood.tables import Reading, Roles, bulk, prepare, sampling
from rulewood.tables.options import Expected
from rulewood.tables.streams import census, open_parts, opening, pieces, survey

ROWS = 1500
USUAL = Roles()


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(pieces, "PART_CELLS", 4000)
    monkeypatch.setattr(bulk, "LONG", 5000)


def untidy(rows=ROWS):
    """Columns whose kind or levels show only near their end."""
    random = np.random.default_rng(0)

    def choice(*values):
        return [values[at] for at in random.integers(len(values), size=rows)]

    def ending(cells, *last):
        return [*cells[: -len(last)], *last]

    wholes = [str(it) for it in random.integers(0, 500, rows)]
    return pl.DataFrame(
        {
            "row": random.permutation(rows) + 7,
            "almost": ending(list(range(rows)), 3),
            "id": [f"k{at}x" for at in range(rows)],
            "x": random.normal(size=rows),
            "turns": ending(wholes, "2.5", "7"),
            "stray": ending(wholes, "refused", "1", "refused"),
            "few": [*choice("0", "1", "2")[:-100], *["3+"] * 100],
            "colour": ending(choice("red", "Red", "red", "blue", None, "N/A"), "mauve", "red"),
            "late": [None] * (rows - 300) + choice("1.5", "2.5", "4")[:300],
            "day": ending(choice("01/02/2024", "03/04/2024"), *["25/04/2024"] * 9),
            "price": choice("$1,200.50", "$7", "($3)"),
            "code": ending(choice("10", "20"), *["007"] * 50),
            "flag": choice(True, False, None),
            "note": [f'it is, they say,\n"number" {at} of the lot' for at in range(rows)],
            "w": choice(0, 1, 2, 3),
            "amount": ending([f"{it:.2f}" for it in random.normal(size=rows)], "?", "oops", "1"),
            "y": ending(choice("yes", "no", "no", None), "perhaps", "no"),
        }
    )


def streamed(data, roles=USUAL, **options):
    reading = Reading(stream=True, **options)
    return survey(open_parts(data, reading, Expected(roles=roles)), roles, reading)


def assert_same(data, caplog, roles=USUAL, oracle=None, **options):
    """Also that the notes are the same. It gives the stream."""
    caplog.set_level(logging.INFO, "rulewood")
    caplog.clear()
    whole = prepare(data if oracle is None else oracle, roles, Reading(**options))
    notes = sorted(caplog.messages)
    caplog.clear()
    stream = streamed(data, roles, **options)
    parts = list(stream.parts)
    assert sorted(caplog.messages) == notes or oracle is not None
    assert asdict(stream.schema) == asdict(whole.schema)
    for name in ("values", "target", "weights"):
        joined = np.concatenate([getattr(part, name) for part in parts], axis=-1)
        np.testing.assert_array_equal(joined, getattr(whole, name))
        np.testing.assert_array_equal(getattr(stream.sample, name), getattr(whole, name))
    np.testing.assert_array_equal(np.concatenate(list(map(places, parts))), places(whole))
    assert {part.places.whole for part in parts} == {whole.places.whole}
    assert (stream.rows, stream.sample.aside) == (len(whole), whole.aside)
    classes = whole.target.astype(int) * bool(whole.schema.classes)
    np.testing.assert_allclose(
        stream.totals, np.bincount(classes, whole.weights, len(stream.totals))
    )
    return stream


def places(table):
    first, _, kept = table.places
    return first + (np.arange(len(table)) if kept is None else kept)


def saved(frame, path, files=1):
    """The name of the file, or the pattern of several, whose columns are in turning orders."""
    step = -(-len(frame) // files)
    for at in range(files):
        part = frame[at * step : (at + 1) * step, :: -1 if at % 2 else 1]
        name = path.with_name(f"{at}-{path.name}")
        if path.suffix == ".parquet":
            part.write_parquet(name, row_group_size=170)
        else:
            text = part.write_csv(separator="\t" if path.suffix == ".tsv" else ",").encode()
            name.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return str(path.with_name(f"{'*' if files > 1 else 0}-{path.name}"))


ROLES = [
    Roles(),
    Roles(weights="w", ignore=["x", "note"], positive="yes"),
    Roles(target="amount"),
    Roles(target="w", types={"row": "number", "turns": "category", "few": ["0", "1", "2", "3+"]}),
]


@pytest.mark.parametrize("roles", ROLES)
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_file_in_parts_is_the_file(tmp_path, caplog, name, roles):
    assert len(assert_same(saved(untidy(), tmp_path / name), caplog, roles).parts) > 3


@pytest.mark.parametrize("name", ["t.tsv", "t.csv.gz", "t.parquet"])
def test_files_are_joined_in_natural_order(tmp_path, caplog, name):
    pattern = saved(untidy(), tmp_path / name, files=11)
    (tmp_path / "one").mkdir()
    one = saved(untidy(), tmp_path / "one" / name)
    assert_same(pattern, caplog, oracle=one)
    assert_same(pattern, caplog)
    assert rw.read(pattern).equals(rw.read(one))


@pytest.mark.parametrize("form", [pl.DataFrame.lazy, pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_frames_in_parts(caplog, form):
    frame = untidy().with_columns(pl.col("few").cast(pl.Enum(["2", "none", "1", "0", "3+"])))
    assert_same(form(frame), caplog, na_values=["blue", "7"])


def test_a_european_export_with_titles_and_a_footer(tmp_path, caplog):
    sizes = ["1.234"] * 1400 + ["2,5", "1.000,25"] * 50
    lines = [f"{at % 50};{size};{'öü'[at % 2]}" for at, size in enumerate(sizes)]
    lines[700:700] = ["", "a;b;y", *lines[:600], "a;b;y"]
    text = "\r\n".join(["Sales of March", "", "a;b;y", *lines, "", "Source: our own files"])
    (tmp_path / "t.csv").write_bytes(text.encode("cp1252"))
    assert_same(tmp_path / "t.csv", caplog)
    assert any("2 repeats of the header" in it for it in caplog.messages)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_no_header_and_stray_quotes(tmp_path, caplog, mark):
    cells = ['5" disk', '"two\nlines, ""one"" cell"', "plain"]
    lines = (f"{at % 7}.5,{cells[at % 3]},{at % 2}\n" for at in range(5000))
    (tmp_path / "t[1].csv").write_text(mark + "".join(lines), "utf-8")
    assert len(assert_same(tmp_path / "t[1].csv", caplog).parts) > 2


def test_files_that_differ_in_types_or_are_empty(tmp_path, caplog):
    files = [
        {"n": [1, 2, 3], "s": [None, None, None], "m": [1, 2, 3], "y": ["NA", "None", "EU"]},
        {"n": [], "s": [], "m": [], "y": []},
        {"n": [0.5, 4.0], "s": ["a", "b"], "m": ["low", "high"], "y": ["US", "EU"]},
    ]
    for at, columns in enumerate(files):
        pl.DataFrame(columns).write_parquet(tmp_path / f"{at}.parquet")
        pl.DataFrame(columns).write_csv(tmp_path / f"{at}.csv")
    for data in (tmp_path, tmp_path / "*.csv"):
        assert assert_same(data, caplog).schema.classes == ("EU", "NA", "None", "US")


def test_a_folder_has_columns_in_its_paths(tmp_path, caplog):
    frame = pl.DataFrame({"x": [1.5, 2.5, 3.5], "k": ["a b", None, "c"], "y": ["p", "q", "p"]})
    frame.write_parquet(tmp_path / "set", partition_by="k")
    for path in tmp_path.rglob("*.parquet"):
        pl.read_parquet(path).drop("k", strict=False).write_parquet(path)
    assert rw.read(tmp_path / "set").sort("x").equals(frame.select("k", "x", "y"))
    assert_same(tmp_path / "set", caplog)


def test_many_labels_are_judged_by_a_sample(monkeypatch, caplog):
    monkeypatch.setattr(census, "KEPT_LABELS", 200)
    frame = untidy().select("id", "note", "stray", "amount", "y")
    assert set(assert_same(frame, caplog).sample.aside) == {"id", "note"}


def test_the_sample_and_the_witnesses_do_not_depend_on_the_parts(monkeypatch):
    rows = 100_000
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=rows), "few": 1.0, "c": "a", "y": "no"})
    others = np.setdiff1d(np.arange(rows), sampling.spread(rows))
    frame.loc[others[-1], "x"], frame.loc[others[-300:-100], "few"] = np.nan, np.arange(200)
    frame.loc[others[-2], "c"], frame.loc[others[-3], "y"], frame.loc[:90_000:9, "y"] = (
        "b",
        "yes",
        None,
    )
    whole, streams = prepare(frame), []
    for cells in (30_000, 170_000):
        monkeypatch.setattr(pieces, "PART_CELLS", cells)
        streams.append(streamed(frame))
    sampled = np.isin(places(whole), sampling.spread(rows))
    for stream in streams:
        np.testing.assert_array_equal(stream.sample.values, whole.values[:, sampled])
        np.testing.assert_array_equal(stream.witnesses.values, streams[0].witnesses.values)
    witnesses = streams[0].witnesses
    assert np.isnan(witnesses.values[0]).any()
    assert set(witnesses.target) == set(witnesses.values[2]) == {0, 1}
    assert set(witnesses.values[1]) == set(whole.values[1])


@pytest.mark.parametrize(
    ("last", "roles", "message"),
    [
        ("1,2", Roles(), r"t.csv: line 3002 has 2 fields"),
        ('1,"2,a', Roles(), r"t.csv: line 3002: a quote is not closed"),
        ("1,-1,a", Roles(weights="w"), r"t.csv: line 3002: the weight is -1"),
        ("1,1,c", Roles(types={"y": ["a", "b"]}), r"does not list 'c' \(line 3002\)"),
        ("inf,1,a", Roles(target="x"), r"line 3002: the target is infinity"),
        ("1,1,a", Roles(group="w"), r"group \(--group\) needs the table in memory"),
        ("1,1,a", Roles(target=[1, 2]), "the target must be a column's name"),
    ],
)
def test_errors_name_the_place(tmp_path, last, roles, message):
    lines = [f"{at % 40}.5,1,{'ab'[at % 2]}" for at in range(3000)]
    (tmp_path / "t.csv").write_text("\n".join(["x,w,y", *lines, last, *lines[:300]]))
    with pytest.raises(rw.RulewoodError, match=message):
        streamed(tmp_path / "t.csv", roles)


@pytest.mark.parametrize("read", [streamed, rw.read])
def test_a_file_that_lacks_a_column(tmp_path, read):
    (tmp_path / "1.csv").write_text("a,b,y\n1,2,p\n")
    (tmp_path / "2.csv").write_text("a,y\n1,q\n")
    with pytest.raises(rw.RulewoodError, match=r"2.csv: lacks the column 'b', which .*1.csv has"):
        read(tmp_path / "*.csv")


def test_files_that_cannot_be_streamed(tmp_path):
    saved(untidy(), tmp_path / "t.csv")
    parquet = saved(untidy(), tmp_path / "t.parquet")
    with pytest.raises(rw.RulewoodError, match="cannot be streamed with files of another format"):
        streamed(tmp_path / "*")
    os.truncate(parquet, 5000)
    with pytest.raises(rw.RulewoodError, match="not a Parquet file that can be read"):
        streamed(parquet)
    packed = saved(untidy(), tmp_path / "t.csv.gz")
    os.truncate(packed, 5000)
    with pytest.raises(rw.RulewoodError, match="the gzip data is damaged"):
        streamed(packed)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_size_decides(tmp_path, monkeypatch, name):
    path, plain = saved(untidy(), tmp_path / name), (Reading(), Expected())
    monkeypatch.setattr(opening, "SMALL", 0)
    monkeypatch.setattr(opening, "LARGE", 1_500_000)
    assert open_parts(path, *plain) is None
    monkeypatch.setattr(opening, "LARGE", 500_000)
    assert open_parts(path, *plain)
    assert open_parts(path, Reading(stream=False), Expected()) is None
    assert open_parts(path, Reading(), Expected(roles=Roles(time="day"))) is None
    assert open_parts(path, *plain, can_stream=False) is None
    monkeypatch.setattr(opening, "memory", lambda: 500_000)
    with pytest.raises(rw.RulewoodError, match="more than this machine has, and c45 cannot"):
        open_parts(path, *plain, can_stream=False, refusal="c45 cannot")
