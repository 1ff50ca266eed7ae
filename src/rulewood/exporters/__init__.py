"""A model as a query, a program or a file for other tools.

`plan` translates a model's prediction once, and each format only prints that. A format's module
is imported when it is asked for.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from rulewood.errors import RulewoodError, suggest
from rulewood.models.base import Model, require_model
from rulewood.settings import hints, setting, take
from rulewood.tables import Data

if TYPE_CHECKING:
    from rulewood.logic.proof import Proof

FORMATS = "sql", "python", "pmml", "prolog", "dot"


@dataclass(frozen=True, kw_only=True)
class Querying:
    dialect: str = setting(
        "sqlite",
        "sqlite (the default), postgres, duckdb, mysql, sqlserver, spark, bigquery or snowflake.",
    )
    table: str = setting("data", "The table or view to read, such as loans or bank.loans.")
    columns: Mapping[str, str] | None = setting(
        None, "COLUMN=NAME, where the database has another name for it. Repeat it for more."
    )
    case: Literal["lower", "upper"] | None = setting(
        None, "The letter case of the database's column names, if they were made without quotes."
    )
    keep: Sequence[str] | None = setting(
        None, "A column to carry along, instead of all. Repeat it for more."
    )
    segment: int | None = setting(None, "Select just the rows of this leaf or rule, by its number.")


def export(
    model: "Model | Proof", format: str, *, check: Data | None = None, **options: Any
) -> str:
    """The model as `sql`, `python`, `pmml`, `prolog` or `dot`; a proof as `dot`.

    SQL takes `dialect`, `table`, `columns`, `case`, `keep` and `segment`. With `check`, the SQL or
    Python is first run on that table, and any disagreement with the model is an error. The other
    `options` are those of `read`, for that table.

    >>> import rulewood as rw, sqlite3
    >>> model = rw.learn({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, method="id3")
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE cases AS SELECT 7 AS x")
    >>> database.execute(rw.export(model, "sql", table="cases", keep=["x"])).fetchall()
    [('b', 0.0, 1.0, 2, 7)]
    """
    if format not in FORMATS:
        raise RulewoodError(f"no format {format!r}; {suggest(str(format), FORMATS)}")
    if type(model).__name__ != "Proof":
        require_model(model)
    elif format != "dot":
        raise RulewoodError("a proof exports only to dot")
    if isinstance(model, Model) and model.schema.instances and format != "dot":
        raise RulewoodError(
            f"this model predicts for a bag of rows, but {format} would score single rows; "
            "use predict, or learn from a table that has a row for each bag"
        )
    if format != "sql" and (own := [name for name in hints(Querying) if name in options]):
        raise RulewoodError(f"{own[0]} is an option of the format sql, and not of {format}")
    querying = take(Querying, options)
    for name in options if check is None else ():
        raise RulewoodError(f"there is no option {name!r}: {suggest(name, hints(Querying))}")
    if check is not None and (format not in ("sql", "python") or querying.segment is not None):
        raise RulewoodError("check runs a whole SQL or Python export, and no other")
    write = getattr(import_module(f"{__name__}.{format}"), f"{format}_text")
    text: str = write(model, querying) if format == "sql" else write(model)
    if check is not None and isinstance(model, Model):
        from rulewood.exporters import checking

        checking.check(
            model, model.open(check, options), querying.dialect if format == "sql" else None
        )
    return text
