"""The commands that print a saved model: as it is, as rules, as a formula or as a table."""

from typing import Annotated

import numpy as np
from cyclopts import Parameter

from rulewood.assessment.coverage import rule_table, rule_table_text
from rulewood.cli.app import (
    AsJson,
    ModelFile,
    Saved,
    TableFile,
    Weights,
    app,
    check_output,
    deliver,
    json_text,
    model_data,
)
from rulewood.cli.options import FileOptions, given
from rulewood.errors import RulewoodError
from rulewood.models import dnf, storage
from rulewood.models.rules import RuleSet
from rulewood.models.tree_rules import to_rules
from rulewood.models.wording import name_text
from rulewood.tables import load, write_predictions


@app.command(sort_key=3)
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
    """Print all of a saved model, or turn a tree into rules or a formula.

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
    if as_json:
        print(json_text(model_data(loaded)))


@app.command(sort_key=5)
def rules(
    model: ModelFile,
    data: Annotated[
        str | None,
        Parameter(
            help="Rows with the target; by default the training rows' counts are used.",
            allow_leading_hyphen=True,
        ),
    ] = None,
    /,
    *,
    output: TableFile = None,
    weights: Weights = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """List a model's rules or leaves, with the coverage, accuracy and lift of each.

    Example: rulewood rules loans.json last-quarter.csv -o rules.xlsx
    """
    if as_json and output:
        raise RulewoodError("--json prints the table: it takes no -o")
    check_output(output, model, data)
    loaded = storage.load(model)
    table = rule_table(loaded, data, **given(reading), **({"weights": weights} if weights else {}))
    if output:
        columns = {column.name: np.array(column.to_list(), object) for column in table}
        write_predictions(columns, output, load([], loaded.schema))
    elif as_json:
        print(json_text(table.to_dicts()))
    else:
        print(
            rule_table_text(loaded, table, "the training rows" if data is None else name_text(data))
        )
