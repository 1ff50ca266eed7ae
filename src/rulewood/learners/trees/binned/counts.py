"""The histogram of all of a stream's rows, in one pass and without keeping them."""

import uuid
from functools import partial

import numpy as np

from rulewood.arrays import Floats
from rulewood.learners.trees.binned.bins import Bins
from rulewood.learners.trees.binned.coding import grid_for
from rulewood.learners.trees.binned.counting import Wiring
from rulewood.learners.trees.binned.shard import Request, Scratch, Shard
from rulewood.models.nodes import NODE
from rulewood.tables.streams.stream import Stream


def counted(stream: Stream, n_jobs: int | None) -> tuple[Bins, Floats]:
    bins, root = Bins.of(stream, n_jobs), np.zeros(1, np.int64)
    shards = stream.parts.map(partial(Shard.of, bins, None, grid_for(stream.totals.sum()), n_jobs))
    wiring, room = Wiring(np.zeros(1, NODE), root, np.ones(1)), (len(stream.totals), Scratch())
    request = Request(uuid.uuid4(), None, wiring, root, np.zeros(1), bins.offsets, *room)
    return bins, request.histograms(shards)[0]
