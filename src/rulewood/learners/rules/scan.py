"""The compiled search for one test: gather rows into a histogram, then scan each column of it.

A row is good if the rule should cover it, and else bad. A candidate is a run of the slots that hold
rows, with or without the missing ones; a category's slots are first sorted by merit.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Record, Records
from rulewood.jit import inline, inner, kernel
from rulewood.learners.rules.bits import Bits, Codes, bit_count, failures, lowest_bit
from rulewood.learners.trees.levels import sort_levels

FOIL = 0  # good rows kept, times the bits by which their share rises
PURITY = 1  # the share of good rows; ties go to more of them
BALANCE = 2  # good less bad

# The shapes of runs: from the first slot, to the last, of one slot, and between any two.
PREFIX, SUFFIX, SINGLE, SPAN, SHAPES = range(5)
Run: TypeAlias = tuple[int, int, bool]  # its start and stop, and whether missing rows pass too

TIE = 1e-9
BLOCK_BITS = 4  # A column of many slots marks the blocks that hold rows, to skip the others.

AIM = np.dtype(
    [
        ("merit", "i8"),
        ("rich", "?"),  # whether a test may take several levels, or add "or missing"
        ("price", "f8"),  # of each bit that it takes to name the test
        ("least", "f8"),  # good weight to keep
        ("floor", "f8"),  # the score to beat
    ],
    align=True,
)
FIND = np.dtype(
    [
        ("score", "f8"),
        ("good", "f8"),
        ("column", "i8"),  # -1 if there is no test
        ("start", "i8"),
        ("stop", "i8"),
        ("missing", "?"),
        ("listed", "i8"),  # how many of the bench's `levels`
        ("outside", "?"),
    ],
    align=True,
)
COLUMN = np.dtype(
    [
        ("offset", "i8"),  # of its first slot in the histogram
        ("known", "i8"),  # slots, without the one for missing
        ("shift", "i8"),  # a slot here stands for 2 to this power of the ground's
        ("gap", "i8"),  # the ground's slot for missing
        ("has_order", "?"),
        ("wide", "?"),
        ("naming", "f8"),  # the bits that it takes to choose a column
        ("bounding", "f8"),  # and to choose a bound on this one
        ("refund", "f8"),  # the bits of a test on it that a new one would replace
    ],
    align=True,
)


class Gains(NamedTuple):
    """For each unit of its weight, a row gains `before[owner, label] - after[label]`."""

    owners: Codes
    labels: Codes
    before: Floats
    after: Floats


class Bench(NamedTuple):
    """The histogram and its marks are all zero between searches."""

    columns: Records
    slots: Codes  # [row, column], as places in the histogram
    wide: Ints
    weights: Floats
    histogram: Floats  # good and bad in turn
    marks: Flags
    present: Ints
    keys: Floats
    sums: Floats  # the good and the bad before each present slot
    levels: Ints
    aim: Records
    find: Records


@inner
def _slot(about: Record, code: int) -> int:
    return int(about.offset + (about.known if code == about.gap else code >> about.shift))


@inline
def _add_row(bench: Bench, row: int, side: int, weight: float) -> None:
    slots, histogram = bench.slots[row], bench.histogram[side:]
    for column in range(len(slots)):
        histogram[np.uint64(2) * np.uint32(slots[column])] += weight
    for index in range(len(bench.wide)):
        bench.marks[np.uint32(slots[np.uint64(bench.wide[index])]) >> BLOCK_BITS] = True


@kernel
def gather(bench: Bench, good: Bits, bad: Bits, most: int) -> None:
    """Of a side with more than `most` rows, evenly spaced words stand for all."""
    for side in range(2):
        rows, count, drawn = bad if side else good, 0, 0
        for index in range(len(rows)):
            count += bit_count(rows[index])
        stride, turn = count // most + 1, 0
        for index in range(len(rows)):
            drawn += bit_count(rows[index]) * (turn % stride == 0)
            turn += rows[index] != 0
        turn = 0
        for index in range(len(rows)):
            word = rows[index] * (turn == 0)
            turn += rows[index] != 0
            turn *= turn < stride
            while word:
                row = (index << 6) + lowest_bit(word)
                _add_row(bench, row, side, bench.weights[row] * (count / drawn))
                word &= word - 1


@kernel
def gather_near(bench: Bench, passing: Bits, tested: Ints, codes: Codes, gains: Gains) -> float:
    """For each column, the rows that pass a rule's tests on all others, weighed by their gains.

    `passing` has a set of rows for each `tested` column, and then one of all the rows to consider.
    Gives the gain of those that pass every test.
    """
    total = 0.0
    for index in range(passing.shape[1]):
        once, twice = failures(passing, index)
        for test in range(len(tested) + 1):
            word = ~twice & (~passing[test, index] if test < len(tested) else ~once)
            while word:
                row = (index << 6) + lowest_bit(word)
                word &= word - 1
                owner, label = np.uint32(gains.owners[row]), np.uint32(gains.labels[row])
                gain = bench.weights[row] * (gains.before[owner, label] - gains.after[label])
                if test == len(tested):
                    total += gain
                    _add_row(bench, row, int(gain < 0), abs(gain))
                else:
                    slot = _slot(bench.columns[tested[test]], codes[tested[test], row])
                    bench.histogram[2 * slot + (gain < 0)] += abs(gain)
                    bench.marks[slot >> BLOCK_BITS] = True
    return total


@kernel
def best_test(bench: Bench) -> None:
    """Leave in `find` the best test of the rows gathered."""
    find = bench.find[0]
    find.column, find.score, find.good = -1, bench.aim[0].floor, 0.0
    for column in range(len(bench.columns)):
        _scan(bench, column, _collect(bench, bench.columns[column]))


@inline
def _collect(bench: Bench, column: Record) -> int:
    """Empty a column's histogram into running sums, missing last. Gives the known slots present."""
    histogram, present, sums = bench.histogram[2 * column.offset :], bench.present, bench.sums
    aim, count = bench.aim[0], 0
    for block in range((column.known >> BLOCK_BITS) + 1):
        mark = (column.offset >> BLOCK_BITS) + block
        if bench.marks[mark] or not column.wide:
            bench.marks[mark] = False
            for slot in range(block << BLOCK_BITS, min(block + 1 << BLOCK_BITS, column.known)):
                present[np.uint64(count)] = slot
                count += histogram[np.uint64(2 * slot)] + histogram[np.uint64(2 * slot + 1)] > 0
    if aim.rich and not column.has_order:
        for index in range(count):
            good, bad = histogram[2 * present[index]], histogram[2 * present[index] + 1]
            bench.keys[present[index]] = bad - good if aim.merit == BALANCE else bad / (good + bad)
        sort_levels(present[:count], bench.keys)
    present[count], good, bad = column.known, 0.0, 0.0
    for index in range(count + 1):
        at = np.uint64(2 * present[index])
        good, bad = good + histogram[at], bad + histogram[at + np.uint64(1)]
        sums[index + 1, 0], sums[index + 1, 1] = good, bad
        histogram[at], histogram[at + np.uint64(1)] = 0.0, 0.0
    return count


@inline
def _scan(bench: Bench, column: int, count: int) -> None:
    sums, aim, about, find = bench.sums, bench.aim[0], bench.columns[column], bench.find[0]
    all_good, all_bad = sums[count + 1, 0], sums[count + 1, 1]
    gap_good, gap_bad = all_good - sums[count, 0], all_bad - sums[count, 1]
    has_gaps, base = gap_good + gap_bad > 0, all_good / (all_good + all_bad)
    slack = TIE * (1 if aim.merit == PURITY else all_good + all_bad)
    handicap = aim.price * (about.naming * (aim.merit != BALANCE) - about.refund) - slack
    best, floor = (-1, 0, False), find.score + handicap
    for shape in range(SHAPES):
        for missing in range(1 + has_gaps):
            first, last = _ends(aim, about, shape, missing > 0, count)
            start = 0
            for end in range(first, last + 1):
                at, stop = np.uint64(end), count if shape == SUFFIX else end
                if shape in (SUFFIX, SINGLE):
                    start = end - (shape == SINGLE)
                elif shape == SPAN and sums[at, 0] - sums[at, 1] <= sums[start, 0] - sums[start, 1]:
                    start = end
                good = sums[np.uint64(stop), 0] - sums[np.uint64(start), 0] + missing * gap_good
                bad = sums[np.uint64(stop), 1] - sums[np.uint64(start), 1] + missing * gap_bad
                if not _may_reach(aim.merit, good, bad, base, floor):
                    continue
                run = start, stop, missing > 0
                is_idle = stop - start == count and missing == has_gaps
                if aim.merit != BALANCE and (is_idle or good <= 0 or good < aim.least - TIE):
                    continue
                score = _merit(aim.merit, good, bad, base) + aim.price * about.refund
                if aim.price and not is_idle and score > find.score:
                    score -= aim.price * test_bits(about, _parts(about, run, count), missing > 0)
                is_ampler = aim.merit == PURITY and good > find.good * (1 + TIE)
                if score > find.score + (-slack if is_ampler else slack):
                    find.score, find.good, floor = score, good, score + handicap
                    best = start, stop, missing > 0 or is_idle
    if best[0] >= 0:
        _record(bench, column, best, count)


@inner
def _ends(aim: Record, about: Record, shape: int, missing: bool, count: int) -> tuple[int, int]:
    """The first and the last end of the runs of a shape that may be tried."""
    if missing and not aim.rich:
        return 0, 0 if shape == PREFIX else -1  # is missing
    if shape == PREFIX:
        return 0 if about.has_order or aim.rich else max(count, 2), count
    if about.has_order:
        return 1, count - 1 if shape == SUFFIX or (shape == SPAN and aim.merit == BALANCE) else 0
    return 1, count if shape == SINGLE and not aim.rich else 0


@inner
def _may_reach(merit: int, good: float, bad: float, base: float, floor: float) -> bool:
    """A quick test that rules out most candidates; for FOIL, as ln x <= (x - 1) / sqrt x."""
    if merit == BALANCE:
        return good - bad >= floor
    if merit == PURITY:
        return good >= floor * (good + bad)
    expected = base * (good + bad)
    excess = good - expected
    return good * excess * abs(excess) >= floor * abs(floor) * expected * math.log(2) ** 2


@inner
def _merit(merit: int, good: float, bad: float, base: float) -> float:
    if merit == BALANCE:
        return good - bad
    return good / (good + bad) if merit == PURITY else good * math.log2(good / (good + bad) / base)


@inner
def _parts(about: Record, run: Run, count: int) -> int:
    """A test's bounds; or the levels that it lists, which pass or, if that is fewer, fail."""
    start, stop, _ = run
    if about.has_order:
        return (start < stop) * ((start > 0) + (stop < count))
    return min(stop - start, count - (stop - start))


@inline
def _record(bench: Bench, column: int, run: Run, count: int) -> None:
    """Make a run of present slots a test of all slots. A cut goes midway between two."""
    find, about, present = bench.find[0], bench.columns[column], bench.present
    start, stop, missing = run
    find.column, find.start, find.stop, find.missing = column, 0, about.known, missing
    find.listed, find.outside = 0, True
    if start == stop and count > 0:
        find.stop = 0
    elif about.has_order:
        find.start = (present[start - 1] + present[start]) // 2 + 1 if start else 0
        find.stop = (present[stop - 1] + present[stop]) // 2 + 1 if stop < count else about.known
    elif count > 0:
        find.outside = 2 * (stop - start) > count and (bench.aim[0].rich or stop - start > 1)
        find.listed = count - stop if find.outside else stop - start
        for index in range(find.listed):
            bench.levels[index] = present[(stop if find.outside else start) + index]


@inner
def test_bits(about: Record, parts: int, missing: bool) -> float:
    """What it takes to name a test with so many bounds, or levels listed."""
    bits = about.naming + missing
    if about.has_order:
        return float(bits + parts * about.bounding)
    ways = math.lgamma(about.known + 1) - math.lgamma(parts + 1)
    return float(bits + 1 + (ways - math.lgamma(about.known - parts + 1)) / math.log(2))


@kernel
def bits_of(columns: Records, column: int, parts: int, missing: bool) -> float:
    return test_bits(columns[column], parts, missing)


@kernel
def transpose(codes: Codes, columns: Records, slots: Codes) -> None:
    block = 256  # rows, so that their slots stay in the cache while the columns go by
    for start in range(0, len(slots), block):
        for column in range(len(columns)):
            for row in range(start, min(start + block, len(slots))):
                slots[row, column] = _slot(columns[column], codes[column, row])
