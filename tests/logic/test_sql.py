import sqlite3

import pytest

from rulewood.errors import RulewoodError
from rulewood.logic.theory import Theory

ROWS = [
    (at, a, b, [None, "it's; --\n", "x", "y"][at % 4], [None, 2.0, 2.5][at % 3])
    for at, (a, b) in enumerate((a, b) for a in (-7, -6, 0, 7, 8) for b in (-2, 2, 3))
]
COLUMNS = "id", "a", 'b "x"', "order", "c"
RULES = """
big(I) :- t(I, A, _, _, _), A > 7.  big(I) :- t(I, _, B, x, _), B < 0.
k(x, 1). k(y, 2). k(missing, 3). k(f(z), 4). k(y, 2.5).
up(I) :- J is I + 1, t(J, _, _, _, _), up(J).  up(14).
"""


def learned(body):
    theory = Theory(f"p(I, R) :- t(I, A, B, W, C), {body}.{RULES}")
    theory.add_table(dict(zip(COLUMNS, map(list, zip(*ROWS, strict=True)), strict=True)), "t")
    return theory, theory.generalize("p(I, R)", operational=["k/2", "big/1", "up/1"], strict=True)


BODIES = [
    *(f"R is A {it} B" for it in ("//", "/", "mod", "rem", "div", "-", "* -1 -")),
    "R is max(A, B) + abs(-A)",
    "R = 0, \\+ big(I)",
    "R = 0, big(I)",
    "k(W, R)",
    "R = 0, \\+ k(W, _)",
    "R = 0, W = 'it''s; --\\n'",
    "R = 0, W \\= x",
    "R = 0, W == missing",
    "R = 0, C \\== missing, C > 2",
    "R = 0, C \\= 2.0",
    "t(R, _, _, W, C)",
    "t(R, _, C, _, _)",
    "R = 0, \\+ ( A > 0 -> B > 2 ; W = x ; W = y )",
    "member(R, [1, 2]), R < B",
]


@pytest.mark.parametrize("body", BODIES)
def test_sqlite_gives_the_provers_answers(body):
    theory, clause = learned(body)
    connection = sqlite3.connect(":memory:")
    connection.execute('CREATE TABLE t (id INT, a REAL, "b ""x""" INT, "order" TEXT, c REAL)')
    connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", ROWS)
    found = connection.execute(theory.sql(clause)).fetchall()
    connection.close()
    assert sorted(found) == sorted(
        {(int(it["I"]), float(it["R"])) for it in theory.answers("p(I, R)")}
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("R = 0, up(I)", "up/1 is recursive"),
        ("once(t(R, A, _, _, _))", "first answer"),
        ("findall(X, k(X, _), L), length(L, R)", "findall/3"),
        ("R is A / B, R = 3", "2.0 from 2"),
        ("R is sin(A)", "sin/1"),
    ],
)
def test_what_sql_cannot_say_is_refused(body, reason):
    theory, clause = learned(body)
    with pytest.raises(RulewoodError, match=reason):
        theory.sql(clause)
