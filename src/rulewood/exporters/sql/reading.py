"""A database's column as the plan's input: a double or a level's name, and NULL if missing."""

from collections.abc import Iterable

from rulewood.errors import RulewoodError
from rulewood.exporters.plan.forms import Input
from rulewood.exporters.sql.dialects import LINE, TRIED_IN_TURN, Dialect
from rulewood.models.wording import plain_text

# Taking this share off a double, or adding it, gives the next one.
ONE_STEP, LEAST = 1.2e-16, 1e-300


def level_names(source: Input) -> list[str]:
    names = list(map(plain_text, source.levels))
    return names if len(set(names)) == len(names) else list(map(repr, source.levels))


def reading(source: Input, column: str, dialect: Dialect) -> str:
    match source.kind:
        case "number":
            return _unmarked(_number(source, column, dialect), source, dialect)
        case "date":
            if source.markers and dialect.name == "sqlite":  # where a date is text
                column = _unless_marked(column, column, source, dialect)
            return _unmarked(dialect.seconds.format(x=column), source, dialect)
        case "level":
            level = _level(source, column, dialect)
            return dialect.text.format(x=level) if dialect.name in ("mysql", "tsql") else level
    raise RulewoodError(
        f"SQL cannot split {source.name!r} into words as the model does; export it to Python, "
        "or learn without that column"
    )


def _unmarked(number: str, source: Input, dialect: Dialect) -> str:
    """In one CASE, since each NULLIF would nest, and repeat its argument."""
    marked = [dialect.real(it) for it in source.marked]
    if len(marked) > 1:
        return f"CASE WHEN {number} NOT IN ({', '.join(marked)}) THEN {number} END"
    return f"NULLIF({number}, {marked[0]})" if marked else number


def _number(source: Input, column: str, dialect: Dialect) -> str:
    typed = dialect.number.format(x=column)
    text = bare = dialect.text.format(x=column)
    for old, new in source.replaced:
        bare = f"REPLACE({bare}, {dialect.string(old)}, '{new}')"
    is_untyped = dialect.name == "sqlite" and not source.replaced  # and so needs no cast
    other = dialect.spelled.format(x=column if is_untyped else bare, signs=source.signs)
    if source.markers:
        other = _unless_marked(text, other, source, dialect)
    if not source.replaced:
        return f"COALESCE({typed},{LINE}{other})"
    number = dialect.number.format(x=bare)
    whens = [f"WHEN NOT ({dialect.is_text.format(x=column)}) THEN {typed}"]
    if source.nil:
        whens.append(f"WHEN {bare} = '-' AND TRIM({text}) <> '-' THEN 0")
    if source.bounds:
        step = f"(ABS({number}) * {ONE_STEP} + {LEAST})"
        for bound, sign in ("<-", ">+"):
            is_bound = f"TRIM({text}) LIKE '{bound}%' AND {text} NOT LIKE '%=%'"
            whens.append(f"WHEN {is_bound} THEN {number} {sign} {step}")
    return f"CASE {' '.join(whens)} ELSE COALESCE({number},{LINE}{other}) END"


def _unless_marked(text: str, then: str, source: Input, dialect: Dialect) -> str:
    markers = ", ".join(map(dialect.string, source.markers))
    return f"CASE WHEN LOWER(TRIM({text})) NOT IN ({markers}) THEN {then} END"


def _level(source: Input, column: str, dialect: Dialect) -> str:
    text, string = dialect.text.format(x=column), dialect.string
    names = list(map(string, level_names(source)))
    bare, lower = f"TRIM({text})", f"LOWER(TRIM({text}))"

    def lookup(key: str, entries: Iterable[tuple[str, int]]) -> str:
        whens = "".join(f" WHEN {entry} THEN {names[code]}" for entry, code in entries)
        return f"CASE {key}{whens} END" if whens else ""

    exact = source.exact.items()
    lookups = [
        lookup(text, ((string(it), code) for it, code in exact if it != it.strip(" "))),
        lookup(bare, ((string(it), code) for it, code in exact if it == it.strip(" "))),
        lookup(lower, ((string(it), code) for it, code in source.words.items())),
        lookup(
            # These two round a double when they make text of it.
            dialect.number.format(x=column if dialect.name in ("sqlite", "tsql") else text),
            ((dialect.real(it), code) for it, code in source.numbers.items()),
        ),
    ]
    if len(names) > TRIED_IN_TURN:  # A database looks a cell up in a list at once.
        plain = [
            name
            for name, level in zip(
                names, source.levels[: -1 if source.open else None], strict=False
            )
            if name == string(str(level))
        ]
        lookups.insert(0, f"CASE WHEN {dialect.one_of(text, plain)} THEN {text} END" * bool(plain))
    if source.open:
        is_known = f"{lower} NOT IN ({', '.join(map(string, source.markers))}) AND {bare} <> 'NA'"
        lookups.append(f"CASE WHEN {is_known} THEN {names[-1]} END")
    found = [it for it in lookups if it] or [dialect.text.format(x="NULL")]
    return f"COALESCE({', '.join(found)})" if found[1:] else found[0]
