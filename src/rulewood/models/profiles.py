"""What a tree of clusters knows of them beside their tests, and its words."""

from dataclasses import dataclass

from rulewood.layout import columns_text
from rulewood.models.conditions import IsMissing, Levels
from rulewood.models.wording import (
    condition_text,
    decimals,
    moment_text,
    name_text,
    number_text,
    percent_text,
)
from rulewood.tables.dates import DAY
from rulewood.tables.schema import Column, Schema

CLUSTER = "cluster"  # the method, and the name of what its trees predict
DIGITS = 3
TRAIT_TITLES = "Cluster", "What is typical", "Here", "In all rows"


@dataclass(frozen=True)
class Trait:
    """A column's mean, or the share of one of its levels, in a cluster and in all rows."""

    column: int
    here: float
    overall: float
    level: int | None = None  # one past the last level stands for missing

    def words(self, schema: Schema) -> tuple[str, str, str]:
        """What it is, and its two figures."""
        column = schema.columns[self.column]
        if self.level is not None:
            is_gap = self.level == len(column.levels)
            condition = IsMissing(column) if is_gap else Levels(column, (self.level,))
            return condition_text(condition), percent_text(self.here), percent_text(self.overall)
        ways = ("early", "late") if column.kind == "date" else ("low", "high")
        what = f"{ways[self.here > self.overall]} {name_text(column.name)}"
        return what, self._mean(column, self.here), self._mean(column, self.overall)

    def gist(self, schema: Schema) -> str:
        what, here, _ = self.words(schema)
        return f"{what} ({here})"

    def _mean(self, column: Column, mean: float) -> str:
        apart = abs(self.here - self.overall)
        if column.kind == "date":
            step = DAY if apart > 2 * DAY else 1
            return moment_text(mean // step * step)
        size = max(abs(mean), apart / 100)  # so that float noise about 0 gets no digits
        places = decimals(size, 10 * apart, DIGITS)
        return number_text(round(mean, places if size > 1e15 else max(places, 0)) + 0.0)


@dataclass(frozen=True)
class Profile:
    traits: tuple[tuple[Trait, ...], ...]  # for each cluster, the strongest first
    explained: float  # the share of the rows' variance that lies between the clusters
    chosen: bool  # whether the data chose the number of clusters

    def lines(self, schema: Schema) -> list[list[str]]:
        """The cells under `TRAIT_TITLES`. A cluster's first line has its number."""
        lines = []
        for number, traits in enumerate(self.traits, 1):
            own = [it.words(schema) for it in traits] or [("nothing stands out", "", "")]
            lines += [["" if at else str(number), *cells] for at, cells in enumerate(own)]
        return lines

    def gists(self, schema: Schema) -> list[list[str]]:
        """For each cluster, its traits in brief."""
        return [[trait.gist(schema) for trait in traits] for traits in self.traits]

    def table(self, schema: Schema) -> str:
        return columns_text([TRAIT_TITLES, *self.lines(schema)], left=2)

    def remark(self) -> str:
        if len(self.traits) == 1:
            noise = "The rows are no more clustered than noise. To part them anyway, give a number."
            return noise if self.chosen else "All rows are in one cluster."
        how = "The data chose the number of clusters, which" if self.chosen else "The clusters"
        return f"{how} explain {percent_text(self.explained)} of the variance."
