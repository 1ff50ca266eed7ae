"""The models in tests/models stand for what users have on disk. `make.py` there adds to them."""

from functools import cache
from pathlib import Path

import msgspec
import polars as pl
import pytest
from learners import LEARNERS, answers, scores
from msgspec import inspect

import rulewood as rw
from rulewood.models.storage import KINDS, stored
from rulewood.models.storage.format import VERSION

FOLDER = Path(__file__).parents[1] / "models"
FILES = sorted([*FOLDER.glob("*.json"), *FOLDER.glob("*.txt")])
# Words that change nothing but a phrase or the order of a date's parts; one of each is enough.
ALIKE = {"ending", "measure", "dates"}

described = cache(inspect.type_info)


@pytest.mark.parametrize("path", FILES, ids=lambda it: it.name)
def test_it_still_opens_whole(path, tmp_path):
    model, nested = rw.load(path), path.with_suffix(".jsonl")
    rows = pl.read_ndjson(nested) if nested.exists() else pl.read_csv(path.with_suffix(".csv"))
    bag = model.schema.instances and model.schema.instances.id
    then = rows.unique(bag, keep="first", maintain_order=True) if bag else rows
    assert scores(model, rows)[:, 0] == pytest.approx(then["expected"].to_numpy(), rel=1e-12)
    if "prediction" in then:
        assert model.predict(rows).tolist() == then["prediction"].to_list()
    if path.suffix == ".json":
        assert f"{model}\n" == path.with_suffix(".printed").read_text("utf-8")
    rw.save(model, tmp_path / "again.json")
    again = rw.load(tmp_path / "again.json")
    assert (str(again), answers(again, rows)) == (str(model), answers(model, rows))


@pytest.fixture(scope="module")
def current():
    return [rw.load(path) for path in FOLDER.glob(f"{VERSION}-*.json")]


def test_each_method_and_each_kind_of_model_has_one(current):
    assert {type(model) for model in current} == {kind.model for kind in KINDS.values()}
    assert {model.method for model in current} >= {learner.method for learner in LEARNERS}
    tasks = {(type(model).__name__, model.schema.task) for model in current}
    for learner in LEARNERS:
        model = learner.taught({"x": [1, 2]}, "ab")
        assert (type(model).__name__, model.schema.task) in tasks


def possible(kind, place=()):
    """Each field that a file may hold, and each of the words that a field may be."""
    if isinstance(kind, inspect.StructType | inspect.DataclassType):
        for field in kind.fields:
            yield (kind.cls, field.name)
            yield from possible(field.type, (kind.cls, field.name))
    elif isinstance(kind, inspect.LiteralType) and place[1] not in ALIKE:
        yield from ((*place, word) for word in kind.values)
    for part in getattr(kind, "types", ()) or getattr(kind, "item_types", ()):
        yield from possible(part, place)
    if hasattr(kind, "item_type"):
        yield from possible(kind.item_type, place)


def present(value, place=()):
    """As `possible`, for what this value holds other than by default."""
    if isinstance(value, str):
        yield (*place, value)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from present(item, place)
    elif isinstance(value, msgspec.Struct) or hasattr(value, "__dataclass_fields__"):
        for field in described(type(value)).fields:
            own = getattr(value, field.name)
            if own != field.default and own not in (None, (), []):
                yield (type(value), field.name)
            yield from present(own, (type(value), field.name))


def test_everything_that_a_file_can_hold_is_in_one(current):
    files = list(map(stored, current))
    wanted = {it for kind in set(map(type, files)) for it in possible(described(kind))}
    assert len(wanted) > 100
    assert wanted - set(present(files)) == set()
