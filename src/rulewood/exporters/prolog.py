"""A tree or rules as a Prolog program, which SWI-Prolog and `Theory` both load."""

from datetime import timedelta
from functools import cache
from itertools import count

from rulewood.errors import RulewoodError
from rulewood.exporters.naming import date_compared
from rulewood.exporters.plan import FLAT, plan_of
from rulewood.exporters.plan.forms import (
    Among,
    Call,
    Case,
    Compare,
    Either,
    Every,
    Expression,
    Finite,
    Known,
    Missing,
    Pick,
    Plan,
    Ref,
    Said,
    Step,
    Test,
    Value,
    Weighted,
)
from rulewood.logic.facts import term_of
from rulewood.logic.syntax import term_text
from rulewood.logic.terms import Real
from rulewood.models.base import Model
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import moment_text
from rulewood.tables.schema import Label

AND = ",\n    "
NUMBER_TESTS = {"<": "below", "<=": "at_most", ">": "above", ">=": "at_least"}
DATE_TESTS = {"<": "before", "<=": "until", ">": "after", ">=": "since"}
HEAD = """\
% Give each cell as a fact value(Case, Column, Value), and no fact for a missing one.
% A date is an atom such as '2024-03-05' or '2024-03-05 14:30:00'.
:- encoding(utf8).
:- dynamic value/3.
:- multifile value/3.

prediction(Case, Prediction) :- case(Case), answer(Case, Own, _, _), Prediction = Own.
segment(Case, Segment) :- case(Case), answer(Case, _, _, Own), Segment = Own.
probability(Case, Class, P) :- case(Case), answer(Case, _, Chances, _), member(Class-P, Chances).
"""
HELPERS = """\
case(Case) :- nonvar(Case).
case(Case) :- var(Case), setof(Own, Column^X^value(Own, Column, X), Cases), member(Case, Cases).
below(Case, Subject, Bound) :- amount(Case, Subject, X), X < Bound.
at_most(Case, Subject, Bound) :- amount(Case, Subject, X), X =< Bound.
above(Case, Subject, Bound) :- amount(Case, Subject, X), X > Bound.
at_least(Case, Subject, Bound) :- amount(Case, Subject, X), X >= Bound.
before(Case, Column, Date) :- cell(Case, Column, X), X @< Date.
until(Case, Column, Date) :- cell(Case, Column, X), X @=< Date.
after(Case, Column, Date) :- cell(Case, Column, X), X @> Date.
since(Case, Column, Date) :- cell(Case, Column, X), X @>= Date.
among(Case, Column, Levels) :- cell(Case, Column, X), memberchk(X, Levels).
outside(Case, Column, Levels) :- cell(Case, Column, X), \\+ memberchk(X, Levels).
missing(Case, Subject) :- \\+ known(Case, Subject).
known(Case, Column) :- atom(Column), cell(Case, Column, _).
known(Case, sum(Terms)) :- amount(Case, sum(Terms), _).
amount(Case, Column, X) :- atom(Column), cell(Case, Column, X).
amount(Case, sum(Terms), X) :- added(Terms, Case, 0.0, X).
added([], _, X, X).
added([By*Column|Terms], Case, Old, X) :-
    cell(Case, Column, Y), New is Old + By * Y, added(Terms, Case, New, X).
cell(Case, Column, X) :- value(Case, Column, X), column(Column, Kind), fits(Kind, X).
cell(Case, Column, X) :-
    value(Case, Column, Truth), memberchk(Truth-Y, [false-0, true-1]),
    column(Column, number(Markers)), fits(number(Markers), Y), X = Y.
fits(number(Markers), X) :- number(X), \\+ ( member(Marker, Markers), X =:= Marker ).
fits(date(Markers), X) :- \\+ memberchk(X, [missing|Markers]).
fits(levels(Levels), X) :- memberchk(X, Levels).
fits(open, X) :- X \\== missing.
"""

# Goals to run first, and the term that then stands for the value.
Computed = tuple[list[str], str]


def prolog_text(model: Model) -> str:
    if not isinstance(model, Tree | RuleSet):
        raise RulewoodError(
            f"only trees and rules export to Prolog, and {model.method!r} learns neither"
        )
    plan = plan_of(model, FLAT)
    printer = _Printer(plan)
    # SWI-Prolog warns of a variable that nothing reads.
    needed = {"prediction", "segment", *plan.chances}
    for step in reversed(plan.steps):
        needed.update(step.reads if step.name in needed else ())
    goals = AND.join(goal for it in plan.steps if it.name in needed for goal in printer.step(it))
    chances = (f"{_operand(label)}-P{at}" for at, label in enumerate(printer.labels))
    case = "Case" if plan.inputs else "_"
    answer = f"answer({case}, Prediction, [{', '.join(chances)}], Segment) :-\n    {goals}.\n"
    sections = [answer, *printer.clauses, printer.columns(), HELPERS]
    return f"% Exported by Rulewood. {plan.title}\n{HEAD}\n" + "\n".join(sections)


def _constant(label: Label) -> str:
    if (term := term_of(label)) is None:
        raise RulewoodError(f"Prolog has no way to write {label!r}")
    return "'[]'" if label == "[]" else term_text(term)  # SWI-Prolog's empty list is no atom


def _operand(text: str) -> str:
    """In brackets, if it could be an operator or begins with a sign."""
    is_safe = text[0].isupper() or text[0].isdigit() or text[0] == "("
    return text if is_safe else f"({text})"


class _Printer:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.clauses = plan, list[str]()
        self.labels = list(map(_constant, plan.classes))
        self._names = [_constant(source.name) for source in plan.inputs]
        self._levels = [list(map(_constant, source.levels)) for source in plan.inputs]
        self._fresh, self._tested = count(1), dict[int, str]()
        self._real = cache(lambda number: term_text(Real(number)))

    def columns(self) -> str:
        facts = [":- dynamic column/2."] * (not self._names)
        for source, name, levels in zip(self.plan.inputs, self._names, self._levels, strict=True):
            kind = "open" if source.open else f"levels([{', '.join(levels)}])"
            if source.kind == "date":
                kind = f"date([{', '.join(_constant(moment_text(it)) for it in source.marked)}])"
            if source.kind == "number":
                kind = f"number([{', '.join(map(self._real, source.marked))}])"
            facts.append(f"column({name}, {kind}).")
        return "\n".join(facts) + "\n"

    def step(self, step: Step) -> list[str]:
        form, variable = step.expression, step.name.capitalize()
        if step.name == "segment" and isinstance(form, Case) and not step.reads:
            self.clauses.append(self._segments(form))
            if form.otherwise is None:
                return ["meets(Case, Segment)"]
            return [f"( meets(Case, N) -> Segment = N ; Segment = {form.otherwise} )"]
        return self._set(variable, form)

    def _segments(self, form: Case) -> str:
        """A clause for each leaf or rule."""
        which = "No case meets two" if form.disjoint else "The first that a case meets decides"
        clauses = [f"% A clause for each segment. {which}.\n"]
        for test, number in form.whens:
            tests = test.tests if isinstance(test, Every) and test.tests else (test,)
            body = AND.join(map(self._test, tests))
            clauses.append(
                f"meets({'Case' if 'Case' in body else '_'}, {number}) :-\n    {body}.\n"
            )
        return "".join(clauses)

    def _set(self, variable: str, form: Expression) -> list[str]:
        if isinstance(form, Case | Pick):
            return [self._choice(variable, form)]
        goals, term = self._value(form)
        return [*goals, f"{variable} {'is' if isinstance(form, Call) else '='} {_operand(term)}"]

    def _choice(self, variable: str, form: Case | Pick) -> str:
        if isinstance(form, Case):
            whens = [(self._test(test), result) for test, result in form.whens]
        elif isinstance(form.key, Value):
            whens = [(self._test(Among(form.key, (at,))), it) for at, it in form.table.items()]
        elif all(isinstance(entry, int | float | Said) for entry in form.table.values()):
            name, own = f"{variable.lower()}_of", self._variable()
            facts = (f"{name}({at}, {self._value(it)[1]}).\n" for at, it in form.table.items())
            self.clauses.append("".join(facts))
            otherwise = ", ".join(self._set(variable, form.otherwise))
            key = self._value(form.key)[1]
            return f"( {name}({key}, {own}) -> {variable} = {own} ; {otherwise} )"
        else:
            whens = [(f"{self._value(form.key)[1]} =:= {at}", it) for at, it in form.table.items()]
        ways = [f"{test} -> {', '.join(self._set(variable, result))}" for test, result in whens]
        if form.otherwise is not None:
            ways.append(", ".join(self._set(variable, form.otherwise)))
        return f"( {' ; '.join(ways)} )"

    def _variable(self) -> str:
        return f"V{next(self._fresh)}"

    def _value(self, form: Expression) -> Computed:
        match form:
            case int():
                return [], str(form)
            case float():
                return [], self._real(form)
            case Said(at):
                return [], self.labels[at]
            case Ref(name):
                return [], name.capitalize()
            case Value(at):
                if self.plan.inputs[at].kind == "date":
                    raise RulewoodError(
                        f"a formula counts the seconds of {self.plan.inputs[at].name!r}, and "
                        "standard Prolog has no arithmetic on dates"
                    )
                return [f"cell(Case, {self._names[at]}, {(own := self._variable())})"], own
            case Call(function, arguments):
                parts = list(map(self._value, arguments))
                goals, terms = [goal for own, _ in parts for goal in own], [it for _, it in parts]
                if not function.isalpha():
                    return goals, f"({f' {function} '.join(terms)})"
                nested = "".join(f"{function}({term}, " for term in terms[:-1])
                return goals, nested + terms[-1] + ")" * (len(terms) - 1)
        return self._set(own := self._variable(), form), own

    def _subject(self, subject: Value | Weighted) -> str:
        if isinstance(subject, Value):
            return self._names[subject.at]
        terms = (
            f"{_operand(self._real(by))}*{_operand(self._names[it.at])}" for by, it in subject.terms
        )
        return f"sum([{', '.join(terms)}])"

    def _test(self, test: Test) -> str:
        match test:
            case Every(tests):
                return ", ".join(map(self._test, tests)) or "true"
            case Either(tests):
                return f"( {' ; '.join(map(self._test, tests))} )" if tests else "fail"
            case Missing(subject):
                return f"missing(Case, {self._subject(subject)})"
            case Known(subject) | Finite(subject):
                return f"known(Case, {self._subject(subject)})"
            case Among(Value(at), codes, outside):
                levels = ", ".join(self._levels[at][code] for code in codes)
                return f"{'outside' if outside else 'among'}(Case, {self._names[at]}, [{levels}])"
            case Compare(Value() | Weighted() as subject, sign, float(bound)):
                if date := date_compared(self.plan, test):
                    # The date is the bound to the nearest microsecond.
                    if (shown := timedelta(seconds=bound).total_seconds()) != bound:
                        is_above = sign[0] == ">"
                        sign = (
                            (">" if is_above else "<=")
                            if shown < bound
                            else (">=" if is_above else "<")
                        )
                    return f"{DATE_TESTS[sign]}(Case, {self._subject(subject)}, '{date}')"
                return f"{NUMBER_TESTS[sign]}(Case, {self._subject(subject)}, {self._real(bound)})"
        assert isinstance(test, Compare)
        (before, left), (after, right) = self._value(test.left), self._value(test.right)
        return ", ".join([*before, *after, f"{left} {test.sign.replace('<=', '=<')} {right}"])
