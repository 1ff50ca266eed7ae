"""Honest estimates of how well a model or a method predicts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from rulewood.assessment.evaluation import Evaluation, Trial, assess
from rulewood.assessment.lots import validate_stream
from rulewood.assessment.streamed import evaluate_parts
from rulewood.errors import RulewoodError
from rulewood.folds import Fold, Lot, hold_out, make_folds, portioned
from rulewood.learners import request
from rulewood.learners.method import Method
from rulewood.learners.witnesses import learned
from rulewood.models.base import Model, require_model
from rulewood.models.labelled import Labelled, labelled
from rulewood.notes import counted, note
from rulewood.parts.connection import connected
from rulewood.parts.team import Cluster
from rulewood.tables import Data, Roles, Source
from rulewood.tables.instances.members import Members
from rulewood.tables.options import Expected, reading_of
from rulewood.tables.streams import Stream, open_parts
from rulewood.tables.table import Table
from rulewood.threads import each

__all__ = ["Evaluation", "cross_validate", "evaluate"]

USUAL_FOLDS = 10
MAX_FOLDS = 1000
# On more rows than this, one hold-out is precise enough, and ten folds are slow.
HOLD_OUT_ROWS = 50_000
HOLD_OUT_SHARE = 0.2


def evaluate(
    model: Model, data: Data | Source, *, weights: Any = None, **options: Any
) -> Evaluation:
    """Score a model on rows that have its target. `options` are those of `read`.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, method="id3")
    >>> rw.evaluate(model, {"x": [0, 3, 4, 7], "y": ["a", "a", "b", "b"]}).accuracy
    0.75
    """
    require_model(model)
    reading = reading_of(dict(options))
    with connected(reading.scheduler):
        if opened := open_parts(data, reading, Expected(model.schema, Roles(weights=weights))):
            return evaluate_parts(model, opened, weights, reading)
    return score(model, labelled(model, data, weights, **options))


def score(model: Model, held: Labelled) -> Evaluation:
    trial = Trial.of(model, held.cells, held.target, held.weights)
    return assess(
        [trial], held.classes, f"scored on {counted(trial.weights.sum(), model.schema.unit)}"
    )


def cross_validate(
    data: Data, target: Any = None, method: str = "tree", *, cv: int = USUAL_FOLDS, **settings: Any
) -> Evaluation:
    """Score a method on `cv` folds, each predicted by a model learned from the others.

    The settings are those of `learn`. Folds are stratified by class, unless `group` names a column
    whose groups must not be split, or `time` one whose later rows are predicted from earlier ones.
    With `scheduler`, the workers of a Dask cluster share the folds.

    >>> import rulewood as rw
    >>> table = {"x": [0.5, 1.5, 2.5, 7.5, 8.5, 9.5], "y": ["a", "a", "a", "b", "b", "b"]}
    >>> rw.cross_validate(table, method="id3", cv=3).accuracy
    1.0
    """
    check_folds(cv)
    asked = request(target, method, settings)
    with connected(address := asked.reading.scheduler):
        rows = asked.rows_for_folds(data)
        scores = estimate(asked.learner, rows, cv, Cluster.wanted(data, address))
    if scores is None:
        raise RulewoodError(too_few(rows))
    return scores


def set_apart(table: Table, share: float, seed: int) -> tuple[Table, Labelled]:
    """The rows to learn from, and a share of them that is held out."""
    parted = portioned(table, seed)
    if (fold := hold_out(parted, share, seed)) is None:
        raise RulewoodError(too_few(table))
    test = parted.take(fold.test)
    note(f"{_cases(test)} are held out, and the model does not learn from them")
    held = Labelled(table.schema, test.cells, test.target, test.weights, table.schema.classes)
    return parted.take(fold.train), held


def _cases(table: Table) -> str:
    rows = slice(None) if table.owners is None else Members.of(table.owners).firsts
    return counted(table.weights[rows].sum(), table.schema.unit)


def check_folds(cv: int) -> None:
    if cv not in range(2, MAX_FOLDS + 1):
        raise RulewoodError(f"cv must be a whole number from 2 to {MAX_FOLDS}, not {cv!r}")


def too_few(rows: Table | Stream) -> str:
    table = rows if isinstance(rows, Table) else rows.sample
    units = f"{table.schema.unit}s" if table.groups is None else "groups"
    units = "times" if table.times is not None else units
    return f"there are too few {units} to hold some out for an estimate"


def estimate(
    learner: Method, table: Table | Stream, cv: int | None, cluster: Cluster | None = None
) -> Evaluation | None:
    """Cross-validate or, if `cv` is None and the table is large or streamed, hold rows out."""
    if isinstance(table, Stream):
        if cv is None:
            lots = [Lot.share(HOLD_OUT_SHARE, learner.seed)]
            return validate_stream(learner, table, lots, "hold-out")
        lots = Lot.folds(int(cv), learner.seed)
        return validate_stream(learner, table, lots, f"{len(lots)}-fold cross-validation")
    parted = portioned(table, learner.seed)
    cases = len(table) if table.owners is None else int(table.owners.max()) + 1
    if cv is None and cases > HOLD_OUT_ROWS:
        fold = hold_out(parted, HOLD_OUT_SHARE, learner.seed)
        folds, basis = [fold] if fold else [], "hold-out"
    else:
        folds = make_folds(parted, int(cv or USUAL_FOLDS), learner.seed)
        basis = f"{len(folds)}-fold cross-validation"
    basis = described(basis, table, parted)
    return validate(learner, parted, folds, basis, cluster) if folds else None


def described(basis: str, table: Table, parted: Table) -> str:
    """A kind of estimate, with how its rows were parted."""
    if table.times is not None:
        return f"{basis} forward in time"
    if table.groups is not None:
        return f"{basis} by group"
    return f"stratified {basis}" if table.schema.classes and parted is table else basis


def validate(
    learner: Method, table: Table, folds: Sequence[Fold], basis: str, cluster: Cluster | None = None
) -> Evaluation:
    shared, places = (learner, table, folds), range(len(folds))
    if cluster and len(folds) > 1:
        with cluster.sharing(shared) as team:
            trials = team.each("estimating", _trial, places)
    else:
        work = partial(_trial, shared)
        trials = each("estimating", work, places, table.values.size, learner.n_jobs)
    rows = counted(sum(trial.weights.sum() for trial in trials), table.schema.unit)
    return assess(trials, table.schema.classes, f"{basis}, scored on {rows}")


def _trial(shared: tuple[Method, Table, Sequence[Fold]], at: int) -> Trial:
    learner, table, folds = shared
    model = learned(learner, table.take(folds[at].train))
    test = table.take(folds[at].test)
    return Trial.of(model, test.cells, test.target, test.weights)
