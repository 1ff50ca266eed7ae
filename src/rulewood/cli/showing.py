"""The commands that print a saved model: as it is, as rules, as a formula or as a table."""

from typing import Annotated

from cyclopts import Parameter

from rulewood.assessment.coverage import rule_table, rule_table_text
from rulewood.cli.arguments import (
    AsJson,
    ModelFile,
    Saved,
    TableFile,
    Weights,
    about_rows,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions
from rulewood.cli.results import check_json, deliver, json_text
from rulewood.errors import RulewoodError
from rulewood.models import dnf, storage
from rulewood.models.rules import RuleSet
from rulewood.models.tree_rules import to_rules
from rulewood.models.wording import name_text
from rulewood.notes import mention
from rulewood.tables.writing import write_table


def show(
    model: ModelFile,
    /,
    *,
    as_rules: Annotated[
        bool, Parameter(help="Turn a tree into rules that predict the same.")
    ] = False,
    formula: Annotated[
        str | None,
        Parameter(help="Print this class as a logical formula instead.", allow_leading_hyphen=True),
    ] = None,
    output: Saved = None,
    as_json: AsJson = False,
) -> None:
    """Print a saved model in full, as rules, or as a formula.

    Example: rulewood show loans.json --as-rules -o rules.json
    """
    if formula is not None and (as_rules or output):
        raise RulewoodError("--formula prints one class: it takes neither --as-rules nor -o")
    check_output(output, model)
    loaded = storage.load(model)
    if formula is not None:
        found = dnf.formula(loaded, formula)
        print(json_text(found.to_dict()) if as_json else found)
        return
    if as_rules and not isinstance(loaded, RuleSet):
        loaded = to_rules(loaded)
    deliver(loaded, output, True, as_json)


def rules(
    model: ModelFile,
    data: Annotated[
        str | None,
        about_rows("Rows with the target; by default the training rows' counts are used."),
    ] = None,
    /,
    *,
    output: TableFile = None,
    weights: Weights = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """List the rules or leaves, with coverage, accuracy and lift.

    Example: rulewood rules loans.json new-loans.csv -o rules.xlsx
    """
    check_json(as_json, output)
    check_output(output, model, data)
    loaded = storage.load(model)
    table = rule_table(loaded, data, **given(reading, weights=weights))
    if output:
        write_table(table, output)
        mention(f"wrote {output}")
    elif as_json:
        print(json_text(table.to_dicts()))
    else:
        print(
            rule_table_text(loaded, table, "the training rows" if data is None else name_text(data))
        )
