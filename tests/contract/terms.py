"""The contract binds every learner to every clause, but for the exceptions listed here.

An exception must be needed: its clause is run all the same, and has to fail.
"""

from functools import wraps

import pytest
from learners import LEARNERS

LISTS = ["rules", "oner", "hyperpipes", "prism", "c45-rules", "ripper"]
BASELINES = ["majority", "linear", "neighbors"]
BLIND = {"it reads no column": ["majority"]}
NO_TESTS = BLIND | {
    "it scores columns, and parts no rows": ["linear", "neighbors"],
    "a formula fits two values without a test": ["model-tree"],
    "its ranges end at the values that it saw": ["hyperpipes"],
}
NO_CONDITIONS = {"it prints a table, not conditions": ["bayes"]}
NO_EXPORT = {"it predicts by searching its training rows": ["neighbors"]}

# For each clause: the reason, and those excused. A method's name stands for all of its learners.
EXCEPTIONS = {
    "the_printed_threshold_is_the_one_compared": NO_TESTS,
    "close_thresholds_are_short_and_different": NO_TESTS,
    "numbers_of_any_size_are_told_apart": BLIND,
    "any_two_numbers_are_parted_at_a_finite_threshold": NO_TESTS | NO_CONDITIONS,
    "missing_alone_is_said_so": BLIND
    | {
        "as published, a missing value is no evidence": ["bayes", "c45-rules"],
        "it tells them apart, but prints no conditions": ["neighbors"],
    },
    "with_nothing_to_go_by_the_answer_is_the_usual_one": {
        "it counts ranges that hold, not rows": ["hyperpipes"]
    },
    "an_unseen_level_is_missing": BLIND,
    "labels_keep_their_type": BLIND,
    "ordered_levels_keep_their_order": BLIND
    | NO_CONDITIONS
    | {"it has a term or a distance for each level": ["linear", "neighbors", "model-tree"]},
    "booleans_and_dates_are_learned": BLIND,
    "booleans_and_dates_read_naturally": NO_TESTS | NO_CONDITIONS,
    "many_postcodes_and_an_id": BLIND,
    "of_two_identical_columns_the_earlier": BLIND
    | {"it uses every column": ["hyperpipes", "bayes", "linear", "neighbors"]},
    "weights_are_frequencies": {
        "it draws rows at random to prune by": ["ripper"],
    },
    "a_rare_class_is_ranked": BLIND
    | {
        "as published, it counts only errors": ["c45", "cart", "oner", "c45-rules", "ripper"],
        "by default it minimises errors": ["optimal"],
        "the classes' ranges are the same": ["hyperpipes"],
    },
    "costs_decide_the_class_and_are_shown": {"it takes no costs": ["hyperpipes", *BASELINES]},
    "awkward_text_stays_text": BLIND,
    "its_estimator_is_cloned_and_pickled": {"scikit-learn has its own": BASELINES},
    "sql_in_sqlite": NO_EXPORT,
    "sql_in_duckdb": NO_EXPORT,
    "sql_in_postgres": NO_EXPORT,
    "python": NO_EXPORT,
    "pmml": NO_EXPORT,
    "prolog": NO_EXPORT | {"only trees and rules are clauses": ["bayes", "linear"]},
    "dot": NO_EXPORT | {"only trees are graphs": [*LISTS, "bayes", "linear"]},
}


def clause(test=None, *, among=LEARNERS):
    if test is None:
        return lambda test: clause(test, among=among)
    exceptions = EXCEPTIONS.get(test.__name__.removeprefix("test_"), {})
    excused = {name for names in exceptions.values() for name in names}

    @pytest.mark.parametrize("learner", among, ids=lambda it: it.name)
    @wraps(test)
    def checked(learner, **fixtures):
        if excused.isdisjoint({learner.name, learner.method}):
            test(learner, **fixtures)
            return
        try:
            test(learner, **fixtures)
        except (Exception, pytest.fail.Exception):
            return
        pytest.fail(f"{learner.name} keeps this clause now: take it out of EXCEPTIONS")

    return checked


for_classes = clause(among=[learner for learner in LEARNERS if not learner.numeric])
