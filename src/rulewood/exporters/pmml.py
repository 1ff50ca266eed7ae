"""A model as PMML 4.4.

A tree or list whose leaves are constants is a TreeModel. Any other plan's steps are derived
fields, since PMML's own models blend, vote and break ties differently from ours.
"""

import re
import sys
from collections.abc import Iterator
from datetime import datetime
from itertools import count
from xml.sax.saxutils import escape, quoteattr

from rulewood.errors import RulewoodError
from rulewood.exporters.naming import result_names
from rulewood.exporters.plan import plan_of
from rulewood.exporters.plan.forms import (
    ALWAYS,
    Among,
    Call,
    Case,
    Compare,
    Either,
    Every,
    Expression,
    Finite,
    Input,
    Known,
    Missing,
    Pick,
    Plan,
    Ref,
    Said,
    Test,
    Value,
    Weighted,
)
from rulewood.models.base import Model
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import plain_text
from rulewood.tables.dates import DAY, moment_text
from rulewood.tables.schema import Label
from rulewood.tables.words import shown

NAMESPACE = "http://www.dmg.org/PMML-4_4"
OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
FUNCTIONS = {"+": "sum", "*": "product", "log": "ln"}
LARGEST_INTEGER = 2**31 - 1  # that evaluators read
CHAINED = 8  # A longer choice is halved, since each of its cases would nest in the one before.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def pmml_text(model: Model) -> str:
    plan = plan_of(model)
    for source in plan.inputs:
        if source.kind == "text":
            raise RulewoodError(
                f"PMML cannot split {source.name!r} into words as the model does; "
                "export it to Python, or learn without that column"
            )
    printer = _Printer(plan)
    fields = [*map(_data_field, plan.inputs), _target_field(plan)]
    if isinstance(model, Tree | RuleSet) and _is_lookup(plan):
        counts = model.stats[model.leaves] if isinstance(model, Tree) else model.stats
        body = printer.tree_model(counts.tolist())
    else:
        body = printer.computed_model()
    header = _tag("Header", _tag("Application", name="Rulewood"), description=plan.title)
    dictionary = _block("DataDictionary", fields, numberOfFields=len(fields))
    document = _block("PMML", [header, dictionary, body], xmlns=NAMESPACE, version="4.4")
    if found := _NOT_XML.search(document):
        raise RulewoodError(f"XML cannot hold the character {shown(found[0])} of a name or level")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'


def _tag(name: str, /, *children: str, **attributes: object) -> str:
    listed = "".join(f" {key}={quoteattr(str(value))}" for key, value in attributes.items())
    return f"<{name}{listed}>{''.join(children)}</{name}>" if children else f"<{name}{listed}/>"


def _block(name: str, children: list[str], /, **attributes: object) -> str:
    return _tag(name, "\n", "\n".join(children), "\n", **attributes) if children else ""


def _apply(function: str, *arguments: str) -> str:
    return f'<Apply function="{function}">{"".join(arguments)}</Apply>'


def _constant(value: str, kind: str) -> str:
    return f'<Constant dataType="{kind}">{_escaped(value)}</Constant>'


def _escaped(text: str) -> str:
    return escape(text, {"\r": "&#13;"})


def _type(labels: tuple[Label, ...]) -> str:
    kinds = set(map(type, labels))
    numbers = [it for it in labels if isinstance(it, int | float) and not isinstance(it, bool)]
    if numbers and len(numbers) == len(labels):
        if kinds == {int} and max(map(abs, numbers)) <= LARGEST_INTEGER:
            return "integer"
        return "double" if all(float(it) == it for it in numbers) else "string"
    return "boolean" if kinds == {bool} else "string"


def _level_type(source: Input) -> str:
    kind = _type(source.levels[: -1 if source.open else None])
    return "double" if source.open and kind == "integer" else kind


def _moment(seconds: float) -> str:
    return datetime.fromisoformat(moment_text(seconds)).isoformat()


def _data_field(source: Input) -> str:
    if source.kind != "level":
        kind = "dateTime" if source.kind == "date" else "double"
        marked = (it if kind == "double" else _moment(it) for it in source.marked)
        gaps = (_tag("Value", value=it, property="missing") for it in marked)
        return _tag("DataField", *gaps, name=source.name, optype="continuous", dataType=kind)
    values = [_tag("Value", value=plain_text(level)) for level in source.levels]
    if source.open:
        values = [_tag("Value", value=it, property="missing") for it in (*source.markers, "NA")]
        values *= _level_type(source) == "string"
    kind = _level_type(source)
    return _tag("DataField", *values, name=source.name, optype="categorical", dataType=kind)


def _target_field(plan: Plan) -> str:
    if not plan.classes:
        return _tag("DataField", name=plan.target, optype="continuous", dataType="double")
    return _data_field(Input(plan.target, "level", plan.classes))


def _is_lookup(plan: Plan) -> bool:
    """Whether all results are constants that the segment picks."""
    parts = (
        [*it.table.values(), it.otherwise] if isinstance(it, Pick) else [it]
        for it in (step.expression for step in plan.steps[1:])
    )
    is_constant = all(isinstance(it, float | Said) for own in parts for it in own)
    return is_constant and plan.steps[0].name == "segment"


class _Printer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.columns = [plan.target, *(source.name for source in plan.inputs)]
        self.results = result_names(plan, self.columns)
        taken = [*self.columns, *self.results.values()]
        self.prefix = "rw_"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "_"
        self.derived: list[str] = []
        self._tests = count(1)
        self._sums: dict[Weighted, str] = {}
        self._printed: dict[int, tuple[Expression, str]] = {}
        self._labels = list(map(plain_text, plan.classes))
        self._quoted = list(map(quoteattr, self._labels))
        self._types = list(map(_level_type, plan.inputs))
        self._fields = [self._input_field(at, source) for at, source in enumerate(plan.inputs)]

    def tree_model(self, counts: list[list[float]]) -> str:
        outputs = [_tag("OutputField", **self._output("prediction"), feature="predictedValue")]
        for step, label in zip(self.plan.chances, self.plan.classes, strict=True):
            own = self._output(step) | {"feature": "probability", "value": plain_text(label)}
            outputs.append(_tag("OutputField", **own))
        outputs.append(_tag("OutputField", **self._output("segment"), feature="entityId"))
        nodes = "\n".join(self._nodes(ALWAYS, self.plan.steps[0].expression, counts))
        return self._model("TreeModel", outputs, nodes)

    def computed_model(self) -> str:
        for step in self.plan.steps:
            self._derive(step.name, self._value(step.expression), step.kind != "real")
        outputs = [_tag("OutputField", **self._output("prediction"), feature="predictedValue")]
        for name in [it for it in self.results if it != "prediction"]:
            own = self._output(name) | {"feature": "transformedValue"}
            outputs.append(_tag("OutputField", self._value(Ref(name)), **own))
        field = f"{self.prefix}prediction"
        if not self.plan.classes:
            term = _tag("NumericPredictor", name=field, coefficient=1)
            return self._model(
                "RegressionModel", outputs, _tag("RegressionTable", term, intercept=0)
            )
        leaves = [
            _tag("Node", _simple(field, "equal", at), score=plain_text(label))
            for at, label in enumerate(self.plan.classes)
        ]
        return self._model("TreeModel", outputs, _block("Node", ["<True/>", *leaves]))

    def _output(self, step: str) -> dict[str, str]:
        is_class = step == "prediction" and self.plan.classes
        kind = (
            _type(self.plan.classes) if is_class else "integer" if step == "segment" else "double"
        )
        optype = "categorical" if is_class or step == "segment" else "continuous"
        return {"name": self.results[step], "optype": optype, "dataType": kind}

    def _model(self, kind: str, outputs: list[str], body: str) -> str:
        fields = [_tag("MiningField", name=self.plan.target, usageType="target")]
        fields += [
            _tag("MiningField", name=source.name, invalidValueTreatment="asMissing")
            for source in self.plan.inputs
        ]
        parts = [
            _block("MiningSchema", fields),
            _block("Output", outputs),
            _block("LocalTransformations", self.derived),
            body,
        ]
        task = "classification" if self.plan.classes else "regression"
        return _block(kind, list(filter(None, parts)), functionName=task)

    def _derive(self, name: str, expression: str, is_whole: bool = False) -> str:
        name, kind = self.prefix + name, "integer" if is_whole else "double"
        self.derived.append(
            _tag("DerivedField", expression, name=name, optype="continuous", dataType=kind)
        )
        return name

    def _input_field(self, at: int, source: Input) -> str:
        if source.kind != "date":
            return source.name
        # By days and seconds, since some evaluators count seconds in 32 bits.
        date = _tag("FieldRef", field=source.name)
        days = _apply("dateDaysSinceYear", date, _constant("1970", "integer"))
        clock = _apply("dateSecondsSinceMidnight", date)
        seconds = _apply("+", _apply("*", days, self._value(float(DAY))), clock)
        return self._derive(f"seconds{at}", _apply("if", _apply("isNotMissing", date), seconds))

    def _field(self, subject: Value | Weighted) -> str:
        if isinstance(subject, Value):
            return self._fields[subject.at]
        if subject not in self._sums:
            terms = [_apply("*", self._value(by), self._value(it)) for by, it in subject.terms]
            text = terms[0]
            for term in terms[1:]:
                text = _apply("+", text, term)
            self._sums[subject] = self._derive(f"sum{len(self._sums)}", text)
        return self._sums[subject]

    def _nodes(self, test: Test, form: Expression, counts: list[list[float]]) -> Iterator[str]:
        predicate = self._predicate(test)
        if isinstance(form, Case):
            yield f'<Node id="test{next(self._tests)}">{predicate}'
            for own, result in form.whens:
                yield from self._nodes(own, result, counts)
            if form.otherwise is not None:
                yield from self._nodes(ALWAYS, form.otherwise, counts)
            yield "</Node>"
            return
        assert isinstance(form, int)
        *chances, said = (
            it.table.get(form, it.otherwise) if isinstance(it, Pick) else it
            for it in (step.expression for step in self.plan.steps[1:])
        )
        labels, rows = self._labels, counts[form - 1]
        shares = (
            f'<ScoreDistribution value={label} recordCount="{own}" probability="{chance}"/>'
            for label, own, chance in zip(self._quoted, rows, chances, strict=False)
        )
        score = labels[said.at] if isinstance(said, Said) else said
        whole = sum(rows) if labels else rows[0]
        yield _tag("Node", predicate, *shares, id=form, score=score, recordCount=whole)

    def _predicate(self, test: Test) -> str:
        match test:
            case Every(()) | Either(()):
                return "<True/>" if isinstance(test, Every) else "<False/>"
            case Every(tests) | Either(tests):
                operator = "and" if isinstance(test, Every) else "or"
                parts = map(self._predicate, tests)
                return _tag("CompoundPredicate", *parts, booleanOperator=operator)
            case Missing(subject) | Known(subject):
                operator = "isMissing" if isinstance(test, Missing) else "isNotMissing"
                return _tag("SimplePredicate", field=self._field(subject), operator=operator)
            case Compare(Value() | Weighted() as subject, sign, bound):
                return _simple(self._field(subject), OPERATORS[sign], bound)
        assert isinstance(test, Among)
        source, field = self.plan.inputs[test.value.at], self._field(test.value)
        levels = [plain_text(source.levels[code]) for code in test.codes]
        if len(levels) == 1:
            return _simple(field, "notEqual" if test.outside else "equal", levels[0])
        if not all(re.fullmatch(r'[^"\\]+', it) and it.isprintable() for it in levels):
            singles = tuple(Among(test.value, (code,), test.outside) for code in test.codes)
            return self._predicate(Every(singles) if test.outside else Either(singles))
        kind = {"integer": "int", "double": "real"}.get(self._types[test.value.at], "string")
        listed = " ".join(f'"{escape(it)}"' if kind == "string" else it for it in levels)
        operator = "isNotIn" if test.outside else "isIn"
        array = _tag("Array", listed, n=len(levels), type=kind)
        return _tag("SimpleSetPredicate", array, field=field, booleanOperator=operator)

    def _value(self, form: Expression) -> str:
        match form:
            case int(at) | Said(at):
                return _constant(str(at), "integer")
            case float():
                return _constant(repr(form), "double")
            case Value() | Weighted():
                return _tag("FieldRef", field=self._field(form))
            case Ref(name):
                return f'<FieldRef field="{self.prefix}{name}"/>'
            case Call(function, arguments):
                return _apply(FUNCTIONS.get(function, function), *map(self._value, arguments))
            case Pick(Value() as value, table, float(otherwise)) if len(table) > CHAINED:
                return self._mapped(value, table, otherwise)
            case Pick(Value() as value, table, otherwise):
                whens = tuple((Among(value, (code,)), entry) for code, entry in table.items())
                return self._case(Case(whens, otherwise))
            case Pick(Ref() as key, table, otherwise):
                return self._search(self._value(key), sorted(table.items()), otherwise)
        assert isinstance(form, Case)
        if id(form) not in self._printed:
            self._printed[id(form)] = form, self._case(form)
        return self._printed[id(form)][1]

    def _mapped(self, value: Value, table: dict[int, Expression], otherwise: float) -> str:
        """The entries for an input's levels are always plain numbers."""
        levels = self.plan.inputs[value.at].levels
        rows = (
            f"<row><level>{_escaped(plain_text(levels[code]))}</level><to>{entry}</to></row>"
            for code, entry in table.items()
        )
        return _tag(
            "MapValues",
            _tag("FieldColumnPair", field=self._field(value), column="level"),
            _tag("InlineTable", *rows),
            outputColumn="to",
            dataType="double",
            defaultValue=otherwise,
            mapMissingTo=otherwise,
        )

    def _case(self, form: Case) -> str:
        whens, otherwise = form.whens, form.otherwise
        if len(whens) > CHAINED:
            early, late = whens[: len(whens) // 2], whens[len(whens) // 2 :]
            is_early = self._test(Either(tuple(test for test, _ in early)))
            halves = self._case(Case(early, None)), self._case(Case(late, otherwise))
            return _apply("if", is_early, *halves)
        text = self._value(whens[-1][1] if otherwise is None else otherwise)
        for test, result in reversed(whens[: -1 if otherwise is None else None]):
            text = _apply("if", self._test(test), self._value(result), text)
        return text

    def _search(
        self, key: str, entries: list[tuple[int, Expression]], otherwise: Expression
    ) -> str:
        """By halves, after one test that the key is there at all."""

        def among(part: list[tuple[int, Expression]]) -> str:
            if len(part) == 1:
                return self._value(part[0][1])
            early, late = part[: len(part) // 2], part[len(part) // 2 :]
            is_early = _apply("lessThan", key, self._value(late[0][0]))
            return _apply("if", is_early, among(early), among(late))

        is_listed = _apply("isIn", key, *(self._value(at) for at, _ in entries))
        return _apply("if", is_listed, among(entries), self._value(otherwise))

    def _test(self, test: Test) -> str:
        """Never missing, since `if` would then be so too."""
        match test:
            case Every(()) | Either(()):
                return _constant(str(isinstance(test, Every)).lower(), "boolean")
            case Every(tests) | Either(tests):
                return _apply("and" if isinstance(test, Every) else "or", *map(self._test, tests))
            case Missing(subject) | Known(subject):
                function = "isMissing" if isinstance(test, Missing) else "isNotMissing"
                return _apply(function, self._value(subject))
            case Finite(subject):
                size = _apply("abs", self._value(subject))
                text = _apply("lessOrEqual", size, self._value(sys.float_info.max))
            case Among(subject, codes, outside):
                source = self.plan.inputs[subject.at]
                levels = (
                    _constant(plain_text(source.levels[at]), self._types[subject.at])
                    for at in codes
                )
                text = _apply("isNotIn" if outside else "isIn", self._value(subject), *levels)
            case Compare(left, sign, right):
                text = _apply(OPERATORS[sign], self._value(left), self._value(right))
                if not isinstance(left, Value | Weighted):
                    return text
                subject = left
        return _apply("if", self._test(Known(subject)), text, _constant("false", "boolean"))


def _simple(field: str, operator: str, value: object) -> str:
    return _tag("SimplePredicate", field=field, operator=operator, value=value)
