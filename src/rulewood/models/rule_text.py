"""A rule set as text."""

from typing import TYPE_CHECKING

from rulewood.models.wording import label_text, rule_text

if TYPE_CHECKING:
    from rulewood.models.rules import RuleSet


def rules_text(model: "RuleSet", max_lines: int | None, advice: str) -> str:
    gaps = {column.name for column in model.schema.columns}
    return "\n".join(
        f"if {rule_text(rule.conditions, gaps)} then {label_text(model.classes[rule.decision])}"
        f" {rule.stats}"
        for rule in model.rules
    )
