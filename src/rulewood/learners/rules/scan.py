"""The compiled search for one test: gather rows into a histogram, then scan each column of it.

A row is good if the rule should cover it, and else bad. A candidate is a run of the slots that hold
rows, with or without the missing ones; a category's slots are first sorted by merit.
"""

import math
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Flags, Floats, Ints, Record, Records
from rulewood.jit import inline, inner, kernel
from rulewood.learners.rules.bits import Bits, Codes, bit_count, failures, lowest_bit
from rulewood.learners.trees.levels import sort_levels

FOIL = 0  # good rows kept, times the bits by which their share rises
PURITY = 1  # the share of good rows; ties go to more of them
BALANCE = 2  # good less bad

TIE = 1e-9
BLOCK_BITS = 4  # A column of many slots marks the blocks that hold rows, to skip the others.

AIM = np.dtype(
    [
        ("merit", "i8"),
        ("rich", "?"),  # whether a test may take several levels, or add "or missing"
        ("price", "f8"),  # of each bit that it takes to name the test
        ("least", "f8"),  # good weight to keep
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
        ("has_order", "?"),
        ("wide", "?"),
        ("naming", "f8"),  # the bits that it takes to choose a column
        ("refund", "f8"),  # the bits of a test on it that a new one would replace
    ],
    align=True,
)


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
def gather_near(
    bench: Bench, passing: Bits, tested: Ints, codes: Codes, cells: Codes, gains: Floats
) -> float:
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
                gain = bench.weights[row] * gains[cells[row]]
                if test == len(tested):
                    total += gain
                    _add_row(bench, row, int(gain < 0), abs(gain))
                else:
                    slot = bench.columns[tested[test]].offset + codes[tested[test], row]
                    bench.histogram[2 * slot + (gain < 0)] += abs(gain)
                    bench.marks[slot >> BLOCK_BITS] = True
    return total


@kernel
def best_test(bench: Bench) -> None:
    """Leave in `find` the best test of the rows gathered."""
    find = bench.find[0]
    find.column, find.score, find.good = -1, 0.0 if bench.aim[0].merit == FOIL else -np.inf, 0.0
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
    sums, aim, about = bench.sums, bench.aim[0], bench.columns[column]
    all_good, all_bad = sums[count + 1, 0], sums[count + 1, 1]
    gap_good, gap_bad = all_good - sums[count, 0], all_bad - sums[count, 1]
    base = all_good / (all_good + all_bad)
    for shape in range(3):  # from the first slot, to the last slot, or between
        is_single = shape == 2 and not (about.has_order or aim.rich)
        is_free = shape == 2 and about.has_order and aim.merit == BALANCE
        if not (is_single or is_free or shape == 0 or (shape == 1 and about.has_order)):
            continue
        is_edge_only = shape == 0 and not (about.has_order or aim.rich)
        for missing in range(1 + (gap_good + gap_bad > 0)):
            start, floor = 0, _floor(bench, about)
            for end in range(count + 1):
                stop = end
                if shape == 1:
                    start, stop = end, count
                elif is_single:
                    start = max(end - 1, 0)
                elif is_free and sums[end, 0] - sums[end, 1] <= sums[start, 0] - sums[start, 1]:
                    start = end
                good = sums[np.uint64(stop), 0] - sums[np.uint64(start), 0] + missing * gap_good
                bad = sums[np.uint64(stop), 1] - sums[np.uint64(start), 1] + missing * gap_bad
                if _ceiling(aim.merit, good, bad, base) < floor:
                    continue
                is_plain = start == stop if missing else not (is_edge_only and end < count)
                if (aim.rich or is_plain) and not (is_edge_only and count == 1 and not missing):
                    _weigh(bench, column, count, (start, stop, missing > 0), good, bad)
                    floor = _floor(bench, about)


@inner
def _floor(bench: Bench, about: Record) -> float:
    """The merit that a test must have to be worth a closer look."""
    aim = bench.aim[0]
    least_bits = about.naming * (aim.merit != BALANCE) - about.refund
    return float(bench.find[0].score + aim.price * least_bits - TIE)


@inner
def _ceiling(merit: int, good: float, bad: float, base: float) -> float:
    """No less than the merit, and without a logarithm."""
    if merit == BALANCE:
        return good - bad
    if merit == PURITY:
        return good / (good + bad)
    rise = good / ((good + bad) * base)
    return good * (rise - 1) / (math.sqrt(rise) * math.log(2))


@inner
def _weigh(
    bench: Bench, column: int, count: int, run: tuple[int, int, bool], good: float, bad: float
) -> None:
    """Keep a candidate if it is the best so far."""
    start, stop, missing = run
    aim, find, about = bench.aim[0], bench.find[0], bench.columns[column]
    all_good, all_bad = bench.sums[count + 1, 0], bench.sums[count + 1, 1]
    has_gaps = all_good + all_bad > bench.sums[count, 0] + bench.sums[count, 1]
    is_idle = stop - start == count and (missing or not has_gaps)
    if aim.merit != BALANCE and (is_idle or good <= 0 or good < aim.least - TIE):
        return
    score = good - bad if aim.merit == BALANCE else good / (good + bad)
    if aim.merit == FOIL:
        score = good * math.log2(score * (all_good + all_bad) / all_good)
    taken = stop - start
    outside = about.has_order or taken == 0 or (2 * taken > count and (aim.rich or taken > 1))
    listed = 0 if about.has_order or taken == 0 else count - taken if outside else taken
    parts = (taken > 0) * ((start > 0) + (stop < count)) if about.has_order else listed
    score += aim.price * (about.refund - (not is_idle) * test_bits(about, parts, missing))
    slack = TIE * (1 if aim.merit == PURITY else all_good + all_bad)
    is_ampler = aim.merit == PURITY and score >= find.score - slack and good > find.good * (1 + TIE)
    if score <= find.score + slack and not is_ampler:
        return
    find.score, find.good, find.column, find.missing = score, good, column, missing or is_idle
    find.start, find.stop, find.listed, find.outside = 0, about.known, listed, outside
    present = bench.present
    if taken == 0 and not is_idle:
        find.stop = 0
    elif about.has_order:
        find.start = (present[start - 1] + present[start]) // 2 + 1 if start else 0
        find.stop = (present[stop - 1] + present[stop]) // 2 + 1 if stop < count else about.known
    for index in range(listed):
        bench.levels[index] = present[(stop if outside else start) + index]


@inner
def test_bits(about: Record, parts: int, missing: bool) -> float:
    """What it takes to name a test with so many bounds, or levels listed."""
    bits = about.naming + missing
    if about.has_order:  # Near thresholds are much alike, so they count for half.
        return float(bits + parts * (1 + math.log2(max(about.known - 1, 1)) / 2))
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
                slots[row, column] = codes[column, row] + columns[column].offset
