"""A rule set's rules or a tree's leaves as data: what each covers, and which one a row hits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from rulewood.arrays import Floats, Ints
from rulewood.assessment.narrowing import narrowed
from rulewood.errors import RulewoodError
from rulewood.layout import columns_text
from rulewood.models.base import Model, label_array, require_model
from rulewood.models.labelled import Labelled, labelled
from rulewood.models.matching import all_hold
from rulewood.models.outline import feature_text, formula_text
from rulewood.models.profiles import CLUSTER
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree, as_tree, rows_of
from rulewood.models.wording import (
    condition_texts,
    label_text,
    name_text,
    percent_text,
    rounded_text,
    rule_text,
)
from rulewood.notes import figure, note
from rulewood.settings import take
from rulewood.tables import Cells, Data, Reading, Source
from rulewood.tables.schema import LAST_COLUMN
from rulewood.tables.spelling import Speller
from rulewood.tables.targets import row_weights


class Listing(NamedTuple):
    """The rules or leaves, in the order of their printed numbers."""

    conditions: list[str]
    stats: Floats
    outputs: Floats
    decisions: Ints


def require_parts(model: Model) -> None:
    require_model(model)
    if not isinstance(model, Tree | RuleSet):
        raise RulewoodError(no_parts(model.method))


def no_parts(method: str) -> str:
    return f"this needs a tree or rules, but the method {method!r} learns neither"


def listing(model: Model, cells: Cells | None) -> Listing:
    """A leaf's condition says `or missing` if its column has gaps, in training or in `cells`."""
    if isinstance(model, RuleSet):
        texts = [rule_text(rule.conditions, model.schema.positions) for rule in model.rules]
        if model.size > 1 and model.combining != "most_tests":
            texts[-1] = "otherwise"
        return Listing(texts, model.stats, model.outputs, model.decisions)
    tree = as_tree(model)
    conditions, _, members = narrowed(tree.walk())
    gaps, leaves = gaps_in(tree, cells), tree.leaves
    each = condition_texts(conditions, gaps)  # as they are written among others
    texts = [
        " and ".join([each[at] for at in own])
        if len(own := members[leaf]) > 1
        else rule_text([conditions[at] for at in own], gaps)
        for leaf in leaves.tolist()
    ]
    return Listing(texts, tree.stats[leaves], tree.outputs[leaves], tree.decisions[leaves])


def gaps_in(tree: Tree, cells: Cells | None) -> set[str]:
    """The tested columns that have missing values, in training or in `cells`."""
    if cells is None:
        return set(tree.gaps)
    unknown = (at for at in tree.used if np.isnan(cells.values[cells.slots[at]]).any())
    return {*tree.gaps, *(tree.schema.columns[at].name for at in unknown)}


def labelled_if_given(
    model: Model, data: Data | Source | Labelled | None, options: dict[str, Any]
) -> Labelled | None:
    if data is None and options:
        raise RulewoodError(f"{next(iter(options))} applies to data, but none is given")
    if isinstance(data, Labelled):
        return data
    if data is not None and model.method == CLUSTER:
        return assigned(model, data, **options)
    return None if data is None else labelled(model, data, **options)


def assigned(model: Model, data: Data | Source, weights: Any = None, **options: Any) -> Labelled:
    """Rows have no true cluster, so each is labelled with the one that it is given."""
    source = model.open(data, dict(options))
    speller = Speller(source.frame, take(Reading, options), model.schema.na_values)
    cells, weights = source.cells(model.used), row_weights(weights, speller)
    if not weights.any():
        raise RulewoodError(f"{source.name}: there are no rows")
    return Labelled(model.schema, cells, model.decide(cells).astype(float), weights, model.classes)


# Some rows, the position of a rule that each meets, and the share of the row that it gets.
Batch = tuple[Ints, Ints, Floats | float]


def decided(model: Model, cells: Cells) -> Iterator[Batch]:
    """Each row with the rule that decides it, or with the leaves that share it."""
    rows = np.arange(cells.values.shape[1])
    if isinstance(model, RuleSet):
        yield rows, model.hits(cells), 1.0
        return
    tree = as_tree(model)
    for places, leaves, shares in tree.spread(cells, rows):
        yield places, tree.leaf_places[leaves], shares


def covered(model: Model, cells: Cells) -> Iterator[Batch]:
    """Rows as training counts them: where rules have no order, for each whose conditions hold."""
    if not isinstance(model, RuleSet) or model.combining == "first":
        yield from decided(model, cells)
        return
    unmet = np.ones(cells.values.shape[1], bool)
    for at, rule in enumerate(model.rules):
        is_default = model.combining == "vote" and at == model.size - 1
        rows = np.flatnonzero(
            unmet if is_default else all_hold(rule.conditions, model.schema, cells)
        )
        unmet[rows] = False
        yield rows, np.full(len(rows), at), 1.0


def class_counts(batches: Iterator[Batch], held: Labelled, classes: Ints) -> tuple[Floats, Floats]:
    """The weight of each rule's rows, and of those among them that have its entry of `classes`."""
    rows, hits = np.zeros((2, len(classes)))
    for places, rules, shares in batches:
        weights = held.weights[places] * shares
        np.add.at(rows, rules, weights)
        np.add.at(hits, rules, weights * (held.target[places] == classes[rules]))
    return rows, hits


def rule_table(model: Model, data: Data | Source | None = None, **options: Any) -> pl.DataFrame:
    """A row for each rule or leaf, with how it does on `data`, or else on the training rows.

    `coverage` is its share of the rows, and `lift` its `accuracy` over its class's share of them.
    A numeric target has `mean` and `rmse` instead of `accuracy`, and `lift` compares the means.
    Clusters have neither, but what is `typical` of each, and their `data` need no target.
    `weights` and the options of `read` apply to `data`.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 3, 9], "y": list("aaab")}, method="id3")
    >>> rw.rule_table(model).row(1, named=True)  # doctest: +NORMALIZE_WHITESPACE
    {'rule': 2, 'conditions': 'x > 6', 'prediction': 'b', 'rows': 1.0, 'coverage': 0.25,
     'accuracy': 1.0, 'lift': 4.0}
    """
    require_parts(model)
    held = labelled_if_given(model, data, options)
    rules = listing(model, held and held.cells)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        rows, scores = (_class_scores if model.classes else number_scores)(model, rules, held)
        total = training_rows(model) if held is None else held.weights.sum()
        rows = rows if held else if_counted(model, rows)
        coverage = rows / total
    if not total:
        note("these rules have no counts from training: give data to count them on")
    columns = {
        "rule": np.arange(1, model.size + 1),
        "conditions": rules.conditions,
        "prediction": _predictions(model, rules),
        "rows": rows,
        "coverage": coverage,
    }
    if isinstance(model, Tree) and model.profile:
        columns["typical"] = list(map("; ".join, model.profile.gists(model.schema)))
    scores = {} if model.method == CLUSTER else scores
    return pl.DataFrame(columns | scores, nan_to_null=True)


def if_counted(model: Model, figures: Floats) -> Floats:
    """NaN for the rules that have no counts from training, as those written by hand."""
    if not isinstance(model, RuleSet):
        return figures
    return np.where([bool(rule.stats) for rule in model.rules], figures, np.nan)


def training_rows(model: Model) -> float:
    if not isinstance(model, RuleSet):
        return float(as_tree(model).rows[0])
    totals = np.array([model.totals]) if model.totals else model.stats
    return float(rows_of(model.schema, totals).sum())


def _predictions(model: Model, rules: Listing) -> pl.Series:
    if model.classes:
        return pl.Series(label_array(model.classes)[rules.decisions].tolist(), strict=False)
    if isinstance(model, Tree | RuleSet) and model.features:
        names = ["", *(feature_text(it, model.schema.columns) for it in model.features)]
        return pl.Series([formula_text(output, names) for output in rules.outputs.tolist()])
    return pl.Series(rules.outputs[:, 0])


def _class_scores(
    model: Model, rules: Listing, held: Labelled | None
) -> tuple[Floats, dict[str, Floats]]:
    if held is None:
        rows, right = rules.stats.sum(axis=1), rules.stats[np.arange(model.size), rules.decisions]
        usual = model.baseline
    else:
        rows, right = class_counts(covered(model, held.cells), held, rules.decisions)
        counts = np.bincount(held.target.astype(np.int64), held.weights, len(held.classes))
        usual = counts / held.weights.sum()
    return rows, {"accuracy": right / rows, "lift": right / rows / usual[rules.decisions]}


def number_scores(
    model: Model, rules: Listing, held: Labelled | None
) -> tuple[Floats, dict[str, Floats]]:
    # The counts do not tell how far the training rows lie from a formula.
    has_formulas = rules.outputs.shape[1] > 1
    if held is None:
        (rows, means, squares), usual = rules.stats.T, model.baseline[0]
        sums = rows * means
        squares = squares + rows * (means - (np.nan if has_formulas else rules.outputs[:, 0])) ** 2
    else:
        rows, sums, squares = np.zeros((3, model.size))
        usual, own = np.average(held.target, weights=held.weights), model.estimate(held.cells)[:, 0]
        for places, at, shares in decided(model, held.cells):
            weights, target = held.weights[places] * shares, held.target[places]
            said = own[places] if has_formulas else rules.outputs[at, 0]
            for total, values in ((rows, 1), (sums, target), (squares, (target - said) ** 2)):
                np.add.at(total, at, weights * values)
    lift = sums / rows / (usual if usual > 0 else np.nan)
    return rows, {"mean": sums / rows, "rmse": np.sqrt(squares / rows), "lift": lift}


def rule_hits(model: Model, data: Data | Source, **options: Any) -> Ints:
    """The printed number of the rule or leaf that decides each row. `options` are those of `read`.

    In a vote it is the strongest rule for the class that wins, and where a tree blends a missing
    value, the leaf that adds most to the prediction.

    >>> import rulewood as rw
    >>> model = rw.learn({"x": [1, 2, 3, 9], "y": list("aaab")}, method="id3")
    >>> rw.rule_hits(model, {"x": [8, 0]}).tolist()
    [2, 1]
    """
    require_parts(model)
    return hits_on(model, model.open(data, options).cells(model.used))


def hits_on(model: Model, cells: Cells) -> Ints:
    if isinstance(model, RuleSet):
        return model.hits(cells) + 1
    tree = as_tree(model)
    at = tree.stops(cells)
    blended = np.flatnonzero(~tree.is_leaf[at])
    said = tree.decide(cells)[blended] if len(blended) and tree.classes else None
    most = np.zeros(len(blended))
    for places, leaves, shares in tree.spread(cells, blended):
        parts = shares if said is None else shares * tree.outputs[leaves, said[places]]
        np.maximum.at(most, places, parts)
        best = parts == most[places]
        at[blended[places[best]]] = leaves[best]
    return tree.leaf_places[at] + 1


def rule_table_text(model: Model, table: pl.DataFrame, basis: str) -> str:
    writers: dict[str, Any] = {
        "rule": str,
        "rows": figure,
        "coverage": percent_text,
        "accuracy": percent_text,
        "mean": rounded_text,
        "rmse": lambda error: rounded_text(error, 3),
        "lift": "{:.2f}".format,
    }
    names = [name for name in writers if name in table.columns]
    titles = {"rule": "#", "rmse": "RMSE", "rows": f"{model.schema.case.title()}s"}
    lines = [[titles.get(name, name.capitalize()) for name in names]]
    for row in table.iter_rows(named=True):
        lines.append(["-" if row[name] is None else writers[name](row[name]) for name in names])
    write: Any = label_text if model.classes else rounded_text
    said = (
        it if isinstance(it, str) and not model.classes else write(it) for it in table["prediction"]
    )
    rules = map(
        f"{{}}: {f'{CLUSTER} ' * (model.method == CLUSTER)}{{}}".format, table["conditions"], said
    )
    whose = whose_rows(model, "A row counts for each rule whose conditions it meets.")
    target = model.schema.target.name
    title = f"{'Each' if target == LAST_COLUMN else f'{name_text(target)}: each'} rule on {basis}"
    return f"{title}\n\n{beside_rules(lines, list(rules))}\n\n{whose}".rstrip()


def beside_rules(lines: list[list[str]], rules: list[str]) -> str:
    """Figures in columns, with each line's rule after them."""
    pairs = zip(columns_text(lines, left=0).splitlines(), ["Rule", *rules], strict=True)
    return "\n".join(f"{line}  {rule}" for line, rule in pairs)


def whose_rows(model: Model, unordered: str) -> str:
    """A line that says which rows count for a rule, where its conditions alone do not."""
    if not isinstance(model, RuleSet) or model.size == 1:
        return ""
    ordered = "A rule's rows are those that it decides: they meet no rule with a lower number."
    return f"{ordered if model.combining == 'first' else unordered}\n"
