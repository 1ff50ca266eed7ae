"""The search for the smallest change that gives a row a wanted outcome. See `boxes` for its words.

A probe finds the point's outcome and, if that is not wanted, lists answers that suffice for it.
One of those must turn. The search turns each in order, with those before it kept, so no values
are tried twice. It allows one column to change, then two, and so on, and drops every point that
is no nearer than the best so far.
"""

from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Record, Records
from rulewood.assessment.explanation.boxes import Room, copy_point, narrow, open_boxes, undo
from rulewood.jit import inline, inner, kernel
from rulewood.models.nodes import BLEND, LEAF, LINEAR, MAX_TERMS, THRESHOLD, branch_of

TREE, LIST, VOTE = range(3)
CLOSE = 1e-12  # Distances or numbers that differ by a smaller share are the same.
NEVER = 2**40  # columns must change, for a rule that fails on a fixed one


class Problem(NamedTuple):
    """A model with its columns numbered by slot, and what is wanted of it."""

    kind: int
    slots: Records
    sets: Ints
    sums: Records
    nodes: Records
    # The answers that make the rules hold, each rule's in order of slot, and where each begins.
    tests: Records
    starts: Ints
    # For each rule, the outcome that it gives or votes for. The last is for when none holds.
    outcomes: Ints
    weights: Floats  # a rule's vote, or a node's share of a blend
    outputs: Floats  # what a leaf adds to each class's score, or to the number
    said: Floats  # the class or number of each node or outcome
    tie: float  # between scores; below 0 if they are one number
    low: float  # The outcome must be within these, and not the row's own.
    high: float
    least: float  # the distance of any change to one column
    work: int  # tests for one row, before it settles for less than the smallest change


@kernel
def search_rows(
    problem: Problem,
    room: Room,
    rows: Floats,
    owns: Floats,
    rising: Flags,
    proven: Flags,
    distances: Floats,
) -> None:
    """Change each row in place. `rising` marks the values that lie just above a threshold."""
    status = room.status[0]
    for at in range(len(rows)):
        open_boxes(room.boxes, rows[at])
        status.top, status.changed, status.distance, status.work = 0, 0, 0.0, problem.work
        allowed, fewest, proven[at] = 1, 1, True
        while True:
            status.allowed, status.cramped = allowed, 0
            distances[at] = _search(problem, room, owns[at], rows[at], rising[at], fewest)
            is_found = distances[at] < np.inf
            if status.work < 0 and proven[at] and not is_found:  # Then any change will do.
                allowed, proven[at], status.work = len(room.boxes), False, problem.work
            elif is_found or not (status.cramped and proven[at]) or allowed >= len(room.boxes):
                proven[at] &= status.work >= 0
                break
            else:
                allowed = fewest = allowed + 1


@inline
def _search(
    problem: Problem, room: Room, own: float, row: Floats, rising: Flags, fewest: int
) -> float:
    """Put in `row` the nearest wanted point that changes few enough columns. Give its distance.

    None changes less than `fewest`.
    """
    status, nearest, depth, start = room.status[0], np.inf, 0, 0
    _choose_rules(problem, room, own)
    status.answers, is_open = 0, True
    while status.work >= 0:
        if is_open:
            first = status.answers
            if problem.kind == TREE:
                said = _probe_tree(problem, room, start)
            else:
                said = _probe_rules(problem, room, own)
            if _is_wanted(problem, said, own):
                nearest, status.allowed = status.distance, status.changed
                copy_point(room.boxes, row, rising)
                if nearest <= problem.least * status.changed and status.changed <= fewest:
                    break
            else:
                frame, depth = room.frames[depth], depth + 1
                frame.first, frame.next, frame.end = first, first, status.answers
                frame.top = status.top
        while depth and room.frames[depth - 1].next == room.frames[depth - 1].end:
            depth -= 1
        if not depth:
            break
        frame = room.frames[depth - 1]
        undo(room, frame.top)
        for at in range(max(frame.next - 1, frame.first), frame.next + 1):
            frame.top = status.top
            is_open = narrow(room, problem.slots, problem.sets, room.answers[at], at < frame.next)
        start, status.answers = room.answers[frame.next].resume, frame.end
        frame.next += 1
        status.work -= 1
        is_nearer = status.changed == status.allowed and status.distance < nearest * (1 - CLOSE)
        is_open &= status.changed < status.allowed or is_nearer
    undo(room, 0)
    return nearest


@inline
def _is_wanted(problem: Problem, said: float, own: float) -> bool:
    return problem.low <= said <= problem.high and abs(said - own) > CLOSE * abs(own)


@inline
def _probe_tree(problem: Problem, room: Room, at: int) -> float:
    """Below a blend or a sum, turning an answer can alter others, so the walk resumes there."""
    resume, waiting, share, is_blend = -1, 0, 1.0, False
    while True:
        node = problem.nodes[at]
        if node.test != LEAF:
            value = _value(problem.sums, room.boxes, node)
            branch = branch_of(node, problem.sets, value)
            resume = at if resume < 0 and (branch == BLEND or node.test == LINEAR) else resume
            _list(problem, room, node, branch, at if resume < 0 else resume)
            if branch != BLEND:
                at = node.first + branch
                continue
            if not is_blend:
                room.scores[:], is_blend = 0.0, True
            for child in range(node.first, node.first + node.count):
                room.waiting[waiting], room.shares[waiting] = child, share * problem.weights[child]
                waiting += problem.weights[child] > 0
        elif not is_blend:
            return float(problem.said[at])
        else:
            for outcome in range(len(room.scores)):
                room.scores[outcome] += share * problem.outputs[at, outcome]
        if not waiting:
            return float(room.scores[0] if problem.tie < 0 else _best(room.scores, problem.tie))
        waiting -= 1
        at, share = room.waiting[waiting], room.shares[waiting]


@inline
def _choose_rules(problem: Problem, room: Room, own: float) -> None:
    """Those that so many changed columns could make hold; of a list, up to the last wanted one."""
    status, count = room.status[0], 0
    status.live = 0
    for rule in range(len(problem.starts) - 1):
        is_wanted = _is_wanted(problem, problem.said[problem.outcomes[rule]], own)
        needs = _failure(problem, room, rule, status.allowed)[1]
        if needs <= status.allowed:
            room.waiting[count], count = rule, count + 1
            status.live = count if is_wanted or problem.kind == VOTE else status.live
        else:
            status.cramped |= is_wanted and needs < NEVER


@inline
def _probe_rules(problem: Problem, room: Room, own: float) -> float:
    """The outcome stands while wanted rules go on failing, and the winner's go on holding.

    For an aim, few of a list's rules are wanted, and the others matter only once one of them holds.
    """
    status, winner, end, first = room.status[0], -1, room.status[0].live, room.status[0].answers
    room.scores[:], spare = 0.0, status.allowed - status.changed
    skips, at = problem.kind == LIST and (problem.low > -np.inf or problem.high < np.inf), -1
    while at + 1 < end:
        at += 1
        rule = room.waiting[at]
        outcome = problem.outcomes[rule]
        is_wanted = _is_wanted(problem, problem.said[outcome], own)
        if skips and not is_wanted:
            continue
        failed, needs = _failure(problem, room, rule, spare if is_wanted else -1)
        room.shares[at] = failed < 0
        if failed < 0 and skips:
            skips, at, status.answers = False, -1, first
        elif failed < 0 and problem.kind == LIST:
            winner, end = outcome, at + 1
        elif failed < 0:
            winner = outcome
            room.scores[outcome] += problem.weights[rule]
        elif is_wanted and needs < NEVER:
            status.cramped |= needs > spare
            if needs <= spare:
                test = problem.tests[failed]
                _list(problem, room, test, 1 - test.branch, at)
    if winner < 0:
        return own if problem.kind == LIST else float(problem.said[problem.outcomes[-1]])
    winner = _best(room.scores, problem.tie) if problem.kind == VOTE else winner
    for at in range(end):
        rule = room.waiting[at]
        if room.shares[at] and problem.outcomes[rule] == winner:
            for test in problem.tests[problem.starts[rule] : problem.starts[rule + 1]]:
                _list(problem, room, test, test.branch + 0, at)
    if problem.kind == VOTE:
        lead = np.inf
        for outcome in range(len(room.scores)):
            if _is_wanted(problem, problem.said[outcome], own):
                lead = min(lead, room.scores[winner] - room.scores[outcome] - 2 * problem.tie)
        _drop_weak(problem, room, first, lead)
    return float(problem.said[winner])


@inline
def _drop_weak(problem: Problem, room: Room, first: int, lead: float) -> None:
    """Drop the answers on columns that cannot close the winner's lead, with all that may help."""
    status, gains, strongest = room.status[0], room.gains, 0.0
    gains[:] = 0.0
    for answer in room.answers[first : status.answers]:
        gains[answer.column] += problem.weights[room.waiting[answer.resume]]
    for slot in range(len(gains)):
        if room.boxes[slot].changed:
            lead, gains[slot] = lead - gains[slot], np.nan
        else:
            strongest = max(strongest, gains[slot])
    lead -= (status.allowed - status.changed - 1) * strongest
    end, status.answers = status.answers, first
    for at in range(first, end):
        gain = gains[room.answers[at].column]
        room.answers[status.answers] = room.answers[at]
        status.answers += (strongest if np.isnan(gain) else gain) >= lead
    status.cramped |= status.answers < end


@inline
def _failure(problem: Problem, room: Room, rule: int, spare: int) -> tuple[int, int]:
    """A rule's first test that fails, or -1; and how many more columns must change.

    The count stops once it is past `spare`.
    """
    failed, needs, last = -1, 0, -1
    room.status[0].work -= 1
    for at in range(problem.starts[rule], problem.starts[rule + 1]):
        test = problem.tests[at]
        if branch_of(test, problem.sets, _value(problem.sums, room.boxes, test)) != test.branch:
            failed = at if failed < 0 else failed
            if test.test != LINEAR and test.column != last:
                is_fixed, last = problem.slots[test.column].fixed, test.column
                needs += NEVER if is_fixed else 1 - room.boxes[test.column].changed
            if needs > spare:
                break
    return failed, needs


@inner
def _best(scores: Floats, tie: float) -> int:
    """As `first_best`."""
    most = -np.inf
    for score in scores:
        most = max(most, score)
    at = 0
    while scores[at] < most - tie:
        at += 1
    return at


@inner
def _value(sums: Records, boxes: Records, test: Record) -> float:
    return _sum(sums, boxes, test) if test.test == LINEAR else float(boxes[test.column].value)


@inner
def _sum(sums: Records, boxes: Records, test: Record) -> float:
    total = 0.0
    for place in range(sums.shape[1]):
        term = sums[test.word, place]
        if term.coefficient:
            total += term.coefficient * boxes[term.column].value
    return total


@inline
def _list(problem: Problem, room: Room, test: Record, branch: int, resume: int) -> None:
    """List an answer, if it could turn."""
    status = room.status[0]
    status.work -= 1
    if status.answers + MAX_TERMS >= len(room.answers):  # The trail and the frames are no longer.
        status.work = -1
    elif test.test == LINEAR:
        _list_sum(
            problem.slots, problem.sums, status, room.boxes, room.answers, test, branch, resume
        )
    elif _may_change(problem.slots[test.column], room.boxes[test.column], status):
        answer = room.answers[status.answers]
        answer.threshold, answer.test, answer.column = test.threshold, test.test, test.column
        answer.missing, answer.word = test.missing, test.word
        answer.branch, answer.resume = branch, resume
        status.answers += 1


@inner
def _may_change(slot: Record, box: Record, status: Record) -> bool:
    has_room = box.changed or status.changed < status.allowed
    status.cramped |= not (has_room or slot.fixed)
    return bool(has_room and not slot.fixed)


@inner
def _list_sum(
    slots: Records,
    sums: Records,
    status: Record,
    boxes: Records,
    answers: Records,
    test: Record,
    branch: int,
    resume: int,
) -> None:
    """A sum has an answer for each column: that it has not gone far enough to turn it alone."""
    total = _sum(sums, boxes, test)
    for place in range(min(sums.shape[1], len(answers) - 1 - status.answers)):
        by, slot = sums[test.word, place].coefficient, sums[test.word, place].column
        value, answer = boxes[slot].value, answers[status.answers]
        if (
            by
            and np.isnan(total) == np.isnan(value)
            and _may_change(slots[slot], boxes[slot], status)
        ):
            gap = (abs(test.threshold - total) + CLOSE * abs(total)) / abs(by) + CLOSE * abs(value)
            gap, must_fall = gap if gap < np.inf else np.inf, (by > 0) == (branch == 1)
            answer.threshold = value - gap if must_fall else value + gap
            answer.test, answer.column, answer.resume = THRESHOLD, slot, resume
            answer.branch, answer.missing = BLEND if np.isnan(total) else int(must_fall), BLEND
            status.answers += 1
