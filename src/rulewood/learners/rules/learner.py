"""What the rule methods share."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from rulewood.arrays import Floats
from rulewood.learners import stakes
from rulewood.learners.method import Weighing
from rulewood.learners.rules.finish import SMOOTHING, Draft, conditions_of, counts_of, decided
from rulewood.learners.rules.ground import Ground
from rulewood.models.rules import RuleSet
from rulewood.models.tuning import Tuning
from rulewood.tables.table import Table


def weighed(method: Weighing, table: Table) -> tuple[Floats, Tuning, Floats]:
    """The classes' totals, the user's tuning, and the rows' weights as it has them."""
    totals = stakes.class_totals(table, method.name)
    tuning = Tuning(
        stakes.class_weights(method.class_weight, table.schema, totals),
        stakes.error_costs(method.costs, table.schema),
        smoothing=SMOOTHING,
    )
    return totals, tuning, stakes.emphasised(table, tuning.emphasis(totals))


@dataclass(kw_only=True, eq=False, repr=False)
class RuleLearner(Weighing):
    """Class weights and costs act on the rows' weights, and then on each rule's class."""

    def learn(self, table: Table) -> RuleSet:
        totals, tuning, weights = weighed(self, table)
        ground = Ground(table, weights, self.n_jobs)
        draft = self.draft(ground) if len(ground.varied) else Draft([])
        is_list = self.learns_list()
        conditions = conditions_of(ground, draft.bodies, draft.in_turn)
        everyone = () if is_list else tuple(totals.tolist())
        tuning = replace(tuning, smoothing=draft.smoothing)
        model = RuleSet(
            table.schema, self.name, (), "first" if is_list else "vote", everyone, tuning
        )
        return decided(model, conditions, counts_of(ground, draft.bodies, is_list))

    def learns_list(self) -> bool:
        return True

    @abstractmethod
    def draft(self, ground: Ground) -> Draft: ...
