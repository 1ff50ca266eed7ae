"""A model as one SELECT, or one of its segments as a WHERE."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from rulewood.errors import RulewoodError, suggest
from rulewood.exporters import Querying
from rulewood.exporters.naming import result_names, variables
from rulewood.exporters.plan import FLAT, plan_of, segment_plan
from rulewood.exporters.plan.forms import Case, Every, Plan, Step
from rulewood.exporters.sql.dialects import TRIED_IN_TURN, Dialect, dialect_named
from rulewood.exporters.sql.expressions import PREFIX, Printer
from rulewood.exporters.sql.reading import reading
from rulewood.models.base import Model

NESTING = 5  # of CASEs for a large tree. SQL Server allows 10, and an older SQLite few more.
LONGEST_NAME = 63  # bytes, beyond which PostgreSQL cuts a name
# The alias of a stage's source. In BigQuery it would hide a column of the same name.
ROW = PREFIX


@dataclass(frozen=True)
class _Table:
    dialect: Dialect
    name: str
    renamed: Mapping[str, str]

    @property
    def sql(self) -> str:
        if not all(parts := self.name.split(".")):
            raise RulewoodError(
                f"the table {self.name!r} needs a name, such as loans or bank.loans"
            )
        return ".".join(map(self.dialect.identifier, parts))

    def readings(self, plan: Plan, model: Model) -> list[str]:
        names = [self.renamed.get(it.name, it.name) for it in plan.inputs]
        fold = str.lower if self.dialect.ignores_case else str
        spellings = Counter(fold(self.renamed.get(it, it)) for it in model.schema.inputs)
        for name in names:
            if spellings[fold(name)] > 1:
                raise RulewoodError(
                    f"this dialect cannot tell the column {name!r} from another that differs only "
                    "in letter case; give its name in the database with columns (--columns)"
                )
        columns = map(self.dialect.identifier, names)
        return [reading(*pair, self.dialect) for pair in zip(plan.inputs, columns, strict=True)]


def sql_text(model: Model, how: Querying) -> str:
    columns, keep = dict(how.columns or {}), [how.keep] if isinstance(how.keep, str) else how.keep
    for name in columns.keys() - set(model.schema.inputs):
        raise RulewoodError(
            f"columns: the model has no {name!r}; {suggest(name, model.schema.inputs)}"
        )
    names = *model.schema.inputs, model.schema.target.name
    for name in names if how.case else ():  # As bytes, since databases fold only ASCII.
        folded = name.encode().lower() if how.case == "lower" else name.encode().upper()
        columns.setdefault(name, folded.decode())
    source = _Table(dialect_named(how.dialect), how.table, columns)
    kept = None if keep is None else list(map(source.dialect.identifier, keep))
    if how.segment is not None:
        return _segment(model, source, kept, how.segment)
    plan = plan_of(model, FLAT if model.size <= TRIED_IN_TURN else NESTING)
    results = result_names(plan, [columns.get(it, it) for it in names] if keep is None else keep)
    return _query(plan, source, source.readings(plan, model), kept, results)


def _segment(model: Model, table: _Table, kept: list[str] | None, number: int) -> str:
    plan, test = segment_plan(model, number)
    printer = Printer(plan, table.dialect, table.readings(plan, model))
    if isinstance(test, Step):
        assert isinstance(test.expression, Case)
        where = f"{printer.step(test)} = {number}"
    else:
        parts = test.tests if isinstance(test, Every) and test.tests else (test,)
        where = "\n  AND ".join(printer.text(Every((part,))) for part in parts)
    return (
        f"-- {plan.title} Segment {number} of {model.size}.\n"
        f"SELECT {', '.join(kept or '*')}\nFROM {table.sql}\nWHERE {where}\n"
    )


def _query(
    plan: Plan, table: _Table, readings: list[str], kept: list[str] | None, results: dict[str, str]
) -> str:
    dialect = table.dialect
    inputs = variables(plan, PREFIX, (PREFIX + step.name for step in plan.steps))
    printer = Printer(plan, dialect, inputs)
    stages = [dict(zip(inputs, readings, strict=True))] if inputs else []
    *earlier, last = _staged(plan)
    stages += [{PREFIX + it.name: printer.step(it) for it in steps} for steps in earlier]
    # Nothing reads the last steps, so they need no working columns.
    finals = {step.name: printer.step(step) for step in last}
    cut = Counter(name.encode()[:LONGEST_NAME] for name in results.values())
    if dialect.name == "postgres" and len(cut) < len(results):
        raise RulewoodError(
            f"PostgreSQL cuts names at {LONGEST_NAME} bytes, and two classes begin alike"
        )
    selected = [
        f"{finals.get(step, PREFIX + step)} AS {name if name == step else dialect.identifier(name)}"
        for step, name in results.items()
    ]
    if dialect.name == "postgres":
        # Joined to its row, so that a filter on the result can still use the table's index.
        inner = _chained(dialect, None, stages, selected, [])
        listed = ", ".join(
            ["results.*", *(["t.*"] if kept is None else (f"t.{it}" for it in kept))]
        )
        query = (
            f"SELECT {listed}\nFROM {table.sql} AS t CROSS JOIN LATERAL (\n{inner}\n) AS results"
        )
    else:
        query = _chained(dialect, table.sql, stages, selected, kept)
    return f"-- {plan.title}\n{query}\n"


def _staged(plan: Plan) -> list[list[Step]]:
    """The steps in groups, each of which reads only those before it."""
    stages: list[list[Step]] = []
    depths: dict[str, int] = {}
    for step in plan.steps:
        depth = depths[step.name] = max((depths[name] + 1 for name in step.reads), default=0)
        stages += [[]] * (depth == len(stages))
        stages[depth].append(step)
    return stages


def _chained(
    dialect: Dialect,
    source: str | None,
    stages: list[dict[str, str]],
    selected: list[str],
    kept: list[str] | None,
) -> str:
    """New columns come first, so that where a database allows a name twice, it means ours."""
    parts = []
    for number, stage in enumerate(stages, start=1):
        columns = [f"{sql} AS {name}" for name, sql in stage.items()] + [f"{ROW}.*"] * bool(source)
        ending = f"{f'FROM {source} AS {ROW}' * bool(source)} {dialect.fence}".strip()
        source = f"{PREFIX}stage{number}"
        parts.append(f"{source} AS (\n  {_select(columns)}\n  {ending}\n)")
    working = [exp.column(name) for stage in stages for name in stage if dialect.excludes]
    rest = [f"{ROW}.{dialect.write(exp.Star(except_=working))}"] if kept is None else kept
    start = f"WITH {', '.join(parts)}\n" if parts else ""
    return start + _select([*selected, *rest]) + f"\nFROM {source} AS {ROW}" * bool(source)


def _select(columns: Sequence[str]) -> str:
    return "SELECT\n    " + ",\n    ".join(columns)
