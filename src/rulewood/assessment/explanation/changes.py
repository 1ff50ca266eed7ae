"""The smallest change to each row that alters what a tree or rules predict."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Records
from rulewood.assessment.explanation.boxes import ANSWER, SLOT, room_for
from rulewood.assessment.explanation.overtaking import choices_of, is_a_race, overtake
from rulewood.assessment.explanation.rounding import rounded, said_by
from rulewood.assessment.explanation.search import LIST, TREE, VOTE, Problem, search_rows
from rulewood.errors import RulewoodError, suggest
from rulewood.models.base import CLASS_TIE, Model, class_at
from rulewood.models.conditions import Condition
from rulewood.models.matching import circuit_of
from rulewood.models.nodes import LEAF, LINEAR, NODE, THRESHOLD, padded_sums, words_for
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.tables import Cells, Schema
from rulewood.tables.dates import DAY
from rulewood.tables.words import Finder
from rulewood.threads import Crew, checkpoint

WORK = 200_000  # tests for one row, and as many again for any change at all
ROOM = 2**16  # answers that are open at once
BATCH_ROWS = 2048
YEAR_DAYS = 365.25


class Wish(NamedTuple):
    """What a change must do, and what it may not."""

    fixed: frozenset[str]
    scales: Mapping[str, float]
    low: float = -math.inf  # of the wanted number, or the position of the wanted class
    high: float = math.inf

    @property
    def has_aim(self) -> bool:
        return self.low > -math.inf or self.high < math.inf


class Changes(NamedTuple):
    """For each row: its cells after the change, which are its own if there is none."""

    cells: Cells
    limits: Floats  # like the cells' values, but at the thresholds themselves
    altered: Flags  # likewise
    said: Floats  # the class's position or the number that is then predicted
    distances: Floats
    met: Flags  # whether the row needs no change, as it has what is wanted
    proven: Flags  # that no change is smaller or, if there is none, that none exists

    @classmethod
    def none(cls, cells: Cells, owns: Floats) -> "Changes":
        altered, never = np.zeros(cells.values.shape, bool), np.zeros(len(owns), bool)
        return cls(cells, cells.values, altered, owns, np.zeros(len(owns)), never, never)


def can_change(model: Model) -> bool:
    """Where a formula gives the number, any change to its columns alters it, and none is least."""
    return isinstance(model, Tree | RuleSet) and not model.features


def wish_of(schema: Schema, fixed: Iterable[str] | str, wanted: Any, scales: Any) -> Wish:
    finder = Finder(schema.inputs)

    def named(name: str, role: str) -> str:
        if (at := finder.find(str(name))) is None:
            raise RulewoodError(f"no column {name!r} {role}; {suggest(str(name), schema.inputs)}")
        return schema.inputs[at]

    names = [fixed] if isinstance(fixed, str) else fixed or ()
    units = {named(name, "to scale"): unit for name, unit in dict(scales or {}).items()}
    for name, unit in units.items():
        has_order = name in schema.positions and schema.columns[schema.positions[name]].has_order
        if not (has_order and isinstance(unit, Real) and 0 < float(unit) < math.inf):
            raise RulewoodError(
                f"the scale of {name!r} needs a column with an order, and be above 0"
            )
    return Wish(frozenset(named(it, "to hold fixed") for it in names), units, *_aim(schema, wanted))


def _aim(schema: Schema, wanted: Any) -> tuple[float, float]:
    if wanted is None:
        return -math.inf, math.inf
    if schema.classes:
        return (float(class_at(schema, wanted, "what is wanted must be a class")),) * 2
    if isinstance(wanted, tuple | list) and len(wanted) == 2:
        ends = (-math.inf, math.inf)
        low, high = (end if it is None else it for it, end in zip(wanted, ends, strict=True))
        if isinstance(low, Real) and isinstance(high, Real) and low <= high:
            return float(low), float(high)
    raise RulewoodError(
        f"what is wanted of a number is a range from low to high, of which one may be open, "
        f"not {wanted!r}"
    )


def smallest_changes(
    model: Tree | RuleSet, cells: Cells, owns: Floats, wish: Wish, n_jobs: int | None
) -> Changes:
    """`cells` has the used columns in order, and `owns` what is predicted for them."""
    problem = _problem(model, wish)
    met = (wish.low <= owns) & (owns <= wish.high) & wish.has_aim
    limits, rising = cells.values.copy(), np.zeros(cells.values.shape, bool)
    proven, distances = np.ones(len(owns), bool), np.zeros(len(owns))
    open_rows = np.flatnonzero(~met)
    words = words_for(int(problem.slots["levels"].max(initial=0)))
    outcomes = problem.outputs.shape[1] if problem.kind == TREE else len(problem.said)
    shape = len(limits), words, outcomes * (problem.kind != LIST), len(problem.weights)
    is_race = isinstance(model, RuleSet) and is_a_race(model) and not wish.has_aim
    choices = choices_of(model) if isinstance(model, RuleSet) and is_race else None

    def search(start: int) -> None:
        checkpoint()
        rows = open_rows[start : start + BATCH_ROWS]
        points = np.ascontiguousarray(limits[:, rows].T)
        above, sure, far = np.zeros(points.shape, bool), proven[rows], distances[rows]
        if choices is None:
            search_rows(problem, room_for(*shape, ROOM), points, owns[rows], above, sure, far)
        else:
            overtake(choices, problem.slots, points, above, far)
        limits[:, rows], rising[:, rows] = points.T, above.T
        proven[rows], distances[rows] = sure, far

    with Crew(n_jobs if len(open_rows) > BATCH_ROWS else 1) as crew:
        crew.map(search, range(0, len(open_rows), BATCH_ROWS))
    altered = (limits != cells.values) & ~np.isnan(limits)
    said = said_by(model, cells._replace(values=limits), n_jobs)
    # The model has the last word, where rounding in a sum or a near tie misled the search.
    failed = altered.any(axis=0) & ~((wish.low <= said) & (said <= wish.high) & (said != owns))
    limits[:, failed], altered[:, failed], said[failed] = cells.values[:, failed], 0, owns[failed]
    proven &= ~failed & (met | (altered.sum(axis=0) == 1) | (len(problem.sums) == 0))
    values = rounded(model, cells, limits, altered, rising, said)
    np.nextafter(limits, -np.inf, out=limits, where=rising & altered)
    return Changes(cells._replace(values=values), limits, altered, said, distances, met, proven)


def _problem(model: Tree | RuleSet, wish: Wish) -> Problem:
    problem = _tree_problem(model) if isinstance(model, Tree) else _rule_problem(model)
    slot_of = np.zeros(len(model.schema.columns) + 1, np.int64)
    slot_of[list(model.used)] = range(len(model.used))
    for records in (problem.nodes, problem.tests, problem.sums):
        records["column"] = slot_of[records["column"]]
    tests = problem.nodes if isinstance(model, Tree) else problem.tests
    slots = np.array(list(_slots(model, tests, wish)), SLOT)
    least = float(((slots["levels"] > 0) & (slots["scale"] == 0) | (slots["fixed"] > 0)).all())
    return problem._replace(slots=slots, low=wish.low, high=wish.high, least=least)


def _slots(model: Model, tests: Records, wish: Wish) -> Iterator[tuple[float, float, int, bool]]:
    tests = tests[(tests["test"] == THRESHOLD) & np.isfinite(tests["threshold"])]
    slots, firsts = np.unique(tests["column"], return_index=True)
    anchors = dict(zip(slots.tolist(), tests["threshold"][firsts].tolist(), strict=True))
    for slot, at in enumerate(model.used):
        column = model.schema.columns[at]
        usual = {"date": YEAR_DAYS, "ordered": max(len(column.levels) - 1, 1)}.get(column.kind, 0)
        scale = wish.scales.get(column.name, usual) * (DAY if column.kind == "date" else 1)
        yield scale, anchors.get(slot, 0.0), len(column.levels), column.name in wish.fixed


def _blank() -> Problem:
    """Of the types that the kernel is compiled for, whatever the model."""
    integers, numbers = np.zeros(1, np.int64), np.zeros(1)
    tests = np.zeros(0, SLOT), integers, padded_sums(), np.zeros(0, NODE), np.zeros(0, ANSWER)
    outcomes = integers, integers, numbers, numbers[None], numbers
    return Problem(TREE, *tests, *outcomes, tie=0.0, low=0.0, high=0.0, least=0.0, work=WORK)


def _tree_problem(tree: Tree) -> Problem:
    scores, tie = tree.outputs, CLASS_TIE if tree.classes else -1.0
    if tree.costs:
        scores, tie = -(scores @ np.array(tree.costs)), tree.tuning.cost_tie
    return _blank()._replace(
        sets=tree.sets.copy(),
        sums=tree.sums.copy() if (tree.nodes["test"] == LINEAR).any() else padded_sums(),
        nodes=tree.nodes.copy(),
        weights=tree.shares.copy(),
        outputs=np.array(scores, order="C"),
        said=np.array(tree.decisions if tree.classes else tree.outputs[:, 0], np.float64),
        tie=float(tie),
    )


def _rule_problem(model: RuleSet) -> Problem:
    """Where the most tests win, each test is a rule that votes for its own."""
    said = np.array(model.decisions if model.classes else model.outputs[:, 0], np.float64)
    rules: list[Sequence[Condition]] = [rule.conditions for rule in model.rules]
    outcomes, weights = [*range(model.size), 0], np.ones(model.size)
    if model.combining == "vote":
        rules, outcomes = rules[:-1], model.decisions.tolist()
        weights = model.outputs[np.arange(model.size), model.decisions]
        said = np.arange(len(model.classes), dtype=np.float64)
    elif model.combining == "most_tests":
        common = Counter(rules[0])
        for rule in rules:
            common &= Counter(rule)
        own = [
            (at, it) for at, rule in enumerate(rules) for it in (Counter(rule) - common).elements()
        ]
        rules, outcomes = [(it,) for _, it in own], [*(at for at, _ in own), 0]
        weights = np.ones(len(own))
    return _with_tests(rules, model.schema)._replace(
        kind=LIST if model.combining == "first" else VOTE,
        outcomes=np.array(outcomes, np.int64),
        weights=weights,
        said=said,
        tie=CLASS_TIE,
    )


def _with_tests(rules: Sequence[Sequence[Condition]], schema: Schema) -> Problem:
    """Each rule's tests are those on the way through its own circuit."""
    tests, starts, sets, sums = list[tuple[Any, ...]](), [0], list[int](), list[Any]()
    for conditions in rules:
        circuit = circuit_of([conditions, ()], schema)
        nodes, at, own = circuit.nodes.tolist(), 0, []
        while nodes[at][1] != LEAF:
            threshold, test, column, first, _, missing, word = nodes[at]
            branch = int(nodes[first][1] == LEAF and nodes[first][-1] == 1)
            word += len(sums if test == LINEAR else sets)
            own.append((threshold, test, column, missing, word, branch, 0))
            at = first + branch
        tests += sorted(own, key=lambda test: test[2])
        starts.append(len(tests))
        sets += circuit.sets.tolist()
        sums += circuit.sums.tolist()
    return _blank()._replace(
        tests=np.array(tests, ANSWER),
        starts=np.array(starts, np.int64),
        sets=np.array(sets, np.int64),
        sums=padded_sums(sums),
    )
