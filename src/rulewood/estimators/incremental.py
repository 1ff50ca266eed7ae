"""`partial_fit`, which only Naive Bayes has."""

from dataclasses import dataclass

from rulewood.estimators.base import Classifier
from rulewood.learners.bayes import Bayes


@dataclass(kw_only=True, eq=False, repr=False)
class Incremental(Classifier, Bayes):
    pass
