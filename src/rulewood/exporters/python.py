"""A model as a Python module that needs only the standard library."""

import math
from importlib.resources import files

from rulewood.exporters.infix import Infix
from rulewood.exporters.naming import variables
from rulewood.exporters.plan import plan_of
from rulewood.exporters.plan.forms import (
    Among,
    Call,
    Case,
    Compare,
    Expression,
    Finite,
    Form,
    Input,
    Known,
    Missing,
    Pick,
    Plan,
    Ref,
    Said,
    Value,
    Weighted,
    Wordage,
)
from rulewood.models.base import Model
from rulewood.models.wording import moment_text
from rulewood.tables.bags import character_classes

INDENT = "    "
# A longer choice becomes a function, since Python's compiler recurses along a chain of them.
INLINE_CASES = 3


def python_text(model: Model) -> str:
    plan = plan_of(model)
    printer = _Printer(plan)
    body = [
        f"{name} = {printer.reading(source)}"
        for name, source in zip(printer.inputs, plan.inputs, strict=True)
    ]
    for step in plan.steps:
        printer.name = step.name
        text = printer.text(step.expression)
        body += [*printer.functions, f"{step.name} = {text}"]
        printer.functions.clear()
    results = ['"prediction": prediction']
    if plan.classes:
        results.append(f'"probabilities": dict(zip(CLASSES, [{", ".join(plan.chances)}]))')
    results += ['"segment": segment'] * plan.has_segment
    body += ["return {", *(f"{INDENT}{it}," for it in results), "}"]
    parts = _runtime()
    readers = {source.kind for source in plan.inputs}
    wanted = [*sorted(readers), *["folding"] * bool(readers & {"level", "text"})]
    labels = {*plan.classes, *(level for source in plan.inputs for level in source.levels)}
    head = parts["head"] + "\nfrom math import inf" * bool(labels & {math.inf, -math.inf})
    sections = [
        # In the first two lines, a comment with a name such as `coding: x` would set the encoding.
        f"{head}\n\n# Exported by Rulewood. {plan.title}\n"
        f"COLUMNS = {tuple(it.name for it in plan.inputs)!r}\nCLASSES = {plan.classes!r}",
        parts["predict"],
        *[parts["predict_proba"]] * bool(plan.classes),
        f"{parts['answer']}\n" + "\n".join(INDENT + line if line else "" for line in body),
        "\n".join(printer.tables),
        *(parts[name] for name in wanted),
    ]
    return "\n\n\n".join(filter(None, sections)) + "\n"


def _runtime() -> dict[str, str]:
    """The fixed parts of a module, by the name that heads each."""
    text = files(__package__).joinpath("python_runtime.txt").read_text("utf-8")
    sections = (section.partition("\n") for section in text.split("# == ")[1:])
    return {name: code.strip() for name, _, code in sections}


class _Printer(Infix):
    """A missing number is NaN, for which every comparison is false. A missing level is None."""

    AND, OR, TRUE, FALSE = " and ", " or ", "True", "False"

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.plan, self.inputs = plan, variables(plan, "x_")
        self.name = ""  # of the step at hand
        self.tables: list[str] = []
        self.functions: list[str] = []  # lines that define what the step calls
        self._count = 0
        if any(source.kind == "text" for source in plan.inputs):
            classes = character_classes()._asdict().items()
            self.tables += [f"_{name.upper()} = {text!a}" for name, text in classes]

    def reading(self, source: Input) -> str:
        cell = f"row[{source.name!r}]"
        gaps = [*map(self.number, source.marked), *map(repr, source.markers)]
        marked = f", marked={{{', '.join(gaps)}}}" * bool(gaps)
        match source.kind:
            case "number":
                spelled = f", {source.replaced!r}" * bool(source.replaced)
                signs = f", signs={source.signs!r}" * bool(source.signs)
                return f"_number({cell}{spelled}{signs}{marked})"
            case "date":
                return f"_seconds({cell}{marked})"
            case "text":
                return f"_words({cell}, {self._table('markers', source.markers)})"
        exact = {text: source.levels[code] for text, code in source.exact.items()}
        meanings = [*source.words.items(), *source.numbers.items()]
        tables = [exact, {meaning: source.levels[code] for meaning, code in meanings}]
        rest = [source.levels[-1], source.markers] if source.open else []
        return f"_level({cell}, *{self._table('levels', (*tables, *rest))})"

    def number(self, number: float) -> str:
        return repr(number).replace("inf", "math.inf")

    def other(self, form: Form) -> str:
        match form:
            case Compare(Value(at), sign, float(seconds)) if self.plan.inputs[at].kind == "date":
                date = moment_text(seconds)
                is_round = seconds.is_integer() and len(date) == len("2024-03-05")
                bound = self._table("date", seconds, f"  # {date}", date if is_round else "")
                return f"{self.inputs[at]} {sign} {bound}"
            case Compare(left, sign, right):
                return f"{self.text(left)} {sign} {self.text(right)}"
            case Value(at):
                return self.inputs[at]
            case Among(value, codes, outside):
                levels = [repr(self.plan.inputs[value.at].levels[code]) for code in codes]
                if not outside and len(codes) == 1:
                    verb = "is" if levels[0] in ("True", "False") else "=="
                    return f"{self.text(value)} {verb} {levels[0]}"
                listed = ", ".join([*levels, *["None"] * outside])
                return f"{self.text(value)} {'not in' if outside else 'in'} {{{listed}}}"
            case Missing(subject) | Known(subject):
                denied = "not " * isinstance(form, Known)
                if isinstance(subject, Value) and self.plan.inputs[subject.at].levels:
                    return f"{self.text(subject)} is {denied}None"
                return f"{denied}math.isnan({self.text(subject)})"
            case Finite(value):
                return f"math.isfinite({self.text(value)})"
            case Weighted():
                return self.weighted(form)
            case Ref(name):
                return name
            case Said(at):
                return repr(self.plan.classes[at])
            case Call(function, arguments):
                module = "math." * (function in ("exp", "log"))
                return f"{module}{function}({', '.join(map(self.text, arguments))})"
            case Wordage(text, start, weights, once):
                table = self._table(self.name, weights)
                return f"_weigh({self.text(text)}, {start!r}, {table}, once={once})"
            case Pick():
                return self._pick(form)
        assert isinstance(form, Case)
        is_flat = not any(isinstance(result, Case) for _, result in form.whens)
        if is_flat and len(form.whens) <= INLINE_CASES and not form.disjoint:
            whens = [f"{self.text(result)} if {self.text(test)}" for test, result in form.whens]
            assert form.otherwise is not None
            return f"({' else '.join(whens)} else {self.text(form.otherwise)})"
        return self._function(self._returns(form, INDENT))

    def _returns(self, form: Expression, indent: str) -> list[str]:
        if not isinstance(form, Case):
            return [f"{indent}return {self.text(form)}"]
        whens, otherwise, lines = form.whens, form.otherwise, []
        for test, result in whens[: -1 if otherwise is None else None]:
            lines += [f"{indent}if {self.text(test)}:", *self._returns(result, indent + INDENT)]
        return lines + self._returns(whens[-1][1] if otherwise is None else otherwise, indent)

    def _pick(self, form: Pick) -> str:
        key, otherwise = self.text(form.key), self.text(form.otherwise)
        levels = self.plan.inputs[form.key.at].levels if isinstance(form.key, Value) else None
        pairs = [
            (repr(levels[at] if levels else at), self.text(it)) for at, it in form.table.items()
        ]
        if not all(isinstance(it, int | float | Said) for it in form.table.values()):
            cases = (f"if {key} == {own}:\n{INDENT}return {result}" for own, result in pairs)
            lines = "\n".join([*cases, f"return {otherwise}"]).split("\n")
            return self._function([INDENT + line for line in lines])
        name = self._numbered(self.name).upper()
        self.tables.append(f"{name} = {{{', '.join(map(': '.join, pairs))}}}")
        if isinstance(form.otherwise, int | float | Said):
            return f"{name}.get({key}, {otherwise})"
        return f"({name}[{key}] if {key} in {name} else {otherwise})"

    def _function(self, lines: list[str]) -> str:
        name = self._numbered(f"find_{self.name}")
        self.functions += ["", f"def {name}():", *lines, ""]
        return f"{name}()"

    def _table(self, about: str, value: object, remark: str = "", suffix: str = "") -> str:
        name = self._numbered(f"{about}_{suffix.replace('-', '_')}".rstrip("_")).upper()
        self.tables.append(f"{name} = {value!r}{remark}")
        return name

    def _numbered(self, name: str) -> str:
        self._count += 1
        return f"_{name}_{self._count}"
