"""The commands that ask things of a rule base in Prolog syntax."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Group, Parameter

from rulewood.cli.arguments import AsJson
from rulewood.cli.files import check_output
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions
from rulewood.cli.results import json_text
from rulewood.cli.terminal import progress_shown
from rulewood.errors import RulewoodError
from rulewood.logic.ebg import Refusal
from rulewood.logic.learned import Clause
from rulewood.logic.prover import Limits
from rulewood.logic.theory import Theory
from rulewood.notes import mention, note
from rulewood.settings import described

theory_app = App(
    name="theory",
    help="Prove goals from rules in Prolog syntax, and learn clauses from the proofs.\n\n"
    "Example: rulewood theory prove cup.pl 'cup(c1)'",
    help_format="plaintext",
)

TheoryFile = Annotated[str, Parameter(help="Rules and facts in Prolog syntax.")]
Goals = Annotated[
    str,
    Parameter(help="Goals, or ids of positive/2 and negative/2 facts; by default all of those."),
]
Cases = Annotated[
    str | None, Parameter(help="A goal whose answers are the cases. It shares variables with GOAL.")
]
Operational = Annotated[
    list[str] | None,
    Parameter(help="NAME/ARITY of one more predicate to keep as a condition. Repeat it for more."),
]
Merged = Annotated[
    bool,
    Parameter(
        negative="--no-single-valued", help="Merge repeated lookups as single_valued/1 allows."
    ),
]


@Parameter(name="*", group=Group("Facts and limits", sort_key=(1,)))
@dataclass(kw_only=True)
class Loading:
    facts: Annotated[
        list[str] | None,
        Parameter(
            help="[NAME=]FILE: a table whose rows are facts, or more clauses in a .pl file. "
            "Repeat it for more."
        ),
    ] = None
    max_steps: Annotated[int, Parameter(help=described(Limits)["max_steps"]["help"])] = (
        Limits.max_steps
    )
    max_depth: Annotated[int, Parameter(help=described(Limits)["max_depth"]["help"])] = (
        Limits.max_depth
    )


def _load(path: str, loading: Loading | None, reading: Any, output: str | None = None) -> Theory:
    loading, options = loading or Loading(), given(reading)
    sources = [_source(text) for text in loading.facts or ()]
    check_output(output, path, *(file for _, file in sources))
    theory = Theory(max_steps=loading.max_steps, max_depth=loading.max_depth)
    for name, file in [(None, path), *sources]:
        if file is path or (name is None and file.lower().endswith(".pl")):
            theory.add_file(file, encoding=options.get("encoding"))
        else:
            theory.add_table(file, name, **options)
    return theory


def _source(text: str) -> tuple[str | None, str]:
    name, equals, file = text.partition("=")
    return (name, file) if equals and not Path(text).is_file() else (None, text)


@theory_app.command(sort_key=0)
def prove(
    theory: TheoryFile,
    goal: Annotated[str, Parameter(help="Such as 'offer(a01, Rate)'.")],
    /,
    *,
    every: Annotated[bool, Parameter(name="--all", help="List all answers, not a proof.")] = False,
    output: Annotated[str | None, Parameter(alias="-o", help="Save the proof here.")] = None,
    full: Annotated[bool, Parameter(help="Print all of a long proof.")] = False,
    as_json: AsJson = False,
    loading: Loading | None = None,
    reading: FileOptions = None,
) -> None:
    """Print a goal's proof, or the conditions that stop it.

    Example: rulewood theory prove loan.pl 'offer(a03, Rate)' -o proof.json
    """
    if every and output:
        raise RulewoodError("--all lists answers: it has no proof for -o")
    loaded = _load(theory, loading, reading, output)
    if every and (answers := _answers(loaded, goal, as_json)):
        if as_json:
            print(json_text({"query": goal, "holds": True, "answers": answers}))
    elif not every and (proof := loaded.prove(goal)) is not None:
        if output:
            proof.save(output)
            mention(f"saved the proof as {output}")
        print(json_text(proof.to_dict()) if as_json else proof.text(None) if full else proof)
    elif (why := loaded.why_not(goal)) is not None:
        if output:
            note(f"there is no proof, so {output} is not written")
        print(json_text(why.to_dict() | ({"answers": []} if every else {})) if as_json else why)


def _answers(theory: Theory, goal: str, as_json: bool) -> list[dict[str, str]]:
    """Text is printed as it comes, since a limit may end the search."""
    answers = []
    for answer in theory.answers(goal):
        answers.append(answer)
        if not as_json:
            print(", ".join(f"{name} = {value}" for name, value in answer.items()) or "yes")
    return answers


@theory_app.command(sort_key=1)
def generalize(
    theory: TheoryFile,
    /,
    *examples: Annotated[
        str, Parameter(help="Goals, or ids of positive/2 facts; by default all of those.")
    ],
    method: Annotated[
        Literal["ebg", "mebg", "ioe"], Parameter(alias="-m", help="By default mebg.")
    ] = "mebg",
    drop: Annotated[
        list[str] | None,
        Parameter(
            help="One of IOE's additions to leave out, by number or text. Repeat it for more."
        ),
    ] = None,
    negative: Annotated[
        list[str] | None,
        Parameter(help="A goal that should not be covered, in place of the negative/2 facts."),
    ] = None,
    sql: Annotated[bool, Parameter(help="Print only a query that finds such cases.")] = False,
    dialect: Annotated[str, Parameter(help="sqlite (the default) or duckdb.")] = "sqlite",
    operational: Operational = None,
    single_valued: Merged = True,
    as_json: AsJson = False,
    loading: Loading | None = None,
    reading: FileOptions = None,
) -> None:
    """Learn a clause from the proofs of some examples.

    Example: rulewood theory generalize cup.pl c1 c3 --method ioe
    """
    loaded = _load(theory, loading, reading)
    settings: dict[str, Any] = {"single_valued": single_valued, "operational": operational}
    try:
        whole = loaded.generalize(examples or None, method, **settings, strict=True)
    except Refusal as reason:
        if sql:
            raise RulewoodError(f"there is no clause to export: {reason}") from None
        print(
            json_text({"clause": None, "reason": str(reason)})
            if as_json
            else f"% No clause: {reason}."
        )
        return
    assert whole is not None
    dropped = [_addition(whole, text) for text in drop or ()]
    clause = whole.without(*dropped)
    report: dict[str, Any] = {
        "clause": str(clause),
        "tidied": str(clause.tidied()),
        "explanation": str(clause.explanation),
        "additions": [
            {"number": number, "text": text, "kept": text not in dropped}
            for number, text in enumerate(whole.additions, 1)
        ],
        **_negatives(loaded, clause, negative),
        **({"sql": loaded.sql(clause, dialect)} if sql else {}),
    }
    print(json_text(report) if as_json else report["sql"] if sql else _clause_report(report))


def _addition(clause: Clause, text: str) -> str:
    for number, addition in enumerate(clause.additions, 1):
        if text.replace(" ", "") in (str(number), addition.replace(" ", "")):
            return addition
    there = "; ".join(f"{at}: {it}" for at, it in enumerate(clause.additions, 1))
    raise RulewoodError(f"--drop: no addition {text!r}; {there or 'this clause has none'}")


def _negatives(theory: Theory, clause: Clause, goals: list[str] | None) -> dict[str, Any]:
    """A search that cannot be finished must not cost the clause, nor pass for no cover."""
    if not goals and ("negative", 2) not in theory.database.clauses:
        return {}
    try:
        return {"covered_negatives": theory.covered(clause, goals)}
    except RulewoodError as error:
        if goals:
            raise
        note(f"cannot tell which negative examples are covered: {error}")
        return {"covered_negatives": None}


def _clause_report(report: dict[str, Any]) -> str:
    """Prolog: the clause, and all else as comments."""
    remarks = []
    if report["tidied"] != report["clause"]:
        remarks.append(f"Tidied, for reading:\n{report['tidied']}")
    if additions := report["additions"]:
        lines = (
            f"{it['number']}: {it['text']}{'' if it['kept'] else ' (dropped)'}" for it in additions
        )
        start = f"The proofs alone give:\n{report['explanation']}\nIOE added (see --drop):"
        remarks.append("\n    ".join([start, *lines]))
    if covered := report.get("covered_negatives"):
        remarks.append("\n    ".join(["It covers these negative examples:", *covered]))
    elif covered is not None:
        remarks.append("It covers no negative example.")
    comments = ("\n".join(f"% {line}" for line in it.split("\n")) for it in remarks)
    return "\n\n".join([report["clause"], *comments])


@theory_app.command(sort_key=2)
def audit(
    theory: TheoryFile,
    /,
    *goal: Goals,
    cases: Cases = None,
    operational: Operational = None,
    single_valued: Merged = True,
    as_json: AsJson = False,
    loading: Loading | None = None,
    reading: FileOptions = None,
) -> None:
    """Prove a goal for every case, and group the cases by reason.

    Example: rulewood theory audit loan.pl 'offer(A,_)' --cases 'applicant(A,_)'
    """
    method = _load(theory, loading, reading).audit
    _survey(method, goal, cases, as_json, single_valued=single_valued, operational=operational)


@theory_app.command(sort_key=3)
def speed_up(
    theory: TheoryFile,
    /,
    *goal: Goals,
    cases: Cases = None,
    operational: Operational = None,
    single_valued: Merged = True,
    as_json: AsJson = False,
    loading: Loading | None = None,
    reading: FileOptions = None,
) -> None:
    """Find the learned clauses that lower the cost of a sample of queries.

    Example: rulewood theory speed-up loan.pl 'offer(A,_)' --cases 'applicant(A,_)'
    """
    method = _load(theory, loading, reading).speed_up
    _survey(method, goal, cases, as_json, single_valued=single_valued, operational=operational)


def _survey(
    method: Any, goals: tuple[str, ...], cases: str | None, as_json: bool, **settings: Any
) -> None:
    if cases is not None and len(goals) != 1:
        raise RulewoodError("--cases goes with one goal, with which it shares a variable")
    with progress_shown():
        result = method(goals[0] if len(goals) == 1 else goals or None, cases, **settings)
    print(json_text(result.to_dict()) if as_json else result)
