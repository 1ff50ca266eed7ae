"""A model's prediction as one neutral program, a `Plan`, which each format only prints."""

from itertools import islice

from rulewood.errors import RulewoodError
from rulewood.exporters.plan.draft import Draft
from rulewood.exporters.plan.forms import Plan, Step, Test
from rulewood.exporters.plan.inputs import input_of
from rulewood.exporters.plan.scores import bayes_steps, linear_steps
from rulewood.exporters.plan.segments import first_rule, rule_steps, tree_steps
from rulewood.models.base import Model
from rulewood.models.bayes import NaiveBayes
from rulewood.models.linear import LinearModel
from rulewood.models.rules import RuleSet
from rulewood.models.tree import Tree
from rulewood.models.wording import name_text
from rulewood.tables.schema import COUNTS

# Python allows 100 levels of indentation, and readers of XML and JSON recurse.
NESTING = 80
FLAT = 1


def plan_of(model: Model, nesting: int = NESTING) -> Plan:
    """A tree that is deeper than `nesting` has cases that each take several of its steps."""
    if any(column.name == COUNTS for column in model.schema.texts):
        raise RulewoodError(
            "a model of a matrix of counts cannot be exported, since an export reads a row's "
            "cells; learn it from the texts themselves"
        )
    if model.schema.pool:
        raise RulewoodError("the model pools the predictions for all of a bag's rows")
    draft = Draft(model)
    match model:
        case Tree():
            tree_steps(draft, model, nesting)
        case RuleSet():
            rule_steps(draft, model)
        case NaiveBayes():
            bayes_steps(draft, model)
        case LinearModel():
            linear_steps(draft, model)
        case _:
            raise RulewoodError(
                f"a model of the method {model.method!r} cannot be exported: it has no formula, "
                "and predicts by searching its training rows"
            )
    return _finished(draft, model)


def segment_plan(model: Model, number: int) -> tuple[Plan, Test | Step]:
    """What a row must pass to be in one segment; or a step that is then the segment's number."""
    if not isinstance(model, Tree | RuleSet):
        raise RulewoodError(f"only trees and rules have segments, and {model.method!r} is neither")
    if not 1 <= number <= model.size:
        raise RulewoodError(f"there is no segment {number}: they run from 1 to {model.size}")
    draft = Draft(model)
    plan = _finished(draft, model)
    if isinstance(model, Tree):
        return plan, draft.tests(next(islice(model.paths(), number - 1, None))[1])
    if model.combining != "first":
        raise RulewoodError(
            "in these rules, all take part in deciding which rule a row has, so that no WHERE "
            "stands alone; filter the whole export on its column segment"
        )
    if number == 1:
        return plan, draft.tests(model.rules[0].conditions)
    earlier = range(min(number, model.size - 1))
    return plan, Step("segment", "whole", first_rule(draft, model, earlier), ())


def _finished(draft: Draft, model: Model) -> Plan:
    schema = model.schema
    title = f"Predicts {name_text(schema.target.name)}, as learned by {name_text(model.method)}."
    inputs = tuple(input_of(column, schema.na_values) for column in draft.columns)
    return Plan(title, schema.target.name, schema.classes, inputs, tuple(draft.steps))
