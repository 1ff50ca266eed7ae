import json
import random
import re

import pytest
from logic.swi import swi

from rulewood.errors import RulewoodError
from rulewood.logic.syntax import Operators, clause_text, key_text, read_goal, read_terms, term_text
from rulewood.logic.terms import Real, String, Var, conjuncts, deref, make_list

PLAIN = r"a b f - + \ \+ = : :- ?- ; -> * ** ^ mod xor divmod is dynamic table $ ! [] {} , |"
ATOMS = [
    *PLAIN.split(),
    *["", " ", ".", "..", "/*", "+/*", "%", "A", "_", "1", "0'", "it's", '"', "\\n", "a\nb", "\r"],
    *["a.\n:- halt", "\0", "\x7f", "é", "É", "e\u0301", "名前", "हिंदी", "€", "≥", "😀", "\u2028"],
    *["likes", "not", "===>", "#", "~", "e", "x", "two words"],
]
NUMBERS = [0, 1, -1, 100, -(10**30), *map(Real, [0.5, -2.0, -0.0, 1e22, 1e-7, 5e-324])]
VARIABLES = [Var(name) for name in ("X", "X", "X2", "_", "_", "_Y", "Été", "lower", "A b", "")]
# Prints a term's structure as JSON, with none of the syntax that is under test.
SHAPES = """
shape(T, Vs, [v, N]) :- var(T), !, nth0(N, Vs, V), V == T, !.
shape(T, _, [n, T]) :- number(T), !.
shape(T, _, [s, C]) :- string(T), !, string_codes(T, C).
shape(T, _, [a, C]) :- atomic(T), !, (T == [] -> C = [91, 93] ; atom_codes(T, C)).
shape(T, Vs, S) :- compound_name_arguments(T, F, A), shapes([F|A], Vs, S).
shapes([], _, []).
shapes([T|Ts], Vs, [S|Ss]) :- shape(T, Vs, S), shapes(Ts, Vs, Ss).
show(T) :- term_variables(T, Vs), shape(T, Vs, S), write(S).
main :- forall(case(Table, Texts),
    (gensym(m, M), maplist(declare(M), Table), maplist(try(M), Texts))).
declare(M, [P, T, C]) :- atom_codes(A, C), atom_codes(Type, T), op(P, Type, M:A).
try(M, Codes) :-
    catch((open_string(Codes, In), read_term(In, T, [module(M)]), show(T)), _, write(null)), nl.
"""


def codes(text):
    return list(map(ord, text))


def shape(term, seen=None):
    seen, term = {} if seen is None else seen, deref(term)
    if type(term) is tuple:
        return [shape(it, seen) for it in term]
    if type(term) is Var:
        return ["v", seen.setdefault(term, len(seen))]
    if type(term) in (str, String):
        return ["a", codes(term)] if type(term) is str else ["s", codes(term.text)]
    return ["n", term.value.hex() if type(term) is Real else term]


def swi_shapes(cases):
    """What SWI-Prolog reads in each (operators, texts): None for a syntax error."""
    program = [SHAPES]
    for operators, texts in cases:
        table = [[p, codes(type), codes(name)] for _, p, type, name in operators.declared]
        program.append(f"case({table}, {[codes(it) for it in texts]}).")
    lines = [re.sub(r"\[([vnsa]),", r'["\1",', it) for it in swi("\n".join(program))]
    return [json.loads(it, parse_float=lambda text: float(text).hex()) for it in lines]


def some_operators(rng):
    operators = Operators()
    for _ in range(rng.choice([0, 3, 8])):
        name = rng.choice(
            ["likes", "not", "===>", "#", "~", "e", "x", "two words", "é", "-", "*", "≥"]
        )
        type = rng.choice(["xfx", "xfy", "yfx", "fy", "fx", "xf", "yf"])
        if name not in (operators.postfix if len(type) == 3 else operators.infix) or type[0] == "f":
            operators.add(rng.choice([0, 200, 200, 500, 700, 999, 1000, 1200]), type, name)
    return operators


def some_term(rng, operators, depth=4):
    names = ATOMS + [it[3] for it in operators.declared] * 10 + ["-", "+", "^", ","] * 4
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(rng.choice([names, NUMBERS, VARIABLES, [String(rng.choice(ATOMS))]]))
    parts = [some_term(rng, operators, depth - 1) for _ in range(rng.choice([1, 1, 2, 2, 2, 3]))]
    if rng.random() < 0.1:
        return make_list(parts[1:], rng.choice(["[]", parts[0]]))
    return rng.choice(names), *parts


def read(text):
    return read_goal(text, Operators()).term


def check_written(cases):
    """Each case is a table and its terms."""
    tables, expected = [], []
    for operators, terms in cases:
        texts = [f"{term_text(it, operators, priority=1200)} ." for it in terms]
        tables.append((operators, texts))
        for term, text in zip(terms, texts, strict=True):
            (back,) = read_terms(text, "test", operators)
            assert shape(back.term) == shape(term), (text, operators.declared)
            expected.append((shape(term), text, operators.declared))
    for found, (wanted, *case) in zip(swi_shapes(tables), expected, strict=True):
        assert found == wanted, case


def test_written_terms_read_back_the_same(seed=0):
    rng = random.Random(seed)
    tables = [some_operators(rng) for _ in range(60)]
    check_written([(it, [some_term(rng, it) for _ in range(40)]) for it in tables])


def test_any_text_stays_text(step=97):
    points = [*range(0x250), *range(0x250, 0xD800, step), *range(0xE000, 0x21000, step)]
    terms = [
        ("f", it, f"a{it}", f"{it}a", String(it), Var(it), Var(f"A{it}")) for it in map(chr, points)
    ]
    check_written([(Operators(), terms)])


def test_standard_syntax_is_read_as_swi_prolog_reads_it():
    texts = r"""
    0'a+0'''+0'\n+0' +0x1F+0o17+0b11+16'FF ## 1_000_000+1 000 ## 1.5e3-1e10*2.5E-3
    - 1 ## -1 ## -(1) ## a-1 ## a - -1 ## -1^2 ## - a^2 ## -(-(a)) ## 2** -1 ## - - 1 ## -[1]
    'it''s\x41\\101\\u00e9\e\s\\' ## "a""b\"" ## `ab` ## été(Été, _é, 名前, हिंदी, É, ≥, €)
    [a, b|T] ## [ ] ## { } ## {a, b} ## '{}'(a) ## [a|[b]] ## f(a:-b, c) ## f(;, -, [-]) ## (a|b)
    a:-b,c;d->e;\+f,g*->h ## \+ (a, b) ## \+(a, b) ## dynamic a/1, b/2 ## (table)/2 ## - = a
    a /* b. */ + /* % */ c ## a=..b ## X is Y mod 2 rem 3 ## f(_, _, _A, _A) ## a-(b, c) ## !;!
    p(a, -1, 'b, c', 2.5, '', 007) ## p(1e3) ## p(1 000) ## p('a''b') ## p(a)= b ## p(aé)
    """
    texts = [f"{it.strip()} .\n" for it in re.split("##|\n", texts.strip())]
    texts += ["p(a, -1, 'b, c', -2.5, '', 007).\n", "p('a\\\nb', % c.\n d).", "p('a\\c\n  b')."]
    ours = [shape(next(read_terms(it, "test", Operators())).term) for it in texts]
    for text, one, other in zip(texts, ours, swi_shapes([(Operators(), texts)]), strict=True):
        assert one == other, text


def test_garbage_gives_a_position_or_what_swi_prolog_reads(seed=0):
    rng, accepted = random.Random(seed), {}
    pieces = [*"()[]{},|'\"`\\%.\n\0_²\u2019", *"aXf1-+*=^    ", "0'", "0x", "1.5", "e", "/*", "*/"]
    pieces += [":-", "\\+", "f(", "\\x", "op(", " mod ", " dynamic ", "é", "99'", "\ud800"]
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 8))) + " ."
        try:
            accepted[text] = [shape(it.term) for it in read_terms(text, "test", Operators())]
        except RulewoodError as error:
            assert re.fullmatch(r"test: line \d+, column \d+: .+", str(error))
    texts = [text for text, terms in accepted.items() if terms and "\ud800" not in text]
    pairs = zip(texts, swi_shapes([(Operators(), texts)]), strict=True)
    shared = {text: found for text, found in pairs if found}
    assert len(shared) > 500
    for text, found in shared.items():
        assert found == accepted[text][0], text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p(a)\nq(b).", "1, column 5: a full stop or a comma is missing"),
        ("p(a).\nq(b)", "2, column 5: a full stop is missing"),
        ("p(a).q(b).", "1, column 5: a full stop needs a space"),
        ("p('a).\nq('b').", "1, column 3: this quote is not closed"),
        ("p(a.\nq(b).", "1, column 2: this ( is never closed"),
        ("p([a)).", "1, column 5: found ) but expected ]"),
        ("p (a).", "1, column 2: remove the space"),
        ("p(\u2018a\u2019).", "1, column 3: \u2018 is a word processor's curly quote"),
        ("p :- X <= 1.", "1, column 8: write =< instead of <="),
        ("p :- X != 1.", "1, column 8: write \\="),
        ("p :- 1 < X < 3.", "1, column 8: < and < cannot be chained"),
        ("p :- not q(a).", "1, column 6: write \\+"),
        ("Parent(a).", "1, column 7: the name 'Parent' must start with a small letter"),
        ("p(new york).", "1, column 7: a comma, an operator or a full stop is missing"),
        ("p :- a,\n.", "1, column 8: something is missing between ',' and the full stop"),
        ("p().", "1, column 3: the brackets are empty"),
        ("p. /* q.", "1, column 4: this comment is never closed"),
        ("p('C:\\data').", "1, column 6: \\d stands for no character"),
        ("p(1e999).", "1, column 3: this number is too large"),
        pytest.param(f"p({'9' * 10**6}).", "1, column 3: this number is too large", id="integer"),
        pytest.param(f"p({'9' * 400}.0).\n", "1, column 3: this number is too large", id="float"),
        ("\n:- op(7000, xfx, a).", "2, column 1: an operator's priority"),
        (":- op(700, xxf, a).", "1, column 1: an operator's type"),
        (":- op(700, xfx, [a|_]).", "1, column 1: an operator's name"),
        (":- op(700, xfx, ',').", "1, column 1: ',' cannot be declared"),
    ],
)
def test_errors_name_the_place_and_the_cause(text, message):
    with pytest.raises(RulewoodError, match=re.escape(f"my.pl: line {message}")):
        list(read_terms(text, "my.pl", Operators()))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lines_names_and_operators(newline):
    text = "\ufeff% a\n:- op(700, xfx, [likes, hates]).\np(a).\n\np(b). X likes\n_.\n"
    text, operators = text.replace("\n", newline), Operators()
    before = operators.copy()
    found = list(read_terms(text, "test", operators))
    assert [it.line for it in found] == [3, 5, 5]
    assert found[2].names == {"X": found[2].term[1]}
    assert operators.declared == [("op", 700, "xfx", "likes"), ("op", 700, "xfx", "hates")]
    assert "likes" not in before and not before.declared


def test_goals():
    assert read("table/2") == ("/", "table", 2)
    assert read("p, q") == read(" ?- p, q. % why") == read("p,q.") == (",", "p", "q")
    for text in "", "?-", "p. q", "p(":
        with pytest.raises(RulewoodError, match="goal: line 1, column"):
            read(text)


@pytest.mark.parametrize(
    "text",
    ["f(a, b)", "X >= 18", "X is A*B+1", "\\+ p(X)", "(a -> b ; c)", "\\+ (a, b)", "[a, 'B'|T]"],
)
def test_spacing(text):
    assert term_text(read(text)) == text


def test_keys():
    assert [key_text((it, 2)) for it in ("p", "A b", "=")] == ["p/2", "'A b'/2", "(=)/2"]


def test_shared_names_differ():
    names, bound = {}, Var("B")
    bound.ref = Var("S")
    terms = [Var("S"), bound, Var("S2"), Var(), Var(), bound]
    assert [term_text(it, names=names) for it in terms] == ["S", "S2", "S3", "_G1", "_G2", "S2"]
    for name in ["S_101", "S_100", "S", "_"] * 100:
        term_text(Var(name), names=names)
    assert len(set(names.values())) == len(names) == 405


def test_max_length_stops_early():
    left = right = "a"
    for _ in range(1000):
        left, right = ("+", left, left), ("f", right, right)
    for term in left, right, make_list(range(1000)), "a" * 1000, String("a" * 1000), 10**1000:
        text = term_text(term, max_length=40)
        assert len(text) == 40 and text.endswith("...")
    assert term_text(("f", "a"), max_length=4) == "f(a)"


def test_clauses_are_wrapped():
    _, head, body = read("p(X, Y) :- q(X, _Z, _Z), \\+ r(W)")
    assert clause_text(head, conjuncts(body)) == "p(X, _) :- q(X, Z, Z), \\+ r(_)."
    either = "(p(X) -> Y = 1 ; Y = 2), q(Y), \\+ r(X)"
    assert clause_text("p", conjuncts(read(either))) == f"p :- {either}."
    assert clause_text("p", [read("q(X) ; r(X)")]) == "p :- (q(_1) ; r(_1))."
    assert clause_text(head, []) == "p(_, _)."
    first, *lines = clause_text("p", [("condition", it) for it in range(30)]).split("\n")
    assert first == "p :-" and all(it.startswith("    c") and len(it) <= 100 for it in lines)
    assert len(lines) == 5


def test_clauses_load_without_warnings(seed=0):
    rng = random.Random(seed)

    def goal(depth):
        if depth == 0 or rng.random() < 0.4:
            return "q", rng.choice(VARIABLES), rng.choice(VARIABLES)
        name = rng.choice([",", ",", ";", ";", "->", "*->", "\\+", "once"])
        return name, *(goal(depth - 1) for _ in range(1 if name in ("\\+", "once") else 2))

    clauses = [(goal(0), [goal(3) for _ in range(rng.randint(0, 3))]) for _ in range(500)]
    program = "\n".join(clause_text(*it) for it in clauses)
    for (head, body), back in zip(clauses, read_terms(program, "test", Operators()), strict=True):
        assert shape(back.term[1] if body else back.term) == shape(head)
    assert swi(program, "predicate_property(q(_, _), number_of_clauses(N)), writeln(N)") == ["500"]


@pytest.mark.parametrize(
    ("before", "after"),
    [("f(", ")"), ("[", "]"), ("{", "}"), ("\\+ ", ""), ("a, ", ""), ("", "+1"), ("1-(", "-2)")],
)
def test_deep_terms(before, after):
    text = f"{before * 10_000}x{after * 10_000}"
    assert term_text(read(text), priority=1200) == text


def test_huge_integers():
    assert read(term_text(-(7**30_000))) == -(7**30_000)
