"""Rulewood learns models that people can read.

>>> import rulewood as rw
>>> table = {"age": [21, 25, 47, 52], "risk": ["high", "high", "low", "low"]}
>>> rw.learn(table, method="c45").predict({"age": [23, 60]}).tolist()
['high', 'low']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulewood.errors import RulewoodError

if TYPE_CHECKING:
    from rulewood.assessment import Evaluation, cross_validate, evaluate
    from rulewood.assessment.curves import pruning_curve
    from rulewood.assessment.segments import segments, top_rows
    from rulewood.estimators import (
        C45Classifier,
        CARTClassifier,
        CARTRegressor,
        ID3Classifier,
        ModelTreeRegressor,
        ObliqueTreeClassifier,
        TreeClassifier,
        TreeRegressor,
    )
    from rulewood.learners import learn
    from rulewood.learners.trees.afterwards import prune
    from rulewood.models.base import Model
    from rulewood.models.rules import RuleSet
    from rulewood.models.storage import load, save
    from rulewood.models.tree import Tree
    from rulewood.tables import read

__all__ = [
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "Evaluation",
    "ID3Classifier",
    "Model",
    "ModelTreeRegressor",
    "ObliqueTreeClassifier",
    "RuleSet",
    "RulewoodError",
    "Tree",
    "TreeClassifier",
    "TreeRegressor",
    "cross_validate",
    "evaluate",
    "learn",
    "load",
    "prune",
    "pruning_curve",
    "read",
    "save",
    "segments",
    "top_rows",
]

# Each name is imported when first used, since scikit-learn alone takes over a second to load.
_HOMES = {
    "Evaluation": "assessment",
    "cross_validate": "assessment",
    "evaluate": "assessment",
    "pruning_curve": "assessment.curves",
    "segments": "assessment.segments",
    "top_rows": "assessment.segments",
    "learn": "learners",
    "prune": "learners.trees.afterwards",
    "Model": "models.base",
    "RuleSet": "models.rules",
    "load": "models.storage",
    "save": "models.storage",
    "Tree": "models.tree",
    "read": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rulewood' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"rulewood.{_HOMES.get(name, 'estimators')}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
