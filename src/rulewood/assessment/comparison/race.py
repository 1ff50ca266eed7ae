"""Several methods on the same folds, within a budget of time."""

import logging
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rulewood.arrays import Ints
from rulewood.assessment.evaluation import Trial
from rulewood.errors import RulewoodError
from rulewood.folds import Fold
from rulewood.learners.clock import Clock
from rulewood.learners.method import Method
from rulewood.learners.witnesses import learned
from rulewood.notes import logger
from rulewood.parts.team import Cluster
from rulewood.progress import stage
from rulewood.tables.table import Table
from rulewood.threads import each, thread_count

LEAST_FOLDS = 4
# Methods are first timed on samples that grow by this factor, from about so many cells or rows.
GROWTH = 4
SMALL_CELLS = 50_000
SMALL_ROWS = 100
SHRINK = 0.8
# On the smallest sample, a method may take so many seconds whatever the budget.
GRACE = 2.0
# These do not get to cost the others their rows: one cannot be read, and one has `tree` for kin.
DISPENSABLE = "neighbors", "optimal"
TOO_SLOW = "too slow for the budget"


class Run(NamedTuple):
    trial: Trial
    seconds: float


class _Pace(NamedTuple):
    """The seconds that a fold took on a share of its rows, and the power by which they grow."""

    share: float
    seconds: float
    power: float

    def at(self, share: float) -> float:
        return float(self.seconds * (share / self.share) ** self.power)


def table_for(learner: Method, table: Table) -> Table:
    return table if learner.reads_texts else table.without_texts()


@dataclass
class Race:
    table: Table
    learners: list[Method]
    budget: float
    seed: int
    n_jobs: int | None
    cluster: Cluster | None = None
    skipped: dict[str, str] = field(default_factory=dict)  # why, by method
    share: float = 1.0  # of each fold's rows
    folds: list[Fold] = field(default_factory=list)  # those that were run
    _now: Clock = field(default_factory=Clock)

    def run(self, folds: Sequence[Fold]) -> dict[str, list[Run]]:
        """The runs of each method that finished, one for each of `self.folds`."""
        runs: dict[str, list[Run]] = {learner.name: [] for learner in self.learners}
        with (
            self._now.watching(),
            _unheard(),
            stage("comparing", len(folds)) as progress,
            ExitStack() as stack,
        ):
            deadline = self._now() + self.budget
            self._plan(folds[0], min(LEAST_FOLDS, len(folds)), deadline)
            team = self.cluster and stack.enter_context(self.cluster.sharing((self, folds)))
            step = max(2, (team.threads if team else thread_count(self.n_jobs)) // 2)
            for start in range(0, len(folds), step):
                began, places = self._now(), range(start, min(start + step, len(folds)))
                batch = {at: self._thinned(folds[at], self.share) for at in places}
                jobs = [(learner, at) for at in places for learner in self._running()]
                if team:
                    done = team.each("comparing", Race._try_there, jobs)
                else:
                    done = self._try_here([(learner, batch[at]) for learner, at in jobs])
                for (learner, _), run in zip(jobs, done, strict=True):
                    runs[learner.name] += [run] if isinstance(run, Run) else []
                    if isinstance(run, str):
                        self.skipped.setdefault(learner.name, run)
                self.folds += batch.values()
                progress.done = len(self.folds)
                if len(self.folds) >= LEAST_FOLDS and 2 * self._now() - began > deadline:
                    break
        return {learner.name: runs[learner.name] for learner in self._running()}

    def _running(self) -> list[Method]:
        return [learner for learner in self.learners if learner.name not in self.skipped]

    def _cells(self) -> int:
        return self.table.values.size + sum(len(bag.words) for bag in self.table.bags.values())

    def _try_here(self, jobs: list[tuple[Method, Fold]]) -> list[Run | str]:
        cells = round(self._cells() * self.share)
        return each("comparing", lambda job: self._try(*job), jobs, cells, self.n_jobs)

    @staticmethod
    def _try_there(shared: "tuple[Race, Sequence[Fold]]", job: tuple[Method, int]) -> Run | str:
        """On a worker, which does its own compiling."""
        race, (learner, at) = replace(shared[0], _now=Clock()), job
        with race._now.watching():
            return race._try(learner, race._thinned(shared[1][at], race.share))

    def _try(self, learner: Method, fold: Fold) -> Run | str:
        """A run, or why there is none."""
        table, began = table_for(learner, self.table), self._now()
        try:
            model = learned(learner, table.take(fold.train))
            test = table.take(fold.test)
            answers = model.answer(test.cells, self.n_jobs)
        except CancelledError:
            raise
        except RulewoodError as error:
            return str(error)
        except Exception as error:
            return f"it failed with {error!r}"
        if not np.isfinite(answers[0]).all():
            return "some of its predictions are not finite"
        trial = Trial(model, test.target, test.weights, *answers).by_bag(test.owners)
        return Run(trial, max(self._now() - began, 0))

    def _thinned(self, fold: Fold, share: float) -> Fold:
        if share == 1:
            return fold
        draw = np.random.default_rng(self.seed).choice
        owners = self.table.owners

        def sample(rows: Ints) -> Ints:
            if owners is None:
                return np.sort(draw(rows, math.ceil(share * len(rows)), False))
            bags = np.unique(owners[rows])
            return rows[np.isin(owners[rows], draw(bags, math.ceil(share * len(bags)), False))]

        return Fold(*map(sample, fold))

    def _plan(self, fold: Fold, count: int, deadline: float) -> None:
        """Sample the rows and leave out methods, until `count` folds should end in time."""
        least = max(SMALL_CELLS / max(self._cells(), 1), SMALL_ROWS / len(self.table))
        if least >= 1 or deadline == math.inf:
            return
        paces = self._paces(fold, least, (deadline - self._now()) / count)
        left = deadline - self._now()
        for name, pace in paces.items():
            others = sum(it.at(1) for it in paces.values()) - pace.at(1)
            is_drag = name in DISPENSABLE and pace.at(1) > max(others, left / count - others)
            if is_drag or count * pace.at(least) > max(left, GRACE):
                self.skipped[name] = TOO_SLOW
        kept = [pace for name, pace in paces.items() if name not in self.skipped]
        while self.share > least and count * sum(pace.at(self.share) for pace in kept) > left:
            self.share *= SHRINK

    def _paces(self, fold: Fold, least: float, allowed: float) -> dict[str, _Pace]:
        """Time each method on growing samples, for as long as that is cheap."""
        steps = 1 + math.ceil(math.log(1 / least, GROWTH))
        samples = {GROWTH**-at: self._thinned(fold, GROWTH**-at) for at in range(steps, 0, -1)}
        paces: dict[str, _Pace] = {}
        for learner in self._running():
            last = math.inf
            for share, sample in samples.items():
                if isinstance(run := self._try(learner, sample), str):
                    continue  # If it fails on a real fold too, that will be reported.
                power = math.log(max(run.seconds / last, GROWTH), GROWTH)
                paces[learner.name] = pace = _Pace(share, run.seconds, min(power, 2))
                # The first run also loads libraries, so it is never the last.
                if last < math.inf and pace.at(share * GROWTH) > allowed / len(self.learners):
                    break
                last = run.seconds or math.inf
        return paces


@contextmanager
def _unheard() -> Iterator[None]:
    """Hold back the notes on the folds' models, which nobody will see."""

    def is_news(record: logging.LogRecord) -> bool:
        return record.getMessage().startswith("compiling")

    logger.addFilter(is_news)
    try:
        yield
    finally:
        logger.removeFilter(is_news)
