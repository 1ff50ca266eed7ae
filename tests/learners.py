"""Every way to learn a model: each of `METHODS` on each task that it has, and the binned tree."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from samples import random_table

import rulewood as rw
from rulewood.learners import METHODS
from rulewood.settings import hints

# A method is taken to have both tasks unless it is here. The contract checks these refusals.
ONLY_NUMBERS = ["model-tree"]
ONLY_CLASSES = ["id3", "c45", "oblique", "optimal", "bayes"]
ONLY_CLASSES += ["rules", "oner", "hyperpipes", "prism", "c45-rules", "ripper"]
COPIES = 20


@dataclass
class Learner:
    name: str
    method: str
    numeric: bool
    settings: dict = field(default_factory=dict)

    def learn(self, data, **settings):
        return rw.learn(data, method=self.method, **self.settings, **settings)

    def where_known(self, **settings):
        """Those of the settings that the method has."""
        return {name: it for name, it in settings.items() if name in hints(METHODS[self.method])}

    def table(self, seed, rows, gaps=0.1, **shape):
        return random_table(seed, rows, 0 if self.numeric else 3, gaps, **shape)

    def target(self, letters):
        """Letters as classes or, for regression, as numbers. A dash is a missing one."""
        coded = (lambda it: 10.5 * (ord(it) - ord("a")) + 0.25) if self.numeric else str
        return [None if it == "-" else coded(it) for it in letters]

    def taught(self, columns, letters, **settings):
        """Learn from enough copies of the rows to satisfy every method."""
        frame = pl.DataFrame({**columns, "y": self.target(letters)}, strict=False)
        return self.learn(pl.concat([frame] * COPIES), **settings)

    def said(self, model, data):
        """The predictions as letters: for a number, the nearest."""
        found = model.predict(data).tolist()
        return "".join(chr(ord("a") + round(it / 10.5)) if self.numeric else it for it in found)


def _on_its_tasks(name, method, **settings):
    if method not in ONLY_NUMBERS:
        yield Learner(name, method, False, settings)
    if method not in ONLY_CLASSES:
        yield Learner(f"number {name}", method, True, settings)


LEARNERS = [learner for method in METHODS for learner in _on_its_tasks(method, method)]
LEARNERS += _on_its_tasks("binned", "tree", search="binned")


def scores(model, data, **options):
    """A row for each row: its probabilities, or its number."""
    if model.classes:
        return model.predict_proba(data, **options)
    return model.predict(data, **options)[:, np.newaxis]


def answers(model, data, **options):
    return model.predict(data, **options).tolist(), scores(model, data, **options).tolist()
