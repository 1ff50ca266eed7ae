"""Models as versioned JSON. A file is checked in full before any of it reaches a kernel."""

import math
import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from rulewood.arrays import Ints, Records
from rulewood.atomic import replacing
from rulewood.errors import RulewoodError
from rulewood.models.base import Model
from rulewood.models.formulas import Feature
from rulewood.models.nodes import (
    BLEND,
    LINEAR,
    MAX_TERMS,
    MULTIWAY,
    NODE,
    SUBSET,
    THRESHOLD,
    padded_sums,
    parents,
    words_for,
)
from rulewood.models.tree import MAX_NODES, Tree, as_tree
from rulewood.models.tuning import Tuning
from rulewood.models.walk import codes_of, set_bits
from rulewood.tables.schema import MAX_LEVELS, Column, Schema

FORMAT = "rulewood"
VERSION = 1
DATES = -62_135_596_801, 253_402_300_799  # the seconds of the years 1 to 9999

Index = Annotated[int, msgspec.Meta(ge=0, le=MAX_NODES)]


class Test(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """A threshold (`at_most`), a subset (`levels`), is-missing (`known`), or else multiway."""

    column: Index
    children: list[Index]
    missing: Index | Literal["blend"]
    at_most: float | None = None
    levels: list[Index] | None = None
    known: bool = False
    # With `at_most`: the (coefficient, column) pairs of a sum, whose first column is `column`.
    sum: list[tuple[float, Index]] | None = None


class Node(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    stats: list[float]
    output: list[float]
    decision: Index | None = None
    test: Test | None = None


class Header(msgspec.Struct):
    format: str
    version: int


class StoredTree(Header, forbid_unknown_fields=True):
    model: Literal["tree"]
    method: str
    schema: Schema
    tuning: Tuning
    features: tuple[Feature, ...]
    gaps: tuple[str, ...]
    nodes: list[Node]


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model as JSON. An existing file is replaced whole or not at all.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, method="id3")
    >>> rw.save(model, "model.json")
    >>> str(rw.load("model.json")) == str(model)
    True
    """
    with replacing(path) as stream:
        stream.write(msgspec.json.encode(stored(model)) + b"\n")


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote. Nothing in the file is ever run."""
    try:
        text = Path(path).read_text("utf-8-sig")
        header = msgspec.json.decode(text, type=Header)
        _require(header.format == FORMAT, f"its format is {header.format!r}")
        if header.version > VERSION:
            raise RulewoodError(f"{path}: a later release saved this model: upgrade Rulewood")
        _require(header.version == VERSION, f"there is no format version {header.version}")
        return _tree(msgspec.json.decode(text, type=StoredTree))
    except OSError as error:
        raise RulewoodError(f"{path}: cannot read: {error.strerror or error}") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError, _Damage) as error:
        raise RulewoodError(f"{path}: not a Rulewood model, or damaged: {error}") from error


def stored(model: Model) -> StoredTree:
    """A model as the data that its file holds."""
    tree = as_tree(model)
    decisions = tree.decisions.tolist() if tree.classes else [None] * len(tree.nodes)
    tests = (_stored_test(tree, *record) for record in tree.nodes.tolist())
    nodes = list(map(Node, tree.stats.tolist(), tree.outputs.tolist(), decisions, tests))
    return StoredTree(
        FORMAT,
        VERSION,
        "tree",
        tree.method,
        tree.schema,
        tree.tuning,
        tree.features,
        tree.gaps,
        nodes,
    )


def _stored_test(
    tree: Tree,
    threshold: float,
    test: int,
    column: int,
    first: int,
    count: int,
    missing: int,
    word: int,
) -> Test | None:
    if not count:
        return None
    stored = Test(column, list(range(first, first + count)), "blend" if missing < 0 else missing)
    if test == SUBSET:
        stored.levels = list(codes_of(set_bits(tree.sets, word, tree.schema.columns[column])))
    elif threshold == math.inf:
        stored.known = True
    elif test != MULTIWAY:
        stored.at_most = threshold
    if test == LINEAR:
        stored.sum = [term for term in tree.sums[word].tolist() if term[0]]
    return stored


class _Damage(Exception):
    pass


def _require(sound: object, fault: str) -> None:
    if not sound:
        raise _Damage(fault)


def _tree(stored: StoredTree) -> Tree:
    schema, classes = stored.schema, len(stored.schema.classes)
    _check_schema(schema)
    _check_tuning(stored.tuning, schema)
    _check_features(stored.features, schema)
    _require(0 < len(stored.nodes) <= MAX_NODES, f"it has {len(stored.nodes)} nodes")
    for index, node in enumerate(stored.nodes):
        widths = len(node.stats), len(node.output)
        _require(
            widths == (classes or 3, classes or 1 + len(stored.features)),
            f"node {index} does not suit the target",
        )
        if classes and (node.decision is None or node.decision >= classes):
            raise _Damage(f"node {index} has no valid decision")
    nodes, sets, sums = _structure(stored)
    stats = np.array([node.stats for node in stored.nodes], np.float64)
    outputs = np.array([node.output for node in stored.nodes], np.float64)
    decisions = np.array([node.decision or 0 for node in stored.nodes], np.int64)
    tree = Tree(
        schema,
        stored.method,
        nodes,
        sets,
        stats,
        outputs,
        decisions,
        stored.tuning,
        sums,
        stored.features,
        stored.gaps,
    )
    _require(not (tree.features and tree.blends), "its formulas cannot be blended")
    _require((stats if classes else stats[:, ::2]).min() >= 0, "a count is negative")
    below = np.bincount(parents(nodes)[1:], tree.rows[1:], len(nodes))
    adds_up = tree.is_leaf | (np.isclose(below, tree.rows, 1e-6, 0) & (below > 0))
    _require(adds_up.all(), f"the rows of node {adds_up.argmin()} are not those of its children")
    _require(tree.rows[0] > 0, "it has no training rows")
    if classes:
        proper = outputs.min() >= 0 and np.allclose(outputs.sum(axis=1), 1)
        _require(proper, "a node's probabilities do not sum to 1")
    return tree


def _check_schema(schema: Schema) -> None:
    names = [column.name for column in schema.columns]
    _require(len(set(names)) == len(names), "two columns have one name")
    _require(set(names) <= set(schema.inputs), "a column is not among the inputs")
    for column in (*schema.columns, schema.target):
        most = 0 if column.kind in ("number", "date") else MAX_LEVELS
        distinct = len(set(column.levels)) == len(column.levels) <= most
        _require(distinct, f"the levels of {column.name!r} are not valid")
    _require(schema.classes or schema.task == "regression", "the target has no classes")
    _require(schema.positive in (None, *range(len(schema.classes))), "no such positive class")


def _check_tuning(tuning: Tuning, schema: Schema) -> None:
    classes, columns = len(schema.classes), len(schema.columns)
    by_class = [part for part in (tuning.class_weight, tuning.costs) if part] + list(tuning.costs)
    sound = (
        all(len(part) == classes for part in by_class)
        and all(len(part) in (0, columns) for part in (tuning.test_costs, tuning.monotonic))
        and all(weight > 0 for weight in tuning.class_weight)
        and all(cost >= 0 for row in (*tuning.costs, tuning.test_costs) for cost in row)
        and all(0 <= column < columns for column in tuning.forced)
        and tuning.smoothing >= 0
        and 0 <= tuning.watched < max(classes, 1)
    )
    _require(sound, "its weights, costs or constraints do not suit its schema")


def _check_features(features: tuple[Feature, ...], schema: Schema) -> None:
    for feature in features:
        _require(0 <= feature.column < len(schema.columns), "a formula reads no column")
        column = schema.columns[feature.column]
        known = all(0 <= level < len(column.levels) for level in feature.levels)
        suits = known and bool(feature.levels) == bool(column.levels) and not schema.classes
        _require(suits, f"a formula does not suit {column.name!r}")


def _structure(stored: StoredTree) -> tuple[Records, Ints, Records]:
    """The nodes' tests, which must form a tree that is stored level by level."""
    records, sets, following = [], bytearray(), 1
    sums: list[list[tuple[float, int]]] = []
    numbers = {at for at, column in enumerate(stored.schema.columns) if column.kind == "number"}
    for index, node in enumerate(stored.nodes):
        _require(index < following, f"node {index} has no parent")
        if (test := node.test) is None:
            records.append((0.0, 0, 0, 0, 0, 0, 0))
            continue
        count = len(test.children)
        expected = list(range(following, min(following + count, len(stored.nodes))))
        _require(test.children == expected, f"the children of node {index} are not the next nodes")
        _require(test.column < len(stored.schema.columns), f"node {index} tests no column")
        column = stored.schema.columns[test.column]
        _require(_suits(test, column), f"the test of node {index} does not suit {column.name!r}")
        kind, word, missing = MULTIWAY, 0, BLEND if test.missing == "blend" else test.missing
        if test.levels is not None:
            kind, word = SUBSET, len(sets) // 8
            bits = sum(1 << level for level in set(test.levels))
            sets += bits.to_bytes(8 * words_for(len(column.levels)), "little")
        elif test.sum is not None:
            sound = 0 < len(test.sum) <= MAX_TERMS and test.sum[0][1] == test.column
            sound = sound and all(by and at in numbers for by, at in test.sum)
            _require(
                sound and (test.known or test.at_most is not None),
                f"the sum of node {index} is not valid",
            )
            kind, word = LINEAR, len(sums)
            sums.append(test.sum)
        elif test.known or test.at_most is not None:
            kind = THRESHOLD
        threshold = math.inf if test.known else test.at_most or 0.0
        records.append((threshold, kind, test.column, following, count, missing, word))
        following += count
    return np.array(records, NODE), np.frombuffer(sets, "<i8").astype(np.int64), padded_sums(sums)


def _suits(test: Test, column: Column) -> bool:
    count, levels = len(test.children), len(column.levels)
    forms = (test.at_most is not None) + (test.levels is not None) + test.known
    if forms > 1 or (test.missing != "blend" and test.missing >= count):
        return False
    if test.known:
        return count == 2 and column.has_order and test.missing == 1
    if test.at_most is not None:
        low, high = {"ordered": (0, levels), "date": DATES}.get(column.kind, (-math.inf, math.inf))
        return count == 2 and column.has_order and low <= test.at_most < high
    if test.levels is not None:
        return count == 2 and levels > 0 and all(level < levels for level in test.levels)
    return levels > 0 and count == levels + (test.missing == levels)
