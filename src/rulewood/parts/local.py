"""Parts that this process takes one at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rulewood.parts import Made, Part, Parts, Total
from rulewood.parts.spool import Spool
from rulewood.progress import stage
from rulewood.threads import checkpoint


@dataclass(frozen=True)
class Local(Parts[Part]):
    """
    >>> Local.of(["ab", "cde"]).map(len).sum(float, max)
    3.0
    """

    count: int
    each: Callable[[], Iterable[Part]]  # gives the parts from the first, as often as it is called

    @classmethod
    def of(cls, parts: Sequence[Part]) -> "Local[Part]":
        return cls(len(parts), lambda: parts)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Part]:
        with stage("reading", self.count) as progress:
            for part in self.each():
                checkpoint()
                yield part
                del part  # before the next is made
                progress.done += 1

    def numbered(self) -> "Local[tuple[int, Part]]":
        return Local(self.count, lambda: enumerate(self.each()))

    def map(self, work: Callable[[Part], Made]) -> "Local[Made]":
        return Local(self.count, lambda: map(work, self.each()))

    @contextmanager
    def kept(self) -> Iterator["Local[Part]"]:
        if self.count == 1:
            yield Local.of(list(self))
            return
        with Spool[Part]() as spool:
            for part in self:
                spool.add(part)
            yield replace(self, each=spool.__iter__)

    def fold(
        self, add: Callable[[Total | None, Part], Total], merge: Callable[[Total, Total], Total]
    ) -> Total:
        total = None
        for part in self:
            total = add(total, part)
        assert total is not None
        return total
