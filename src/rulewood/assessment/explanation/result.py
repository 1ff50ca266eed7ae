"""Explanations as tables, as plain data and as text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rulewood.assessment.explanation.facts import Grounds
from rulewood.layout import columns_text
from rulewood.models import outline, rule_text
from rulewood.models.base import Model
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import chance_text, label_text, name_text, rounded_text
from rulewood.notes import counted
from rulewood.tables.schema import LAST_COLUMN

PRINTED_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why each row got its prediction. Rows are numbered from 1 in all of its tables.

    table    A line for each row, with its reason and its smallest change in words.
    reasons  A line for each condition or piece of evidence.
    changes  A line for each value that a smallest change alters.
    changed  The columns that the model uses, with the changes made.

    For a model of bags, `row` numbers the bags, and `table` has their ids as `bag`.
    Indexing it, from 0 as any list, gives one row's text, and `to_dicts` gives plain data.
    """

    model: Model
    table: pl.DataFrame
    changes: pl.DataFrame
    changed: pl.DataFrame
    _grounds: Grounds
    _met: np.ndarray  # whether each row has what is wanted
    _limits: str  # what a change had to do and to leave alone

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, at: int) -> str:
        return "\n".join(self._lines(range(len(self))[at]))

    def __str__(self) -> str:
        return self.text(PRINTED_ROWS)

    __repr__ = __str__

    def text(self, max_rows: int | None = None) -> str:
        texts = [self[at] for at in range(len(self))[:max_rows]]
        if hidden := len(self) - len(texts):
            unit = self.model.schema.unit
            cut = counted(hidden, f"more {unit} is", f"more {unit}s are")
            texts.append(f"({cut} not shown. For all of them, use text() or table.)")
        return "\n\n".join(texts) or "There are no rows to explain."

    @cached_property
    def reasons(self) -> pl.DataFrame:
        parts, facts = self._grounds
        parts = parts.with_columns(row=self.table["row"].gather(parts["row"]))
        found = parts.with_row_index("at").cast({"at": pl.Int64})
        found = found.join(facts, "at", "left", maintain_order="left_right")
        return found.drop("at", "says", "shows")

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each line of `table`, with its lines of `reasons` and of `changes`."""
        found = {line["row"]: line for line in self.table.to_dicts()}
        for name in ("reasons", "changes")[: 1 + ("change" in self.table)]:
            for line in found.values():
                line[name] = []
            for line in getattr(self, name).iter_rows(named=True):
                found[line.pop("row")][name].append(line)
        return list(found.values())

    def _lines(self, at: int) -> Iterator[str]:
        line, name = self.table.row(at, named=True), self.model.schema.target.name
        subject = "" if name == LAST_COLUMN else f"{name_text(name)} = "
        chance = f", {chance_text(line['probability'])}" if self.model.classes else ""
        title = f"{self.model.schema.unit.title()} {line['row']:,}"
        title += f" ({name_text(str(line['bag']))})" if "bag" in line else ""
        yield f"{title}: {subject}{self._said(line['prediction'])}{chance}"
        parts, facts = self._grounds
        for place in range(*self._starts[0][at : at + 2]):
            _, title, rule, share = parts.row(place)
            own = facts[slice(*self._starts[1][place : place + 2])].rows(named=True)
            if own and own[0]["weight"] is not None:
                title += f": {rounded_text(sum(fact['weight'] for fact in own), 4)}"
            elif rule and share and self._ending:
                title += f": {self._ending(rule - 1)}"
            yield f"  {title[:1].upper()}{title[1:]}"
            yield from (f"    {text}" for text in _fact_lines(own))
        if "change" in line:
            yield f"  {self._change(line, self._met[at])}"

    def _said(self, prediction: Any) -> str:
        return label_text(prediction) if self.model.classes else rounded_text(prediction)

    def _change(self, line: dict[str, Any], is_met: bool) -> str:
        if is_met:
            return "This is what is wanted."
        if line["change"] is None:
            return (
                f"No change{self._limits}."
                if line["proven"]
                else f"No change was found that{self._limits}."
            )
        start = "Smallest change" if line["proven"] else "Smallest change that was found"
        return f"{start}: {line['change']}, which gives {self._said(line['new_prediction'])}"

    @cached_property
    def _starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each row's parts, and of each part's facts."""
        parts, facts = self._grounds
        return (
            parts["row"].to_numpy().searchsorted(np.arange(len(self) + 1)),
            facts["at"].to_numpy().searchsorted(np.arange(len(parts) + 1)),
        )

    @cached_property
    def _ending(self) -> Callable[[int], str] | None:
        """What a leaf or rule predicts and its counts, as the model prints them."""
        model = self.model
        if isinstance(model, Tree):
            leaves = outline.TreeWriter(model)
            return lambda at: leaves.ending(model.leaves[at]).removeprefix(": ")
        if isinstance(model, RuleSet) and model.combining != "most_tests":
            rules = rule_text.RuleWriter(model)
            return lambda at: " ".join(rules.ending(at))
        return None


def weight_text(weight: float) -> str:
    return "+" * (weight >= 0) + rounded_text(weight + 0.0, 3)


def _fact_lines(facts: list[dict[str, Any]]) -> list[str]:
    if facts and facts[0]["weight"] is not None:
        weights = columns_text([[weight_text(it["weight"])] for it in facts], left=0).splitlines()
        says = (it["says"] + f" = {it['value']}" * it["shows"] for it in facts)
        return list(map("{}  {}".format, weights, says))
    return [it["says"] + f"  [{it['value']}]" * it["shows"] for it in facts]
