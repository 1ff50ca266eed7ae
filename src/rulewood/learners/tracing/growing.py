"""A tree's growth: each node's candidates and its choice, or why it is a leaf."""

from collections.abc import Iterator

import numpy as np

from rulewood.arrays import Floats
from rulewood.learners.journal import Journal
from rulewood.learners.tracing import legends
from rulewood.learners.tracing.places import Places
from rulewood.learners.tracing.sheet import (
    Field,
    Row,
    Step,
    brief,
    fixed,
    listing,
    omitted,
    step,
    tabled,
)
from rulewood.learners.trees import criteria
from rulewood.learners.trees.choice import MEAN_GAIN_SLACK
from rulewood.learners.trees.events import Grew
from rulewood.learners.trees.gauges import impurity_of
from rulewood.learners.trees.nursery import place_thresholds
from rulewood.learners.trees.state import BY_GAIN, BY_RATIO, BY_TAN
from rulewood.learners.trees.surveys import Offer, Survey
from rulewood.models.conditions import Interval, IsMissing, Levels
from rulewood.models.nodes import MULTIWAY, NODE, THRESHOLD
from rulewood.models.wording import condition_text, label_text, name_text, rounded_text
from rulewood.notes import counted, figure

LEAVES_A_NODE = 4  # that are shown, for each that the limit allows
BRANCHES_WIDTH = 30
BARS = {"charged": "no net gain", "direction": "wrong direction", "wide": "too many branches"}


class Growing:
    def __init__(self, grew: Grew, places: Places, journal: Journal) -> None:
        self.grew, self.places, self.journal = grew, places, journal
        self.tree, self.recipe = grew.tree, grew.recipe
        self.columns = grew.table.schema.columns
        self.measure = legends.MEASURES[self.recipe.criterion]
        self.thresholds = _thresholds(grew)

    def steps(self) -> Iterator[Step]:
        tree, surveys = self.tree, self.grew.surveys
        below = tree.is_leaf & np.isin(tree.parents, list(surveys))
        below[list(surveys)] = False
        leaves = np.flatnonzero(below if surveys else tree.is_leaf)
        leaves = leaves[np.argsort(-tree.rows[leaves], kind="stable")]
        causes = {
            node: cause
            for node in leaves[: LEAVES_A_NODE * self.journal.rows].tolist()
            if (cause := self._unopened(node))
        }
        shown = sorted([*surveys, *causes], key=self.places.numbers.__getitem__)
        hidden = len(tree.nodes) - len(shown)
        yield step(
            "growing",
            f"Growing: {counted(len(tree.nodes), 'node')}, {counted(tree.size, 'leaf', 'leaves')}",
            *legends.growing(self.grew),
            omitted(hidden, "smaller node"),
            measure=self.measure,
            nodes=len(tree.nodes),
            leaves=tree.size,
            omitted=hidden,
        )
        for node in shown:
            yield self._node(node, surveys.get(node), causes.get(node))

    def _node(self, node: int, survey: Survey | None, cause: str | None) -> Step:
        tree, places = self.tree, self.places
        impurity = self._impurity(node)
        offers = survey.offers if survey else []
        scale = 1 if tree.classes else impurity or 1
        rows = [self._row(node, survey, offer) for offer in offers] if survey else []
        chosen = next((row["test"] for row in rows if row["verdict"] == "chosen"), None)
        reason = self._reason(node, survey, rows) if survey else cause
        head = self._contents(node)
        head += "" if impurity is None else f"; {self.measure} {fixed(scale)(impurity)}"
        if tree.is_leaf[node]:
            ending = f"A leaf{self._says(node)}: {reason}."
        else:
            ending = f"Split on {brief(chosen or '')}: {reason}."
        table = tabled(self._fields(rows, scale), rows, left=2)
        parts = (
            [f"{head}.", table, *self._lacks(survey), ending] if survey else [f"{head}. {ending}"]
        )
        return step(
            "node",
            f"Node {places.numbers[node]}: {places.path(node)}",
            *parts,
            rows=rows,
            node=places.numbers[node],
            parent=places.numbers[tree.parents[node]] if node else None,
            branch=places.branch(node) if node else None,
            weight=tree.rows[node],
            **{"counts": tree.stats[node]} if tree.classes else {"mean": tree.stats[node, 1]},
            impurity=impurity,
            mean_gain=self._mean_gain(survey) if survey else None,
            chosen=chosen,
            reason=reason,
            untested={
                self.columns[at].name: lack
                for lack, columns in (survey.lacks.items() if survey else ())
                for at in columns
            },
            omitted=survey.unlisted if survey else 0,
        )

    def _impurity(self, node: int) -> float | None:
        stats = self.grew.stats[node : node + 1] * (1 if self.tree.classes else np.array([1, 0, 1]))
        weight = self._weight(node)
        if weight <= 0 or self.recipe.criterion == criteria.TWOING:
            return None
        return max(impurity_of(self.recipe.criterion, stats, np.zeros(0)) / weight, 0.0)

    def _weight(self, node: int) -> float:
        stats = self.grew.stats[node]
        return float(stats.sum() if self.tree.classes else stats[0])

    def _contents(self, node: int) -> str:
        tree, stats = self.tree, self.tree.stats[node]
        if tree.rows[node] <= 0:
            return "No rows"
        rows = counted(tree.rows[node], "row")
        if not tree.classes:
            return f"{rows}: mean {rounded_text(stats[1])}"
        counts = [
            f"{figure(stats[at])} {label_text(tree.classes[at])}" for at in stats.nonzero()[0]
        ]
        return f"{rows}: {listing(counts)}"

    def _says(self, node: int) -> str:
        tree = self.tree
        return f", for {label_text(tree.classes[tree.decisions[node]])}" if tree.classes else ""

    def _row(self, node: int, survey: Survey, offer: Offer) -> Row:
        recipe, candidate, weight = self.recipe, offer.candidate, survey.weight
        gain, net = (offer.before - offer.after) / weight, float(candidate["gain"])
        is_charged = (recipe.choice_price or recipe.subset_price) and gain - net > survey.tie
        is_entropy = recipe.criterion == criteria.ENTROPY
        is_scored = legends.is_scored(recipe)
        has_ratio = recipe.ranking == BY_RATIO or (is_entropy and not is_scored)
        has_split = has_ratio or (recipe.ranking == BY_GAIN and recipe.exponent)
        is_twoing = recipe.criterion == criteria.TWOING
        has_gaps = offer.known < weight * (1 - 1e-9)
        branches = offer.branches
        if not self.tree.classes:
            branches = np.column_stack(
                [branches[:, 0], survey.mean + branches[:, 1] / branches[:, 0]]
            )
        threshold = self.thresholds.get((node, offer.column))
        return {
            "column": self.columns[offer.column].name,
            "test": self._test(offer, threshold),
            "threshold": threshold,
            "branches": branches,
            "known": offer.known / weight if has_gaps else None,
            "before": offer.before / offer.known if has_gaps and not is_twoing else None,
            "after": None if is_twoing else max(offer.after / offer.known, 0.0),
            "gain": gain if is_charged else net,
            "charge": gain - net if is_charged else None,
            "net_gain": net,
            "split_information": candidate["information"] if has_split else None,
            "ratio": net / candidate["information"] if has_ratio and not offer.bar else None,
            "cost": (not candidate["on_path"]) * survey.columns["cost"][offer.column]
            if recipe.ranking >= BY_TAN
            else None,
            "score": offer.score if is_scored and not offer.bar else None,
            "verdict": self._verdict(node, survey, offer),
        }

    def _test(self, offer: Offer, threshold: float | None) -> str:
        """A column with a branch for each level, or else the first of two branches."""
        column, candidate = self.columns[offer.column], offer.candidate
        if candidate["test"] == MULTIWAY:
            return name_text(column.name)
        if threshold is not None:
            gaps = candidate["missing"] == 0
            return condition_text(Interval(column, high=threshold), gaps)
        if not offer.levels:
            return condition_text(IsMissing(column))
        return condition_text(Levels(column, offer.levels), candidate["missing"] == 0)

    def _verdict(self, node: int, survey: Survey, offer: Offer) -> str | None:
        recipe, gain = self.recipe, offer.candidate["gain"]
        if offer.column == survey.winner:
            return "best" if self.tree.is_leaf[node] else "chosen"
        if offer.bar:
            return BARS[offer.bar]
        if gain < recipe.min_gain / survey.weight - survey.tie:
            return "too little gain"
        if gain < -survey.tie and survey.weight < recipe.doubt_below:
            return "no net gain"
        if recipe.ranking == BY_RATIO and offer.score <= survey.tie:
            return "no gain"
        mean = self._mean_gain(survey)
        return "below the mean" if mean is not None and gain < mean - MEAN_GAIN_SLACK else None

    def _mean_gain(self, survey: Survey) -> float | None:
        gains = survey.candidates["gain"][~survey.columns["crowded"]]
        gains = gains[~np.isnan(gains)]
        return float(gains.mean()) if self.recipe.ranking == BY_RATIO and len(gains) else None

    def _reason(self, node: int, survey: Survey, rows: list[Row]) -> str:
        recipe = self.recipe
        if survey.winner is None:
            if not rows:
                return "no test is left"
            if all(row["verdict"] for row in rows):
                return "every test has dropped out"
            return "each column with a test has too many levels to set a mean gain"
        if self.tree.is_leaf[node]:
            return "max_leaf_nodes is reached, and other nodes' tests gained more"
        if survey.columns["forced"][survey.winner] == len(self.places.above(node)):
            return "it is forced"
        won = next(it for it in survey.offers if it.column == survey.winner)
        rivals = [it for it, row in zip(survey.offers, rows, strict=True) if not row["verdict"]]
        if len(rows) == 1:
            return "it is the only test"
        gain = "net gain" if any(row["charge"] for row in rows) else "gain"
        if (mean := self._mean_gain(survey)) is not None:
            why = f"the highest ratio of the tests that reach the mean {gain}, {mean:.4f}"
            crowded = [it.column for it in survey.offers if survey.columns["crowded"][it.column]]
            if crowded:
                why += f" (which leaves out {self._names(crowded)}, for having many levels)"
        else:
            is_scored = legends.is_scored(recipe)
            why = f"the highest {'score' if is_scored else gain}"
        tie = survey.tie if recipe.ranking < BY_TAN else recipe.tie * won.score
        if tied := [it.column for it in rivals if it.score >= won.score - tie]:
            why += f"; it ties with {self._names(tied)}, and the earlier column wins"
        if won.candidate["gain"] <= survey.tie:
            why += "; it gains nothing itself, but a test below it may"
        return why

    def _unopened(self, node: int) -> str | None:
        """Why no test was sought at a leaf. None if one was, though it is not on record."""
        recipe, stats, weight = self.recipe, self.grew.stats[node], self._weight(node)
        is_classes = bool(self.tree.classes)
        error = weight - stats.max() - recipe.tie if is_classes else stats[2]
        fewest = max(recipe.min_split, 2 * recipe.min_leaf)
        if weight <= 0:
            return "it takes its parent's answer"
        if error <= 0:
            return f"its rows have one {'class' if is_classes else 'value'}"
        if self.tree.rows[node] < fewest - recipe.tie:
            return f"a split needs {figure(fewest)} rows"
        if len(self.places.above(node)) >= recipe.max_depth:
            return "max_depth is reached"
        if error <= recipe.min_variance * weight:
            return "its standard deviation is within min_std"
        if error <= recipe.min_error:
            return "it loses too little for any split to pay the price of a leaf"
        if self.tree.size == self.grew.options.max_leaf_nodes:
            return "max_leaf_nodes is reached"
        return None

    def _fields(self, rows: list[Row], scale: float) -> list[Field]:
        number, measure = fixed(scale), legends.heading_of(self.recipe)
        is_charged = any(row["charge"] for row in rows)
        scores = [abs(row["score"] or 0) for row in rows]
        is_costed = self.recipe.ranking >= BY_TAN
        return [
            Field("test", "Test", brief),
            Field("branches", "Branches", self._branches),
            Field("known", "Known", fixed(1, 4)),
            Field("before", "Before", number),
            Field("after", measure, number),
            Field("gain", "Gain", number),
            Field("charge", "Charge", number),
            *([Field("net_gain", "Net gain", number)] if is_charged else []),
            Field("split_information", "Split info", fixed()),
            Field("ratio", "Ratio", fixed()),
            Field("cost", "Cost", figure),
            Field("score", "Score", fixed(max(scores, default=1), 4) if is_costed else number),
        ]

    def _branches(self, branches: Floats) -> str:
        text = ""
        if branches.size < BRANCHES_WIDTH and self.tree.classes:
            text = " ".join(":".join(map(_short, counts)) for counts in branches)
        elif branches.size < BRANCHES_WIDTH:
            text = " ".join(f"{_short(rows)}@{rounded_text(mean, 4)}" for rows, mean in branches)
        if 0 < len(text) <= BRANCHES_WIDTH:
            return text
        sizes = branches.sum(axis=1) if self.tree.classes else branches[:, 0]
        text = f"{' + '.join(map(_short, sizes[:BRANCHES_WIDTH]))} rows"
        return text if len(text) <= BRANCHES_WIDTH else counted(len(branches), "branch", "branches")

    def _lacks(self, survey: Survey) -> Iterator[str]:
        least = counted(self.recipe.min_leaf, "row")
        least = (
            f"enough rows (at least {figure(self.recipe.min_leaf)})"
            if self.recipe.guarded
            else least
        )
        causes = {
            "constant": "One value here",
            "unknown": "No known value here",
            "small": f"No test leaves {least} on each of two branches",
        }
        for lack, columns in survey.lacks.items():
            yield f"{causes[lack]}: {self._names(columns)}."
        yield omitted(survey.unlisted, "worse test")

    def _names(self, columns: list[int]) -> str:
        return listing([name_text(self.columns[at].name) for at in columns])


def _short(count: float) -> str:
    return f"{count:.1f}".removesuffix(".0") if count >= 0.1 else f"{count:.1g}"


def _thresholds(grew: Grew) -> dict[tuple[int, int], float]:
    """Each candidate's threshold, by node and column, placed as the tree's own are."""
    offers = {
        (node, offer.column): offer.gap
        for node, survey in grew.surveys.items()
        for offer in survey.offers
        if offer.candidate["test"] == THRESHOLD
    }
    nodes, gaps = np.zeros(len(offers), NODE), np.array(list(offers.values())).reshape(-1, 2)
    nodes["test"], nodes["column"] = THRESHOLD, [column for _, column in offers]
    nodes["threshold"] = gaps[:, 0]
    place_thresholds(nodes, gaps[:, 1], grew.table, grew.weights, grew.options.placement)
    return dict(zip(offers, nodes["threshold"].tolist(), strict=True))
