"""What a user asks to have learned, and the data as its method can take it: whole or streamed."""

from dataclasses import dataclass, replace
from operator import add
from typing import Any, Self

from rulewood.errors import RulewoodError, suggest
from rulewood.learners.method import Method
from rulewood.notes import note
from rulewood.parts.cluster import is_dask, partitions
from rulewood.settings import hints, take
from rulewood.tables import Data, Reading, Roles, prepare
from rulewood.tables.options import Expected, option
from rulewood.tables.remarks import gathered
from rulewood.tables.streams import Opened, Stream, open_parts, survey
from rulewood.tables.streams.opening import CELL_BYTES, memory, why_whole
from rulewood.tables.table import Table


@dataclass(frozen=True)
class Request:
    learner: Method
    roles: Roles
    reading: Reading

    @classmethod
    def of(cls, kind: type[Method], target: Any, settings: dict[str, Any]) -> Self:
        given = {**settings, "target": target}
        learner, reading = take(kind, given), take(Reading, given)
        roles = Roles(**{name: given.pop(name) for name in hints(Roles) if name in given})
        for name in given:
            known = [*hints(kind), *hints(Roles), *hints(Reading)]
            raise RulewoodError(
                f"the method {kind.name!r} has no setting {name!r}: {suggest(name, known)}"
            )
        return cls(learner, roles, reading)

    def whole(self, data: Data, user: str) -> Table:
        """The table in memory, which `user` needs."""
        refusal = f"{user} needs the table in memory"
        open_parts(data, self.reading, Expected(roles=self.roles), False, refusal)
        return self._prepared(data)

    def rows(self, data: Data) -> Table | Stream:
        """A stream if the data is large, or is meant for a cluster, and the method can take one."""
        if opened := self._parts(data, self.reading):
            prefer, texts = self.learner.implied_task(), self.learner.reads_texts
            return survey(opened, self.roles, self.reading, prefer, texts)
        table = self._prepared(data)
        if self.reading.scheduler:
            why = self._why_whole() or "this table is read whole"
            note(f"the model is learned here, and not on the cluster: {why}")
        return table

    def rows_for_folds(self, data: Data) -> Table | Stream:
        """A scheduler is no reason to stream these: its workers can take a fold each."""
        if is_dask(data) and (why := self._why_whole()):
            return self._prepared(for_folds(data, self.roles, self.reading, why))
        if self.reading.scheduler:
            with gathered():  # `rows` will say it again.
                is_small = self._parts(data, replace(self.reading, scheduler=None)) is None
            if is_small:
                return self._prepared(data)
        return self.rows(data)

    def _why_whole(self) -> str | None:
        """Why the method or the roles allow no stream, if so."""
        learner = self.learner
        if learner.streams():
            return why_whole(self.roles)
        need = f"the method {learner.name!r} needs the table in memory"
        if type(learner)().streams():
            return f"with these settings, {need}"
        binned: dict[str, Any] = {"search": "binned"}
        if hasattr(learner, "search") and replace(learner, **binned).streams():
            return f"{need}, unless {option('search')} is binned"
        return f"{need} (tree, bayes, oner and hyperpipes do not)"

    def _parts(self, data: Data, reading: Reading) -> Opened | None:
        why = self._why_whole()
        return open_parts(data, reading, Expected(roles=self.roles), why is None, why or "")

    def _prepared(self, data: Data) -> Table:
        prefer, texts = self.learner.implied_task(), self.learner.reads_texts
        n_jobs = self.learner.n_jobs
        return prepare(data, self.roles, self.reading, prefer=prefer, texts=texts, n_jobs=n_jobs)


def for_folds(data: Data, roles: Roles, reading: Reading, refusal: str) -> Data:
    """Data that can be read whole. A Dask DataFrame is collected, if it fits."""
    if reading.stream or not is_dask(data):
        open_parts(data, reading, Expected(roles=roles), False, refusal)
        return data
    import pandas as pd

    parts = partitions(data, reading.scheduler)
    size = parts.sum(lambda it: it.memory_usage(deep=True).sum() + it.size * CELL_BYTES, add)
    if size > memory():
        raise RulewoodError(
            f"the Dask DataFrame would take about {size / 1e9:,.0f} GB, more than this machine "
            f"has, and {refusal}; data.sample(frac=0.01) gives a smaller one"
        )
    frame: Data = pd.concat(list(parts), ignore_index=True)
    return frame
