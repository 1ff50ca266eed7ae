"""The methods by name, and the way from a user's table and keywords to a model."""

from typing import Any

from rulewood.errors import RulewoodError, suggest
from rulewood.learners.baselines.linear import LinearRegression
from rulewood.learners.baselines.majority import Majority
from rulewood.learners.baselines.neighbors import NearestNeighbors
from rulewood.learners.bayes import Bayes
from rulewood.learners.cautions import caution
from rulewood.learners.method import Method
from rulewood.learners.optimal import Optimal
from rulewood.learners.requests import Request
from rulewood.learners.rules.c45_rules import C45Rules
from rulewood.learners.rules.default import DefaultRules
from rulewood.learners.rules.hyperpipes import HyperPipes
from rulewood.learners.rules.oner import OneR
from rulewood.learners.rules.prism import Prism
from rulewood.learners.rules.ripper import Ripper
from rulewood.learners.trees.model_tree import ModelTree
from rulewood.learners.trees.oblique import Oblique
from rulewood.learners.trees.presets import C45, CART, ID3, DefaultTree
from rulewood.learners.witnesses import learned
from rulewood.models.base import Model
from rulewood.parts.connection import connected
from rulewood.tables import Data
from rulewood.tables.table import Table

_TREES = DefaultTree, ID3, C45, CART, Oblique, ModelTree, Optimal
_RULES = DefaultRules, OneR, HyperPipes, Prism, C45Rules, Ripper
_BASELINES = Majority, LinearRegression, NearestNeighbors
METHODS: dict[str, type[Method]] = {
    kind.name: kind for kind in (*_TREES, *_RULES, Bayes, *_BASELINES)
}


def learn(data: Data, target: Any = None, method: str = "tree", **settings: Any) -> Model:
    """Learn a model of `target`, by default the last column, from a file, frame or array.

    `settings` are the method's own, the columns' roles (`ignore`, `types`, `weights`, `task`,
    `positive`) and the options of `read`, with `stream` and `scheduler` for large data.

    >>> import rulewood as rw
    >>> table = {"age": [21, 25, 47, 52], "risk": ["high", "high", "low", "low"]}
    >>> print(rw.learn(table, method="c45"))
    risk: 2 leaves, learned by c45 from 4 rows
    <BLANKLINE>
    age <= 25: high (2 rows: 100% high) #1
    age > 25: low (2 rows: 100% low) #2
    <BLANKLINE>
    A missing or unseen value follows every branch, in proportion to their rows.
    """
    asked = request(target, method, settings)
    with connected(asked.reading.scheduler):
        rows = asked.rows(data)
        model = learned(asked.learner, rows)
    caution(model, rows)
    return model


def request(target: Any, method: str, settings: dict[str, Any]) -> Request:
    """Check the method's name and the settings."""
    if method not in METHODS:
        raise RulewoodError(f"there is no method {method!r}: {suggest(str(method), METHODS)}")
    return Request.of(METHODS[method], target, settings)


def set_up(data: Data, target: Any, method: str, settings: dict[str, Any]) -> tuple[Method, Table]:
    """Check the settings, then read and encode the whole table, as a trace needs it."""
    asked = request(target, method, settings)
    return asked.learner, asked.whole(data, "a trace")
