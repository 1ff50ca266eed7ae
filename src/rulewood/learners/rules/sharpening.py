"""Bounds that were found among coarse slots, moved to the exact place nearby that errs least."""

from collections.abc import Sequence

import numpy as np

from rulewood.learners.rules.bits import Bits, rows_in
from rulewood.learners.rules.ground import Body, Ground, Test
from rulewood.learners.rules.search import coarseness

REACH = 2  # coarse slots on each side of a bound
TIE = 1e-9


def sharpened(ground: Ground, bodies: Sequence[Body]) -> list[Body]:
    """Of a first-match list, from its last rule up."""
    shifts, found = coarseness(ground), [*bodies, ()]
    if not shifts.any():
        return found[:-1]
    reaching, right = ground.reaching(bodies, ground.everyone), np.zeros_like(ground.everyone)
    for at in reversed(range(len(found))):
        said = ground.classes_of(ground.cover(found[at], reaching[at]), ground.weights).argmax()
        members, tests = ground.members.get(int(said), ~ground.everyone), list(found[at])
        for place, test in enumerate(tests):
            if shifts[test.column] and test.start < test.stop:
                at_stake = ground.cover(tests[:place] + tests[place + 1 :], reaching[at])
                at_stake &= members ^ right
                tests[place] = _moved(
                    ground, test, REACH << int(shifts[test.column]), at_stake, members
                )
        found[at], cover = tuple(tests), ground.cover(tests)
        right = right & ~cover | members & cover
    return found[:-1]


def _moved(ground: Ground, test: Test, reach: int, at_stake: Bits, good: Bits) -> Test:
    known = int(ground.known[test.column])

    def best(cut: int, low: int, high: int, sign: int) -> int:
        """The cut in a range with most good less bad below it, or above if `sign` is -1."""
        near, gains = (
            at_stake & ground.passing(Test(test.column, low, high)),
            np.zeros(high - low + 1),
        )
        for bits, gain in ((near & good, sign), (near & ~good, -sign)):
            rows = rows_in(bits)
            np.add.at(gains, ground.codes[test.column, rows] - low + 1, gain * ground.weights[rows])
        gains = gains.cumsum()
        cuts = low + np.flatnonzero(gains >= gains.max() - TIE)
        return int(cuts[abs(cuts - cut).argmin()])

    start, stop = test.start, test.stop
    if start > 0:
        start = best(start, max(start - reach, 1), min(start + reach, stop - 1), -1)
    if stop < known:
        stop = best(stop, max(stop - reach, start + 1), min(stop + reach, known - 1), 1)
    return test._replace(start=start, stop=stop)
