"""The prover against SWI-Prolog, and at its limits."""

import re
from itertools import islice

import pytest
from logic.programs import RULES, canonical, random_facts, random_rules
from logic.swi import swi

from rulewood import RulewoodError
from rulewood.logic.prover import Search, Unknown
from rulewood.logic.syntax import read_goal, term_text
from rulewood.logic.theory import Theory

MOST = 60  # answers
ORACLE = f"""
:- set_prolog_flag(occurs_check, true), set_prolog_flag(optimise_unify, false).
:- style_check(-singleton), style_check(-no_effect), style_check(-var_branches).
:- style_check(-discontiguous).
main :- forall(query(G), (forall(limit({MOST}, G), (write_canonical(G), nl)), writeln(end))).
"""


def answers(theory, query):
    term = read_goal(query, theory.operators).term
    search = Search(theory.database, theory.limits)
    return [canonical(term_text(term)) for _ in islice(search.answers(term), MOST)]


def agree(program, queries):
    asked = "".join(f"query(({query})).\n" for query in queries)
    theirs = map(canonical, swi(f"{ORACLE}\n{program}\n{asked}"))
    theory, count = Theory(program), 0
    for query in queries:
        count += len(own := answers(theory, query))
        assert own == list(iter(theirs.__next__, "end")), query
    return count


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_generated_programs(first):
    program, queries = "", []
    for seed in range(first, first + 50):
        text = random_rules(seed) + random_facts(seed)
        program += re.sub(r"\b(p\d|[tuv])\(", rf"\1_{seed}(", text)
        queries += [f"{name}_{seed}({it})" for name in RULES for it in ("X, Y", "a, Y", "X, X")]
    assert agree(program, queries) > 500


@pytest.mark.parametrize("name", ["cup", "loan", "safe_to_stack", "simplify"])
def test_the_shared_theories(name, data):
    program = (data.parent / f"theories/{name}.pl").read_text("utf-8")
    queries = ["positive(_, G), G", "negative(_, G), \\+ G"]
    queries += ["applicant(A, _), (offer(A, _) ; refusal(A, _))"] * (name == "loan")
    assert agree(program, queries) >= 8


LIBRARY = """
append(X, Y, [1, 2, 3]) | append([[1], [], [2, 3]], X) | member(X, [a, f(Y), Y]) | member(a, L)
memberchk(f(X), [g, f(1), f(2)]) | reverse([1, 2, 3], X) | last([1, 2, 3], X) | length([a, b], N)
length(L, 2) | length([a|T], N) | nth0(N, [a, b], X) | nth1(2, [a, b, c], X) | nth1(5, [a], X)
select(X, [1, 2, 3], L) | selectchk(b, [a, b, b], L) | permutation([1, 2, 3], L) | numlist(1, 4, L)
delete([a, f(X), b, a], a, L) | subtract([1, 2, 3], [2], L) | intersection([1, 2, 3], [3, 1], L)
union([1, 2], [2, 3], L) | subset([1], [2, 1]) | list_to_set([a, X, a, X, Y, 1, 1.0], L)
flatten([a, [b, [X, []], c]], L) | sum_list([1, 2.5], S) | max_list([1, 3, 2], M) | min_list([], M)
max_member(M, [a, 3, f(x)]) | min_member(M, [a, 3, 2.0]) | pairs_keys_values(P, [a, b], [1, 2])
msort([b, 1, a, 1.0, f(x), "s", 0.5, g(a, b), [], a], L) | sort([c, a, b, a], L) | succ(X, 4)
keysort([b-1, a-2, b-0], L) | sort(0, @>=, [1, 3, 2, 3], L)
sort(1, @<, [f(2, a), f(1, b), f(2, c)], L)
maplist(succ, [1, 2], L) | maplist(member, [X, Y], [[a, b], [c]]) | foldl(add, [1, 2, 3], 0, S)
include(integer, [a, 1, 2.0], L) | exclude(atom, [a, 1, []], L) | partition(>(2), [1, 2, 3], A, B)
aggregate_all(count, age(_, _), N) | aggregate_all(sum(A), age(_, A), S) | between(1, 3, X)
aggregate_all(max(A), age(_, A), S) | aggregate_all(set(A), age(_, A), S) | between(1, inf, 7)
bagof(P, age(P, A), L) | setof(A, P^age(P, A), L) | setof(P-A, age(P, A), L)
bagof(P, age(P, 1), L)
functor(f(a, b), N, A) | functor(T, g, 2) | functor(3, N, A) | arg(N, f(a, b), X) | f(a, X) =.. L
T =.. [g, 1] | T =.. [7] | copy_term(f(X, Y, X), T) | compare(O, 1, 1.0) | atom_length('né', N)
atom_concat(a, 1, X) | atom_concat(X, Y, ab) | atom_chars(ab, L) | atomic_list_concat([a, 2], -, X)
ignore(fail) | not(age(x, _)) | X = f(X) | f(X, Y) = f(Y, g(X)) | G = (member(X, [1, 2]), !), G
call(age, P, 30) | C = !, member(X, [1, 2]), call(C) | is_list([a|_]) | ground(f(a)) | 1 = 1.0
reverse(X, [1, 2]) | atom_concat(1, 2, 12) | atomic_list_concat(L, -, 'a-b') | succ(X, 0)
aggregate_all(max(A, P), age(P, A), M) | aggregate_all(min(A, P), age(P, A), M)
numlist(1, 200, L), (T = [Z|L], Z = a ; T = [Z|L], Z = T), length(T, _)
length(L, 200), (maplist(=(a), L), _ = f(L) ; last(L, Z), Z = f(L))
findall(X-Y, member(X, [1, Y]), L) | forall(age(_, A), A > 20) | a @< f(a) | atom([]) | 1 =:= 1.0
"""


def test_the_library():
    program = "age(a, 30). age(b, 25). age(c, 30). add(X, Y, Z) :- Z is X + Y."
    assert agree(program, re.split(r" \| |\n", LIBRARY.strip())) > 150


def test_a_theory_may_replace_a_library_predicate_for_itself_alone():
    theory = Theory("member(me, club).")
    assert answers(theory, "member(X, Y)") == ["member(me, club)"]
    assert answers(theory, "memberchk(X, [a])") == ["memberchk(a, [a])"]


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ("parnet(a, _)", "parnet/2 is not defined: did you mean parent/2"),
        ("parent(a)", "did you mean parent/2"),
        ("assertz(a)", "side effects"),
        ("G = shell(ls), G", "side effects"),
        ("call(_)", "needs a goal"),
        ("length(_, 1000000000000)", "at most"),
    ],
)
def test_errors_name_their_cause(goal, message):
    with pytest.raises(RulewoodError, match=message):
        answers(Theory("parent(a, b)."), goal)


@pytest.mark.parametrize("limit", ["max_steps", "max_depth"])
def test_a_limit_is_never_taken_for_no(limit):
    theory = Theory("loop :- loop, fail.", **{limit: 1000})
    for goal in ("\\+ loop", "findall(x, loop, [])", "(loop -> fail ; true)"):
        with pytest.raises(Unknown, match=limit):
            answers(theory, goal)


def test_an_atom_is_never_run_as_python():
    text = "'\"); raise SystemExit #'"
    theory = Theory(f"{text}({text}(X), X) :- X = {text}.")
    assert len(answers(theory, f"{text}(A, B)")) == 1


def test_a_lookup_tries_only_the_facts_that_match():
    facts = "".join(f"cell({at // 50}, {at % 50}, v{at}). " for at in range(2500))
    facts += "".join(f"cell(id({at}), 0, 0). " for at in range(50))
    theory = Theory(f"{facts} cell(_, _, none) :- fail.")
    for query in ("cell(7, 8, _)", "cell(_, _, v99)", "cell(id(9), _, _)"):
        search = Search(theory.database, theory.limits)
        assert len(list(search.answers(read_goal(query, theory.operators).term))) == 1
        assert search.steps <= 3


def test_shared_parts_do_not_take_exponential_time():
    theory = Theory("big(0, _). big(N, f(T, T)) :- N > 0, M is N - 1, big(M, T).")
    query = read_goal("big(200, A), big(200, B), A = B, A == B, copy_term(A, _)", theory.operators)
    assert Search(theory.database, theory.limits).holds(query.term)
