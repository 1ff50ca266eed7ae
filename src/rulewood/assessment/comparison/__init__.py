"""Every suitable method on the same folds, and the simplest that is as good as the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from rulewood.assessment import MAX_FOLDS, USUAL_FOLDS, described, too_few
from rulewood.assessment.comparison import judging
from rulewood.assessment.comparison.judging import METRICS
from rulewood.assessment.comparison.race import Race, Run, table_for
from rulewood.assessment.comparison.result import SHOWN, Comparison
from rulewood.assessment.evaluation import assess
from rulewood.errors import RulewoodError, suggest
from rulewood.folds import make_folds, portioned
from rulewood.learners import METHODS
from rulewood.learners.cautions import caution
from rulewood.learners.method import Method
from rulewood.learners.optimal import Optimal
from rulewood.learners.requests import for_folds
from rulewood.learners.trees.learner import USUAL_SMOOTHING
from rulewood.learners.witnesses import learned
from rulewood.notes import counted
from rulewood.parts.team import Cluster
from rulewood.settings import Span, hints, like, setting, take
from rulewood.tables import Data, Reading, Roles, prepare
from rulewood.tables.schema import Task
from rulewood.tables.table import Table
from rulewood.tables.words import listed

__all__ = ["Comparing", "Comparison", "compare"]

# One method for each kind of structure. Of two that are equally simple, the earlier comes first.
USUAL: dict[Task, tuple[str, ...]] = {
    "classification": (
        "majority",
        "oner",
        "tree",
        "optimal",
        "rules",
        "bayes",
        "linear",
        "neighbors",
    ),
    "regression": ("majority", "tree", "linear", "model-tree", "neighbors"),
}
YARDSTICK = "majority"
SEARCH_SHARE = 0.05  # of the budget, for one search for the best tree


@dataclass(frozen=True, kw_only=True)
class Comparing:
    methods: Sequence[str] | None = setting(
        None, "A method to try, instead of the usual ones. Repeat it for more."
    )
    metric: Literal["log_loss", "accuracy", "auc", "lift", "kappa", "rmse", "mae", "r2"] | None = (
        setting(None, "What to judge by; by default log_loss, or rmse for a number.")
    )
    cv: int = setting(USUAL_FOLDS, "How many folds; by default 10.", Span(2, MAX_FOLDS))
    budget: float = setting(
        60, "About the most seconds to spend on the folds; by default 60. 0 is no limit.", Span(0)
    )
    n_jobs: int | None = like(Method, "n_jobs")
    random_state: int | None = like(Method, "random_state")


def compare(data: Data, target: Any = None, **settings: Any) -> Comparison:
    """Cross-validate several methods, and recommend the simplest that is as good as the best.

    `settings` are `methods`, `metric`, `cv`, `budget` (in seconds), `n_jobs` and `random_state`,
    the columns' roles as in `learn`, and the options of `read`. With `scheduler`, the workers of
    a Dask cluster share the folds.

    >>> import rulewood as rw
    >>> table = {"sky": ["sun", "rain"] * 150, "day": [1, 2, 3] * 100, "go": ["yes", "no"] * 150}
    >>> rw.compare(table, methods=["majority", "oner", "tree"]).method
    'oner'
    """
    given = {**settings, "target": target}
    if isinstance(given.get("methods"), str):
        given["methods"] = [given["methods"]]
    how, reading = take(Comparing, given), take(Reading, given)
    roles = Roles(**{name: given.pop(name) for name in hints(Roles) if name in given})
    for name in given:
        known = [*hints(Comparing), *hints(Roles), *hints(Reading)]
        raise RulewoodError(f"compare has no setting {name!r}: {suggest(name, known)}")
    if how.methods is not None and not len(how.methods):
        raise RulewoodError("methods must name at least one method")
    asked = [] if how.methods is None else [_learner(name, how) for name in how.methods]
    texts = not asked or any(learner.reads_texts for learner in asked)
    prefer = METRICS[how.metric].task if how.metric else None
    cluster = Cluster.wanted(data, reading.scheduler)
    data = for_folds(data, roles, reading, "compare needs the table in memory")
    table = prepare(data, roles, reading, prefer=prefer, texts=texts)
    task = table.schema.task
    if prefer not in (None, task):
        fitting = ", ".join(name for name, it in METRICS.items() if it.task == task)
        raise RulewoodError(f"the metric {how.metric!r} is not for {task}: choose from {fitting}")
    asked = asked or [_learner(name, how) for name in USUAL[task]]
    return _compared(table, {learner.name: learner for learner in asked}, how, cluster)


def _learner(name: str, how: Comparing) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise RulewoodError(f"there is no method {name!r}: {suggest(str(name), METHODS)}")
    learner = METHODS[name](n_jobs=how.n_jobs, random_state=how.random_state)
    return _suited(learner, how) if isinstance(learner, Optimal) else learner


def _suited(learner: Optimal, how: Comparing) -> Optimal:
    """A search for what is judged, within the budget. Unasked, it is for the best 4 leaves."""
    return replace(
        learner,
        criterion="misclassification" if how.metric in ("accuracy", "kappa") else "brier",
        smoothing=USUAL_SMOOTHING,
        max_depth=None if how.methods else 2,
        time_limit=SEARCH_SHARE * how.budget or learner.time_limit,
    )


def _compared(
    table: Table, asked: dict[str, Method], how: Comparing, cluster: Cluster | None
) -> Comparison:
    learners = {YARDSTICK: _learner(YARDSTICK, how)} | asked
    seed, metric = learners[YARDSTICK].seed, how.metric or SHOWN[table.schema.task][0]
    parted = portioned(table, seed)
    # The last first: if time runs out, the latest periods are the ones to have tested.
    if len(folds := make_folds(parted, int(how.cv), seed)[::-1]) < 2:
        raise RulewoodError(too_few(table))
    race = Race(parted, list(learners.values()), how.budget or math.inf, seed, how.n_jobs, cluster)
    if table.bags and not table.schema.columns:
        blind = (name for name, it in asked.items() if not it.reads_texts and name != YARDSTICK)
        race.skipped.update(dict.fromkeys(blind, "there is no column but free text"))
    runs = race.run(folds)
    if not runs.keys() & asked.keys() or YARDSTICK not in runs:
        name, why = next(iter(race.skipped.items()))
        raise RulewoodError(f"there is nothing to compare: {name}: {why}")
    ratio = sum(len(it.test) for it in race.folds) / sum(len(it.train) for it in race.folds)
    rows, fold_scores = _judged(runs, list(asked), metric, ratio)
    method, best = (
        next(row["method"] for row in rows if row["verdict"] in wanted)
        for wanted in (judging.GOOD, ["best"])
    )
    whole = table_for(asked[method], table)
    model = learned(asked[method], whole)
    if method != YARDSTICK:
        caution(model, whole)
    scored = counted(
        round(sum(run.trial.weights.sum() for run in runs[best]), 2), table.schema.unit
    )
    basis = described(f"{len(folds)}-fold cross-validation", table, parted)
    return Comparison(
        pl.DataFrame(rows).cast({pl.Null: pl.Float64}),
        *(method, model, best, metric, f"{basis}, scored on {scored}"),
        {name: race.skipped[name] for name in asked if name in race.skipped},
        _remarks(race, len(folds)),
        fold_scores,
    )


def _judged(
    runs: dict[str, list[Run]], asked: list[str], metric: str, ratio: float
) -> tuple[list[dict[str, Any]], pl.DataFrame]:
    """The table's rows, simplest first; and the metric on each fold."""
    rule, schema = METRICS[metric], runs[YARDSTICK][0].trial.model.schema
    pooled, by_fold = {}, {}
    for name, own in runs.items():
        trials = [run.trial for run in own]
        pooled[name] = assess(trials, schema.classes, "")
        each = (assess([trial], schema.classes, "", metric in ("auc", "lift")) for trial in trials)
        by_fold[name] = [getattr(scores, metric) for scores in each]
    names = sorted(
        (name for name in asked if name in runs),
        key=lambda name: (
            np.mean([judging.effort(run.trial.model) for run in runs[name]]),
            (*USUAL[schema.task], name).index(name),
        ),
    )
    fold_scores = pl.DataFrame(by_fold).cast(pl.Float64).drop_nulls().select(names)
    if len(fold_scores) < 2:
        raise RulewoodError(f"too few folds have a value of {metric}: lower cv, or use another")
    score = {name: getattr(scores, metric) for name, scores in pooled.items()}
    best = min(names, key=lambda name: rule.sign * score[name])
    span, ends = abs(score[YARDSTICK] - rule.perfect), sorted([rule.perfect, rule.worst])
    if metric == "log_loss":  # A class of one row would swell it, since no fold can foresee that.
        shares = runs[YARDSTICK][0].trial.model.baseline
        span = float(-shares[shares > 0] @ np.log(shares[shares > 0]))
    has_skill = abs(score[best] - rule.perfect) < span
    rows = []
    for name in names:
        own_scores = fold_scores[name].to_numpy()
        p = judging.p_value(rule.sign * (own_scores - fold_scores[best].to_numpy()), ratio)
        reach = judging.reach(own_scores, ratio)
        verdict = judging.verdict(abs(score[name] - score[best]), p, span, has_skill)
        rows.append(
            {
                "method": name,
                "verdict": "best" if name == best else verdict,
                "p": None if name == best else p,
                metric: score[name],
                "low": float(max(score[name] - reach, ends[0])),
                "high": float(min(score[name] + reach, ends[1])),
                **{shown: getattr(pooled[name], shown) for shown in SHOWN[schema.task]},
                "size": pooled[name].size,
                "seconds": float(np.median([run.seconds for run in runs[name]])),
            }
        )
    return rows, fold_scores


def _remarks(race: Race, folds: int) -> tuple[str, ...]:
    cuts = [f"only {len(race.folds)} of the {folds} folds were run"] * (len(race.folds) < folds)
    if race.share < 1:
        unit = race.table.schema.case
        cuts.append(
            f"the folds used a sample of {counted(round(race.share * len(race.table)), unit)}"
        )
    remarks = []
    if cuts:
        remarks.append(
            f"To keep to the budget of {race.budget:g} s, {', and '.join(cuts)}. "
            "The recommended model was then learned from all of the rows."
        )
    if race.table.bags:
        readers = [learner.name for learner in race.learners if learner.reads_texts]
        texts = listed([repr(name) for name in race.table.bags])
        remarks.append(f"Only {listed(readers)} read the text in {texts}.")
    return tuple(remarks)
