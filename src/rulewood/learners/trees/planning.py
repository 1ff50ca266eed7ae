"""From a method's settings and a table to what the grower needs, refusing what makes no sense."""

import math

import numpy as np

from rulewood.arrays import Ints, Records
from rulewood.errors import RulewoodError
from rulewood.learners import journal
from rulewood.learners.stakes import check_magnitudes
from rulewood.learners.trees import criteria, state
from rulewood.learners.trees.options import REGRESSION_CRITERIA, Criterion, TreeOptions
from rulewood.learners.trees.state import Recipe
from rulewood.models.tuning import Tuning
from rulewood.notes import note
from rulewood.tables.sampling import FEW_VALUES
from rulewood.tables.table import Table

CRITERIA = {
    "entropy": criteria.ENTROPY,
    "gain_ratio": criteria.ENTROPY,
    "gini": criteria.GINI,
    "misclassification": criteria.MISCLASSIFICATION,
    "twoing": criteria.TWOING,
    "squared_error": criteria.SQUARED_ERROR,
    "std": criteria.DEVIATION,
}
TESTS = {"multiway": state.EACH_LEVEL, "binary": state.ONE_LEVEL, "subset": state.ANY_SUBSET}
POLICIES = {
    "learned": state.LEARNED,
    "fractional": state.FRACTIONAL,
    "commonest": state.COMMONEST,
    "impute": state.COMMONEST,
}
C45_TIE = 1e-6

# The default tree's search. The gain of a test, in bits, is reduced by the bits that it took to
# choose it; a subset pays more, because a list of levels fits noise more readily than a threshold.
THRESHOLD_PRICE = 1.0
SUBSET_PRICE = 1.5
# What is left is divided by the split information to this power: most of the way to gain ratio.
RATIO_EXPONENT = 0.75
# On this many rows, a small branch is seldom chance, and the power is 1.
FULL_RATIO_ROWS = 5_000
NOVELTY = 0.02
# A node with this share of the rows is split even at a loss, since the gain may lie a level below.
HOPEFUL_SHARE = 0.1

# The default tree is binned from this many rows, and this many cells for each count of a histogram.
BINNED_ROWS = 100_000
CELLS_A_COUNT = 150
WILD_SHARE, WILD_TIMES = 0.01, 100

# The pruners that each setting is for.
PRUNERS_OF = {
    "ccp_alpha": ("cost_complexity", "proper_score"),
    "pruning_folds": ("cost_complexity", "proper_score"),
    "one_se": ("cost_complexity",),
    "confidence": ("error_based",),
    "subtree_raising": ("error_based",),
    "trials": ("error_based",),
    "validation_fraction": ("reduced_error",),
}
CLASS_SETTINGS = "class_weight", "costs", "test_costs"


def criterion_for(options: TreeOptions, table: Table) -> Criterion:
    if options.criterion:
        return options.criterion
    if not table.schema.classes:
        return "squared_error"
    return "entropy" if options.test_costs else options.class_criterion


def check(options: TreeOptions, table: Table) -> None:
    """Refuse settings that contradict each other or the task."""
    criterion, target = criterion_for(options, table), table.schema.target.name
    changed = {name for name in options.__dataclass_fields__ if options.has_changed(name)}
    for name in sorted(changed & PRUNERS_OF.keys()):
        if options.pruning not in PRUNERS_OF[name]:
            needed = " or ".join(map(repr, PRUNERS_OF[name]))
            raise RulewoodError(f"{name} needs pruning={needed}, not {options.pruning!r}")
    if table.schema.classes and options.implied_task() == "regression":
        cause = (
            "min_std"
            if "min_std" in changed
            else f"criterion={criterion!r}"
            if "criterion" in changed
            else options.name
        )
        raise RulewoodError(f"{cause} is for regression, but {target!r} has classes")
    if not table.schema.classes:
        causes = [name for name in CLASS_SETTINGS if name in changed]
        causes += [f"criterion={criterion!r}"] * (criterion not in REGRESSION_CRITERIA)
        causes += [f"pruning={options.pruning!r}"] * (options.pruning in ("error_based", "laplace"))
        if causes:
            is_own = causes[0].partition("=")[0] in changed
            raise RulewoodError(
                f"{causes[0] if is_own else options.name} is for classes, but {target!r} is a "
                f"number: {'leave it out' if is_own else 'use the default method'}, "
                "or set task to 'classification'"
            )
    check_magnitudes(table)
    clashes = {
        "criterion='twoing' scores two branches, so it cannot go with tests='multiway'": (
            criterion == "twoing" and options.tests == "multiway"
        ),
        f"test_costs are weighed against information, so criterion cannot be {criterion!r}": (
            options.test_costs and CRITERIA[criterion] != criteria.ENTROPY
        ),
        "cost_formula and cost_weight need test_costs": (
            changed & {"cost_formula", "cost_weight"} and not options.test_costs
        ),
        "cost_weight needs cost_formula='nunez'": "cost_weight" in changed
        and options.cost_formula == "tan",
        "ccp_alpha is given, so pruning_folds and one_se have nothing to choose": (
            options.ccp_alpha is not None and changed & {"pruning_folds", "one_se"}
        ),
        f"{options.name} needs the rows themselves, so search cannot be 'binned'": (
            options.search == "binned" and options.binning == "never"
        ),
        "trials grow from windows of a few rows, so search cannot be 'binned'": (
            options.search == "binned" and options.trials
        ),
        "a trace works through the rows themselves, so search cannot be 'binned'": (
            options.search == "binned" and journal.current()
        ),
        "forced names more columns than max_depth allows": (
            options.max_depth is not None
            and np.size(() if options.forced is None else options.forced) > options.max_depth
        ),
    }
    for message, clashing in clashes.items():
        if clashing:
            raise RulewoodError(message)


def is_binned(options: TreeOptions, table: Table) -> bool:
    """As asked; or else, for the default tree, wherever histograms are much quicker."""
    if options.search or options.binning != "by_size" or len(table) < BINNED_ROWS:
        return options.search == "binned"
    # A node costs as much as its histogram however few its rows, so the tree must stay small.
    is_sized = options.pruning == "proper_score" and options.ccp_alpha is None
    columns, width = table.schema.columns, len(table.schema.classes) or criteria.MOMENTS
    histogram = width * sum(len(column.levels) or FEW_VALUES for column in columns)
    pays = table.values.size >= CELLS_A_COUNT * histogram and (is_sized or options.max_leaf_nodes)
    if pays and not table.schema.classes:
        squares = (table.target - table.target.mean()) ** 2
        pays = squares.max() <= wild_share(len(table)) * squares.sum()
    if pays and journal.current():
        note("a trace searches exactly, so this tree may differ a little from an untraced one")
        return False
    return bool(pays)


def wild_share(rows: int) -> float:
    """A row with more of the squared error spoils any leaf that it shares, and so any bin."""
    return max(WILD_SHARE, WILD_TIMES / rows)


def wild_rows(table: Table) -> Ints:
    """Those of a numeric target that pass `wild_share`, such as a mistyped one."""
    weights = table.weights
    squares = (table.target - np.average(table.target, weights=weights)) ** 2
    own = squares * np.minimum(weights, weights.mean())  # A row is not wild for being common.
    return np.flatnonzero(own > wild_share(len(table)) * (squares * weights).sum())


def recipe_for(options: TreeOptions, table: Table) -> Recipe:
    criterion, weight = criterion_for(options, table), float(table.weights.sum())
    recipe = Recipe(
        criterion=CRITERIA[criterion],
        tests=TESTS[options.tests],
        missing=POLICIES[options.missing],
        ranking=state.BY_RATIO if criterion == "gain_ratio" else state.BY_GAIN,
        max_depth=state.NO_LIMIT if options.max_depth is None else int(options.max_depth),
        min_split=float(options.min_samples_split),
        min_leaf=float(options.min_samples_leaf),
        min_gain=float(options.min_impurity_decrease) * weight or -math.inf,
        min_variance=float(options.min_std or 0) ** 2,
    )
    if options.guarded:
        recipe = recipe._replace(tie=C45_TIE)
        if recipe.criterion == criteria.ENTROPY:
            recipe = recipe._replace(guarded=True, choice_price=1.0, subset_price=1.0)
    if options.wary:
        # Within a budget of leaves, none can be spent on the small, pure branch that a ratio likes.
        by_ratio = (
            options.max_leaf_nodes is None
            and options.max_depth is None
            and bool(table.schema.classes)
        )
        recipe = recipe._replace(
            choice_price=THRESHOLD_PRICE,
            subset_price=SUBSET_PRICE,
            exponent=by_ratio * (RATIO_EXPONENT if weight < FULL_RATIO_ROWS else 1.0),
            novelty=NOVELTY,
            doubt_below=HOPEFUL_SHARE * weight * (options.pruning != "none"),
        )
    if options.test_costs:
        ranking = state.BY_TAN if options.cost_formula == "tan" else state.BY_NUNEZ
        recipe = recipe._replace(ranking=ranking, exponent=float(options.cost_weight))
    return recipe


def steer(columns: Records, tuning: Tuning) -> None:
    """Write the user's costs and constraints into the grower's records of the table's columns."""
    columns["cost"][: len(tuning.test_costs)] = tuning.test_costs
    columns["direction"][: len(tuning.monotonic)] = tuning.monotonic
    columns["watched"] = tuning.watched
    columns["forced"][np.array(tuning.forced, np.intp)] = np.arange(len(tuning.forced))
