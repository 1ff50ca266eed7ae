"""The command that finds clusters and describes them."""

from typing import TYPE_CHECKING, Any, TypeAlias

from rulewood.assessment.coverage import rule_table
from rulewood.cli.arguments import (
    AsJson,
    DataFile,
    Saved,
)
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.options import ColumnRoles, FileOptions, options_of
from rulewood.cli.results import json_text, model_data, present
from rulewood.cli.terminal import progress_shown
from rulewood.learners import clusters
from rulewood.models import storage

if TYPE_CHECKING:
    ClusterOptions: TypeAlias = Any
    RoleOptions: TypeAlias = Any
else:
    ClusterOptions = options_of("How to cluster", 0, clusters.Clustering)
    RoleOptions = options_of("Columns", 1, ColumnRoles, ["ignore", "types", "weights"])


def cluster(
    data: DataFile,
    /,
    *,
    output: Saved = None,
    as_json: AsJson = False,
    settings: ClusterOptions = None,
    columns: RoleOptions = None,
    reading: FileOptions = None,
) -> None:
    """Group a table's rows, with no target, and describe each group.

    Example: rulewood cluster loans.csv --n-clusters 4 -o groups.json
    """
    check_output(output, data)
    storage.is_text(output or "", is_list=False)
    with progress_shown():
        tree = clusters.cluster(data, **given(settings, columns, reading))
    present(tree, output, True, as_json)
    if as_json and tree.profile:
        found = {"explained": tree.profile.explained, "clusters": rule_table(tree).to_dicts()}
        print(json_text(model_data(tree) | {"task": "clustering"} | found))
