"""Estimates on a stream, whose rows are parted by their places."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

from rulewood.assessment.evaluation import Evaluation
from rulewood.assessment.streamed import score_parts
from rulewood.folds import Lot
from rulewood.learners.method import Method
from rulewood.learners.streaming import among, drawn
from rulewood.models.base import Model
from rulewood.parts import Parts
from rulewood.progress import Stage, stage
from rulewood.tables.streams import Stream
from rulewood.tables.table import Table


def validate_stream(
    learner: Method, stream: Stream, lots: list[tuple[Lot, Lot]], basis: str
) -> Evaluation | None:
    """None if no pair of lots has rows both to learn from and to test on."""

    def trials(progress: Stage) -> Iterator[tuple[Model, Parts[Table]]]:
        for train, test in lots:
            if 0 < (known := among(stream, train)).rows < stream.rows:
                yield learner.learn_stream(known), stream.parts.map(partial(drawn, test))
            progress.done += 1

    # A single step would show no progress, and hide that of the passes within it.
    with stage("estimating", len(lots)) if len(lots) > 1 else nullcontext(Stage("", 1)) as progress:
        return score_parts(trials(progress), basis)
