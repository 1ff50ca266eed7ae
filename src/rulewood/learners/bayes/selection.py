"""Forward selection of columns (Langley and Sage 1994), so that like columns do not count twice."""

from collections.abc import Sequence

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.folds import make_folds, portioned
from rulewood.learners.bayes.counting import with_rows
from rulewood.learners.bayes.densities import WORST
from rulewood.models.bayes.factors import Factor
from rulewood.models.bayes.scoring import program_of, scores_of
from rulewood.tables.table import Table
from rulewood.threads import checkpoint

FOLDS = 5
MOST_SCORES = 5_000_000  # one for each column, class and row that is tested
FEWEST_ROWS = 200
LEAST_GAIN = 1.0  # of a column, in nats over all tested rows


def selected(blanks: Sequence[Factor], table: Table, priors: Floats, seed: int) -> list[Factor]:
    """Add the column that lowers the cross-validated log loss most, while one does."""
    table = portioned(table, seed)
    if not (blanks and (folds := make_folds(table, FOLDS, seed))):
        return list(blanks)
    step = 1 + len(table) // max(MOST_SCORES // (len(blanks) * len(priors)), FEWEST_ROWS)
    logs = np.concatenate(
        [_tested(blanks, table, it.train, it.test[::step]) for it in folds], axis=2
    )
    rows = np.concatenate([fold.test[::step] for fold in folds])
    truth, weights = (table.target[rows].astype(np.intp), np.arange(len(rows))), table.weights[rows]

    def loss(scores: Floats) -> float:
        checkpoint()
        scores = scores - scores.max(axis=0)
        return float(
            np.minimum(np.log(np.exp(scores).sum(axis=0)) - scores[truth], WORST) @ weights
        )

    with np.errstate(divide="ignore"):
        scores = np.log(priors)[:, None] + np.zeros(len(rows))
    left = list(range(len(blanks)))
    while left:
        losses = [loss(scores + logs[at]) for at in left]
        if min(losses) > loss(scores) - LEAST_GAIN:
            break
        scores += logs[left.pop(losses.index(min(losses)))]
    return [factor for at, factor in enumerate(blanks) if at not in left]


def _tested(blanks: Sequence[Factor], table: Table, train: Ints, test: Ints) -> Floats:
    """[column, class, row]: the log likelihoods of some rows, as learned from others."""
    known, cells = table.take(train), table.take(test).cells
    labels, zeros = known.target.astype(np.int64), np.zeros(len(table.schema.classes))
    programs = (program_of([with_rows(factor, known, labels)]) for factor in blanks)
    return np.array([scores_of(program, cells, zeros) for program in programs])
