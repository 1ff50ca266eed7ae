"""For pooling by max: which row of a positive bag earned it its label.

The others look like the rows of negative bags. Taught as positive, they would put ordinary rows
near even odds, and nearly every bag would have one above them. So the witnesses are chosen by one
model and taught to the next, as in MI-SVM (Andrews, Tsochantaridis and Hofmann 2003).
"""

import numpy as np

from rulewood.learners.journal import Journal, keeping
from rulewood.learners.method import Method
from rulewood.models.base import Model
from rulewood.models.pooling import telling_rows
from rulewood.tables.instances.members import Members
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table

ROUNDS = 2


def learned(learner: Method, table: Table | Stream, journal: Journal | None = None) -> Model:
    """The model of any table. The journal gets the working of that model, and of no draft."""
    if isinstance(table, Stream):
        return learner.learn_stream(table)
    taught = _witnessed(learner, table)
    with keeping(journal):
        return learner.learn(taught)


def _witnessed(learner: Method, table: Table) -> Table:
    """The table to learn from: under max, with one row of each positive bag. Else as it is."""
    schema = table.schema
    if table.owners is None or schema.pool != "max" or not schema.classes:
        return table
    members, taught = Members.of(table.owners), table
    for _ in range(ROUNDS):
        model = learner.learn(taught)
        estimates, decisions = model.answer(table.cells, learner.n_jobs)
        if not np.ptp(estimates[:, schema.positive]):  # There is nothing to choose by.
            break
        kept = table.target != schema.positive
        kept[telling_rows(model, members, estimates, decisions)] = True
        taught = table.take(np.flatnonzero(kept))
    return taught
