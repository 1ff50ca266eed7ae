"""Naive Bayes over categories, numbers and words."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, get_args

import numpy as np

from rulewood.arrays import Floats, tally
from rulewood.errors import RulewoodError, suggest
from rulewood.learners import stakes
from rulewood.learners.bayes.counting import merged, with_rows
from rulewood.learners.bayes.densities import Density, blank, check_fit
from rulewood.learners.bayes.samples import sampler
from rulewood.learners.bayes.selection import selected
from rulewood.learners.method import Weighing
from rulewood.learners.streaming import as_stream
from rulewood.learners.trees.digest import digest
from rulewood.models.bayes import NaiveBayes
from rulewood.models.bayes.factors import Curve, Factor, Family, Smoothing, Tally, Words
from rulewood.models.tuning import Tuning
from rulewood.parts import Parts
from rulewood.parts.local import Local
from rulewood.settings import Span, setting
from rulewood.tables.schema import Schema
from rulewood.tables.streams.stream import Stream
from rulewood.tables.table import Table
from rulewood.threads import Crew

THREADED_CELLS, THREADED_ROWS = 200_000, 5_000  # Shorter columns take mostly Python's time.


class _Counts(NamedTuple):
    totals: Floats
    factors: tuple[Factor, ...]


@dataclass(kw_only=True, eq=False, repr=False)
class Bayes(Weighing):
    """Naive Bayes: each column is separate evidence for each class."""

    name: ClassVar[str] = "bayes"
    reads_texts: ClassVar[bool] = True

    alpha: float = setting(1.0, "What is added to each count; 1 is Laplace's.", Span(0, 1e12))
    m: float | None = setting(
        None, "In place of alpha: what is added to a class's counts in all.", Span(0, 1e12)
    )
    level_priors: Mapping[Any, Any] | None = setting(
        None, "How m is shared out, as COLUMN:LEVEL=SHARE; by default as among all rows."
    )
    priors: Mapping[Any, float] | Literal["uniform"] | None = setting(
        None,
        "The classes' priors, as CLASS=SHARE, or uniform; by default their shares of the rows.",
    )
    prior_alpha: float = setting(
        0.0, "What is added to each class's rows for its prior.", Span(0, 1e12)
    )
    density: Mapping[Any, str] | Density = setting(
        "auto",
        f"The shape of all numbers, or as COLUMN=SHAPE: {', '.join(get_args(Density))}.",
    )
    words: Literal["multinomial", "bernoulli"] = setting(
        "multinomial", "Whether a text's words are counted, or each is present or absent."
    )
    select_columns: bool = setting(False, "Keep only columns that lower the cross-validated loss.")

    def streams(self) -> bool:
        return not self.select_columns

    def learn(self, table: Table) -> NaiveBayes:
        return self._taught(self.untaught(table, "auto"), Local.of([table]))

    def learn_stream(self, stream: Stream) -> NaiveBayes:
        return self._taught(self.untaught(stream, "auto"), stream.parts)

    def _taught(self, untaught: NaiveBayes, parts: Parts[Table]) -> NaiveBayes:
        def add(counts: _Counts | None, part: Table) -> _Counts:
            self.check_shapes(part)
            return self._with_rows(counts or _Counts(untaught.totals, untaught.factors), part)

        model = self._model(untaught.schema, parts.fold(add, _merged))
        if _is_documents(model.schema):
            return model
        return _trimmed(replace(model, factors=tuple(filter(_tells, model.factors))))

    def untaught(self, rows: Table | Stream, auto: Density) -> NaiveBayes:
        """A model with its columns and their shapes chosen on some rows, but none counted."""
        table = rows if isinstance(rows, Table) else rows.witnesses
        totals = stakes.class_totals(rows if isinstance(rows, Table) else digest(rows), self.name)
        schema = rows.schema
        if self.m is not None and self.has_changed("alpha"):
            raise RulewoodError("alpha and m are two ways to smooth: set only one")
        if self.level_priors and self.m is None:
            raise RulewoodError("level_priors says how m is shared out, so it needs m")
        smoothing = Smoothing(float(self.alpha), None if self.m is None else float(self.m))
        shares = stakes.level_shares(self.level_priors, schema)
        densities = {at: auto if it == "auto" else it for at, it in self._densities(schema).items()}
        threads = self._threads(table)
        if unshaped := [at for at, it in densities.items() if it not in get_args(Family)]:
            stream = as_stream(rows.without_texts()) if isinstance(rows, Table) else rows
            sample = sampler(stream, unshaped, threads)

        def column_factor(at: int) -> Factor | None:
            if at not in densities:
                counts = np.zeros((len(totals), len(schema.columns[at].levels)))
                return Tally(at, counts, replace(smoothing, shares=shares.get(at, ())))
            if (density := densities[at]) in ("normal", "lognormal", "poisson"):
                return Curve(at, density, np.zeros((len(totals), 3)))
            return blank(schema, at, sample(at), density, smoothing)

        with Crew(threads) as crew:
            factors = list(filter(None, crew.map(column_factor, range(len(schema.columns)))))
        texts = np.zeros(len(totals) * (self.words == "bernoulli"))
        for text in schema.texts:
            factors.append(
                Words(text.name, np.zeros((len(totals), len(text.levels))), smoothing, texts)
            )
        if self.select_columns and not _is_documents(schema):
            factors = selected(factors, table, totals / totals.sum(), self.seed)
        return _trimmed(NaiveBayes(schema, self.name, totals * 0, totals, tuple(factors)))

    def check_shapes(self, table: Table) -> None:
        """Refuse values that a curve which the user has named cannot have."""
        for at, density in self._densities(table.schema).items():
            if density in ("lognormal", "poisson"):
                check_fit(table, at, density)

    def extended(self, model: NaiveBayes, table: Table) -> NaiveBayes:
        """A model that has also counted a table of the same schema."""
        counts = self._with_rows(_Counts(model.totals, model.factors), table)
        return self._model(table.schema, counts)

    def _with_rows(self, counts: _Counts, table: Table) -> _Counts:
        labels = table.target.astype(np.int64)
        with Crew(self._threads(table)) as crew:
            factors = crew.map(lambda factor: with_rows(factor, table, labels), counts.factors)
        totals = counts.totals + tally(labels, table.weights, len(counts.totals))
        return _Counts(totals, tuple(factors))

    def _model(self, schema: Schema, counts: _Counts) -> NaiveBayes:
        totals = counts.totals
        weights = stakes.class_weights(self.class_weight, schema, totals)
        priors = stakes.class_priors(self.priors, schema, totals + self.prior_alpha) * (
            weights or 1
        )
        tuning = Tuning(weights, stakes.error_costs(self.costs, schema))
        return NaiveBayes(schema, self.name, totals, priors / priors.sum(), counts.factors, tuning)

    def _threads(self, table: Table) -> int | None:
        is_large = table.values.size > THREADED_CELLS and len(table) > THREADED_ROWS
        return self.n_jobs if is_large else 1

    def _densities(self, schema: Schema) -> dict[int, Density]:
        """Of each column of numbers or dates."""
        numeric = (at for at, it in enumerate(schema.columns) if it.kind in ("number", "date"))
        if isinstance(self.density, str):
            return dict.fromkeys(numeric, self.density)
        found: dict[int, Any] = dict.fromkeys(numeric, "auto")
        for name, density in self.density.items():
            at = stakes.column_at(name, "density", schema) or 0
            if density not in get_args(Density):
                hint = suggest(str(density), get_args(Density))
                raise RulewoodError(f"density: there is no shape {density!r}; {hint}")
            if at not in found:
                raise RulewoodError(
                    f"density: {name!r} does not hold numbers; types can make it so"
                )
            found[at] = density
        return found


def _merged(one: _Counts, other: _Counts) -> _Counts:
    return _Counts(one.totals + other.totals, tuple(map(merged, one.factors, other.factors)))


def _is_documents(schema: Schema) -> bool:
    """One text alone is always kept: it is what lets a model take a list of texts or a matrix."""
    return len(schema.inputs) == len(schema.texts) == 1


def _trimmed(model: NaiveBayes) -> NaiveBayes:
    """Without the vocabulary of any text that it does not read."""
    names = set(map(model.name_of, model.factors))
    texts = tuple(it for it in model.schema.texts if it.name in names)
    return replace(model, schema=replace(model.schema, texts=texts))


def _tells(factor: Factor) -> bool:
    """Whether the column has two values, or a text a word."""
    if isinstance(factor, Curve):
        return factor.overall[1] > 0
    return bool(np.count_nonzero(factor.chances.any(axis=0)) > isinstance(factor, Tally))
