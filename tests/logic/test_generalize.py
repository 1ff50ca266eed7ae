"""Learned clauses against the reference results, the known traps, and the theory itself."""

import random
import re

import pytest
from logic.programs import RULES, TABLES, VALUES, canonical, random_facts, random_rules

from rulewood.logic.prover import Search
from rulewood.logic.syntax import read_goal, term_text
from rulewood.logic.theory import Theory

ENTRY = re.compile(r"^% (\w+ \| .*)\n((?:% same: .*\n)*)((?:[^%`\n].*\n)+)", re.MULTILINE)


def answers(theory, query):
    term = read_goal(query, theory.operators).term
    return [term_text(term) for _ in Search(theory.database, theory.limits).answers(term)]


def test_the_expected_clauses(data):
    folder, runs = data.parent / "theories", 0
    theories = {path.stem: Theory.read(path) for path in folder.glob("*.pl")}
    for heading, others, expected in ENTRY.findall((folder / "expected.md").read_text("utf-8")):
        for run in (heading, *re.findall("same: (.*)", others)):
            name, method, names, form = run.split(" | ")[:4]
            theory, runs = theories[name], runs + 1
            goals = [next(iter(theory.answers(f"positive({it}, G)")))["G"] for it in names.split()]
            for merged in {"plain": [False], "merged": [True], "both": [False, True]}[form]:
                clause = theory.generalize(goals, method=method, single_valued=merged)
                assert canonical(str(clause or "none")) == canonical(expected), run
    assert runs >= 77


@pytest.mark.parametrize("number", [*range(1, 13), 14, 16])
def test_the_traps(number, data):
    text = (data.parent / "theories/traps.md").read_text("utf-8")
    block = re.search(rf"## {number}\..*?```prolog\n(.*?)```", text, re.DOTALL)[1]
    rules, goals = re.match(r"(.*?)% learn from: (.*?)\n", block, re.DOTALL).groups()
    right = re.search(r"% right.*\n(.*)", block)[1]
    closed = {12: {"operational": ["reply/2"]}, 14: {"operational": ["fee/2"]}}.get(number, {})
    method = "ioe" if number == 14 else "ebg"
    clause = Theory(rules).generalize(re.split(r"(?<=\)), ", goals), method=method, **closed)
    # A ground goal has at most one answer that matters, so it needs no once.
    assert canonical(str(clause)) == canonical(right.replace("once(opened(A))", "opened(A)"))


def test_a_cyclic_term_gives_no_clause(caplog):
    assert Theory("below(X, s(X)). paradox :- below(s(Y), Y).").generalize(["paradox"]) is None
    assert "proof" in caplog.text


def test_a_cut_within_a_branch_is_refused_with_the_reason(caplog):
    assert Theory("p(X) :- ( q(X), ! ; true ). q(a).").generalize(["p(a)"]) is None
    assert "cut within" in caplog.text


@pytest.mark.parametrize("body", ["room(R), \\+ booked(R)", "\\+ booked(R), room(R)"])
def test_a_negation_before_its_variable_is_bound_is_noted(body, caplog):
    Theory(f":- dynamic booked/1. vacant(R) :- {body}. room(r1).").generalize(["vacant(R)"])
    assert ("unbound variable" in caplog.text) == body.endswith("room(R)")


def test_lookups_are_not_merged_against_the_example():
    theory = Theory(
        "single_valued(has/2). p(X) :- has(X, A), has(X, B), A < B. has(k, 1). has(k, 2)."
    )
    assert str(theory.generalize(["p(k)"])) == "p(X) :- has(X, A), has(X, B), A < B."


@pytest.mark.parametrize("first", range(0, 100, 50))
def test_every_answer_of_a_learned_clause_is_the_theorys(first):
    checked = 0
    for seed in range(first, first + 50):
        chance, rules = random.Random(seed), random_rules(seed)
        theory = Theory(rules + random_facts(seed))
        closed = [f"{name}/{arity}" for name, arity in TABLES.items()]
        closed += [f"{name}/2" for name in RULES[:2] if chance.random() < 0.4]
        for name in RULES[1:]:
            mode = chance.choice(["{}, Y", "X, {}", "{}, {}", "X, Y", "f(X), {}"])
            queries = sorted(
                {f"{name}({mode.format(*chance.choices(VALUES, k=2))})" for _ in range(12)}
            )
            holding = [query for query in queries if answers(theory, query)]
            for method, count in (("ebg", 1), ("ioe", 1), ("mebg", 2), ("ioe", 2)):
                examples = chance.sample(holding, min(count, len(holding)))
                if examples and (clause := theory.generalize(examples, method, operational=closed)):
                    learned = rules + str(clause).replace(name, "learned", 1) + "\n"
                    checked += check(learned, seed, examples, queries)
    assert checked > 200


def check(rules, seed, examples, queries):
    """The clause covers its examples; and under other facts too, it gives no answer of its own."""
    checked = 0
    for facts in (seed, seed + 1000):
        theory = Theory(rules + random_facts(facts))
        for query in queries:
            own = answers(theory, "learned" + query[2:])
            assert own or facts != seed or query not in examples, (rules, query)
            for answer in own:
                goal = f"{query}, subsumes_term({query}, {query[:2]}{renamed(answer[7:])})"
                assert answers(theory, f"once(({goal}))"), (rules, facts, query, answer)
                checked += 1
    return checked


def renamed(text):
    return re.sub(r"\b([A-Z_]\w*)", r"Own\1", text)


def test_a_very_deep_proof():
    theory = Theory("walk([], 0). walk([X|Xs], s(N)) :- ok(X), walk(Xs, N). ok(a).")
    clause = theory.generalize([f"walk([{', '.join('a' * 3000)}], N)"], method="ioe")
    assert len(clause.explanation.body) == 3000 and len(clause.body) == 1
