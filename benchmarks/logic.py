"""Proving beside a proof-building meta-interpreter in SWI-Prolog; and large proofs, tables, audits.

python benchmarks/logic.py [proving] [scale]
"""

import logging
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import show
from peers import fastest

import rulewood as rw

LOAN = (Path(__file__).parents[1] / "examples/loan.pl").read_text("utf-8")
INTERPRETER = r"""
prove(true, []) :- !.
prove((A, B), [P|Q]) :- !, prove(A, P), prove(B, Q).
prove((C -> T ; E), P) :- !, ( prove(C, Q) -> P = [Q|R], prove(T, R) ; prove(E, P) ).
prove((A ; B), P) :- !, ( prove(A, P) ; prove(B, P) ).
prove(\+ G, [\+ G]) :- !, \+ prove(G, _).
prove(G, [G]) :- predicate_property(G, built_in), !, G.
prove(G, G-P) :- clause(G, B), prove(B, P).
once_each(Seconds) :-
    get_time(Start), forall(query(G), ignore(prove(G, _))), get_time(End), Seconds is End - Start.
main :- findall(S, (between(1, 7, _), once_each(S)), All), min_list(All, Least), print(Least).
"""
REVERSING = """
glue([], L, L).
glue([X|Xs], L, [X|Ys]) :- glue(Xs, L, Ys).
turn([], []).
turn([X|Xs], R) :- turn(Xs, T), glue(T, [X], R).
"""
QUEENS = """
pick(X, [X|Xs], Xs).
pick(X, [Y|Xs], [Y|Ys]) :- pick(X, Xs, Ys).
queens([], Qs, Qs).
queens(Free, Placed, Qs) :- pick(Q, Free, Rest), safe(Q, 1, Placed), queens(Rest, [Q|Placed], Qs).
safe(_, _, []).
safe(Q, D, [P|Ps]) :- Q =\\= P + D, Q =\\= P - D, E is D + 1, safe(Q, E, Ps).
"""
CHAIN = "reach(X, X).\nreach(X, Z) :- link(X, Y), reach(Y, Z).\n"


def loans(count):
    """The policy, with its applications and businesses copied under new names."""
    policy, rest = LOAN.split("% ---- Applications")
    cases = re.sub("%.*", "", rest.split("% ---- Cases")[0])
    parties = set(re.findall(r"(?:applicant|guarantor|holds)\((\w+), (\w+)", cases))
    names = re.compile(rf"\b({'|'.join({name for pair in parties for name in pair})})\b")
    return policy + "".join(names.sub(rf"\1_{copy}", cases) for copy in range(-(-count // 18)))


def chain(length):
    return CHAIN + "".join(f"link({at}, {at + 1}).\n" for at in range(length))


def swi(program, queries):
    if not shutil.which("swipl"):
        return float("nan")
    with tempfile.TemporaryDirectory() as folder:
        asked = "".join(f"query({query}).\n" for query in queries)
        (path := Path(folder, "job.pl")).write_text(program + INTERPRETER + asked, "utf-8")
        command = ["swipl", "-q", "-g", "main", "-t", "halt", path]
        return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def proving():
    """Our time includes reading each query; SWI-Prolog's does not."""
    offers = [f"offer(a{case:02}_{copy}, _)" for copy in range(100) for case in range(1, 19)]
    jobs = {
        "1,800 loan applications": (loans(1800), offers),
        "Naive reverse of 400": (REVERSING, [f"turn({list(range(400))}, _)"]),
        "Twelve queens": (QUEENS, [f"queens({list(range(12))}, [], _)"] * 5),
        "A chain of 100,000": (chain(100_000), ["reach(0, 100000)"]),
    }
    lines = [["Proving", "SWI-Prolog", "Rulewood", "Times as long"]]
    for title, (program, queries) in jobs.items():
        theory, theirs = rw.Theory(program), swi(program, queries)
        own = fastest(lambda it=theory, goals=queries: sum(bool(it.prove(goal)) for goal in goals))[
            0
        ]
        lines.append([title, f"{theirs:.3f}", f"{own:.3f}", f"{own / theirs:.1f}"])
    show(*lines)


def scale():
    lines = [["Job", "Seconds"]]

    def timed(title, work):
        start = time.perf_counter()
        result = work()
        lines.append([title, f"{time.perf_counter() - start:.2f}"])
        return result

    theory, goal = rw.Theory(chain(100_000)), "reach(0, 100000)"
    proof = timed("A proof 100,000 deep: find", lambda: theory.prove(goal))
    timed("generalise and print", lambda: str(theory.generalize([goal], method="ebg")))
    with tempfile.TemporaryDirectory() as folder:
        timed("save", lambda: proof.save(Path(folder, "proof.json")))
        timed("load", lambda: rw.Proof.load(Path(folder, "proof.json")))
    theory = rw.Theory(loans(10_000))
    timed("Audit 10,008 applications", lambda: theory.audit("offer(A, _)", cases="applicant(A, _)"))
    for count in (1_000, 1_000_000):
        theory, keys = rw.Theory(""), np.arange(count)
        frame = pl.DataFrame({"group": keys % 7, "key": keys * 3, "value": keys % 1000})
        timed(f"{count:,} facts: add", lambda it=theory, frame=frame: it.add_table(frame, "row"))
        timed("index", lambda it=theory: it.holds("row(_, 3, _)"))
        lookups = f"between(1, 100000, N), K is N * 7919 mod {count} * 3, \\+ row(_, K, _)"
        timed("100,000 lookups", lambda it=theory, goal=lookups: it.holds(goal))
    show(*lines)


if __name__ == "__main__":
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (proving, scale)}
    for name in sys.argv[1:] or parts:
        parts[name]()
