"""The command that finds itemsets and association rules."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import polars as pl
from cyclopts import Parameter

from rulewood.cli.arguments import (
    AsJson,
    DataFile,
    Full,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions, options_of
from rulewood.cli.results import check_json, deliver, json_text
from rulewood.cli.terminal import progress_shown
from rulewood.errors import RulewoodError
from rulewood.layout import columns_text
from rulewood.learners.patterns.options import Associating, Layout, Mining
from rulewood.models.wording import label_text, name_text, percent_text
from rulewood.notes import counted, mention
from rulewood.tables.writing import write_table

SHOWN = 50  # lines
FIGURES: dict[str, Any] = {
    "count": "{:,}".format,
    "support": percent_text,
    "confidence": percent_text,
    "lift": "{:.2f}".format,
    "leverage": "{:.3g}".format,
    "conviction": "{:.2f}".format,
}

if TYPE_CHECKING:
    MiningOptions: TypeAlias = Any
    RuleOptions: TypeAlias = Any
    LayoutOptions: TypeAlias = Any
else:
    MiningOptions = options_of("How much to find", 0, Mining)
    RuleOptions = options_of("Rules", 1, Associating)
    LayoutOptions = options_of("The baskets", 2, Layout)


def associate(
    data: DataFile,
    /,
    *,
    itemsets: Annotated[
        Literal["frequent", "closed", "maximal"] | None,
        Parameter(help="List these itemsets, instead of rules."),
    ] = None,
    as_model: Annotated[
        bool, Parameter(help="Make the rules for a --consequent column a model that predicts it.")
    ] = False,
    output: Annotated[
        str | None,
        Parameter(alias="-o", help="Write a CSV, TSV, Parquet or Excel file here; or the model."),
    ] = None,
    full: Full = False,
    as_json: AsJson = False,
    mining: MiningOptions = None,
    rules: RuleOptions = None,
    layout: LayoutOptions = None,
    reading: FileOptions = None,
) -> None:
    """Find association rules or itemsets, in baskets or in a table.

    Example: rulewood associate baskets.csv --consequent milk --top 10
    """
    from rulewood.learners.patterns import finding

    if itemsets and (as_model or given(rules)):
        raise RulewoodError("--itemsets takes none of the options for rules")
    check_json(as_json and not as_model, output)
    check_output(output, data)
    settings = given(mining, rules, layout, reading)
    with progress_shown():
        if as_model:
            model = finding.associate(data, as_model=True, **settings)
        elif itemsets:
            found = finding.itemsets(data, itemsets, **settings)
        else:
            found = finding.associate(data, as_model=False, **settings)
    if as_model:
        deliver(model, output, full, as_json)
    elif as_json:
        print(json_text(found.to_dicts()))
    elif output:
        write_table(found, output)
        mention(f"wrote {counted(len(found), 'itemset' if itemsets else 'rule')} to {output}")
    else:
        print(_text(found, f"{itemsets} itemset" if itemsets else "rule", None if full else SHOWN))


def _text(found: pl.DataFrame, noun: str, most: int | None) -> str:
    if found.is_empty():
        lower = "--min-support or --min-confidence" if noun == "rule" else "--min-support"
        return f"No {noun} was found. A lower {lower} may find some."
    names = [name for name in FIGURES if name in found.columns]
    rows = found[:most].to_dicts()
    figures = [[name.capitalize() for name in names]]
    figures += [[FIGURES[name](row[name]) for name in names] for row in rows]
    said = ["Rule" if noun == "rule" else "Items"]
    for row in rows:
        sides = (row[name] for name in ("items", "antecedent", "consequent") if name in row)
        said.append("  =>  ".join(" & ".join(map(_item_text, side)) for side in sides))
    lines = map("  ".join, zip(columns_text(figures, left=0).split("\n"), said, strict=True))
    hidden = len(found) - len(rows)
    rest = [f"({hidden:,} more: add --full, or -o FILE)"] * bool(hidden)
    return "\n".join([counted(len(found), noun), "", *lines, *rest])


def _item_text(item: Any) -> str:
    text = name_text(item) if isinstance(item, str) else label_text(item)
    return f"({text})" if " & " in text or "=>" in text else text
