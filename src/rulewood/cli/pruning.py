"""The command that makes a saved tree smaller."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import Parameter

from rulewood.assessment.curves import curve_text, pruning_curve
from rulewood.cli.arguments import (
    AsJson,
    Full,
    Saved,
    Weights,
    about_rows,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions, options_of
from rulewood.cli.results import deliver, json_text
from rulewood.errors import RulewoodError
from rulewood.learners.trees import afterwards
from rulewood.models import storage
from rulewood.models.rules import RuleSet

if TYPE_CHECKING:
    PruningOptions: TypeAlias = Any
else:
    PruningOptions = options_of("How to prune", 1, afterwards.Cutting)


def prune(
    model: Annotated[str, Parameter(help="A tree that learn -o saved.")],
    data: Annotated[
        str | None, about_rows("Held-out rows; or for error_based, the training rows.")
    ] = None,
    /,
    *,
    curve: Annotated[
        bool, Parameter(help="Print accuracy against size on the data instead.")
    ] = False,
    output: Saved = None,
    full: Full = False,
    weights: Weights = None,
    as_json: AsJson = False,
    settings: PruningOptions = None,
    reading: FileOptions = None,
) -> None:
    """Make a saved tree smaller, or show its accuracy at each size.

    Example: rulewood prune loans.json --max-leaf-nodes 5 -o small.json
    """
    check_output(output, data)
    loaded = storage.load(model)
    keywords = given(reading, weights=weights)
    if isinstance(loaded, RuleSet):
        raise RulewoodError(
            f"{model}: holds rules, but prune needs a tree; for fewer rules, learn with "
            "--method rules --max-rules N, or edit the text that show prints"
        )
    if curve:
        if data is None or output or given(settings):
            raise RulewoodError("--curve needs a file of data, and takes no pruner and no -o")
        points = pruning_curve(loaded, data, **keywords)
        print(json_text(points.to_dicts()) if as_json else curve_text(points))
        return
    pruned = afterwards.prune(loaded, data, **given(settings), **keywords)
    deliver(pruned, output, full, as_json)
