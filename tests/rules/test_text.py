import re
from pathlib import Path
from random import Random

import numpy as np
import polars as pl
import pytest
from rule_samples import WORDS, random_rows, random_rules
from samples import random_table

import rulewood as rw
from rulewood.models.conditions import Interval, Levels
from rulewood.models.formulas import Feature
from rulewood.models.rules import Rule, RuleSet
from rulewood.tables.schema import Column, Schema

INCOME, HOUSING = Column("income", "number"), Column("housing", "category", ("free", "own", "rent"))
LOANS = RuleSet(
    Schema(
        (INCOME, HOUSING),
        Column("outcome", "category", ("bad", "good")),
        ("income", "housing", "age"),
    ),
    "ripper",
    (
        Rule((Interval(INCOME, high=30000, missing=1), Levels(HOUSING, (2,))), 0, (134, 28)),
        Rule((Levels(HOUSING, (1,), True),), 1, (30, 70)),
        Rule((), 1, (100, 900)),
    ),
)
PRINTED = """\
outcome: 3 rules, learned by ripper from 1,262 rows

1. if (income <= 30000 or missing) and housing = rent then bad, p = 83% (162 rows: 134 bad, 28 good)
2. if housing != own then good, p = 70% (100 rows: 70 good, 30 bad)
3. otherwise good, p = 90% (1,000 rows: 900 good, 100 bad)

# The first rule that holds decides. A rule's rows are those that it decided.
# A missing or unseen value meets only a condition that says "is missing" or "or missing".

# Declarations, for loading this text as a model:
inputs: income, housing, age, outcome
target outcome: category {bad, good}
column income: number
column housing: category {free, own, rent}
settings: {"seal": "77e8258c"}"""
ROWS = {"income": [20000, 40000, 40000], "housing": ["rent", "rent", "own"], "age": [20, 30, 70]}


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "rules.txt").write_bytes(text.encode(encoding))
        return rw.load(tmp_path / "rules.txt")

    return load


def test_a_list_prints_and_its_seal_never_changes():
    assert str(LOANS) == PRINTED


def test_a_long_list_is_cut_and_keeps_its_default():
    model = random_rules(1, size=200)
    lines = model.text(20, "See more.").splitlines()
    assert len(lines) < 30 and not any(line.startswith("inputs:") for line in lines)
    cut = next(at for at, line in enumerate(lines) if line.endswith("not shown. See more.)"))
    shown = sum(bool(re.match(r" *\d+\. ", line)) for line in lines)
    assert lines[cut].startswith(f"({200 - shown} rules") and "200. otherwise" in lines[cut + 1]
    assert all(line.isprintable() for line in str(model).splitlines())


def assert_same(model, loaded, rows):
    said, expected = loaded.predict(rows).tolist(), model.predict(rows).tolist()
    assert list(map(repr, said)) == list(map(repr, expected))
    if model.classes:
        assert loaded.predict_proba(rows).tolist() == model.predict_proba(rows).tolist()
        assert str(loaded) == str(model)


@pytest.mark.parametrize("numeric", [False, True])
def test_unedited_text_predicts_exactly_as_before(numeric, load, caplog):
    for seed in range(120):
        model = random_rules(seed, numeric=numeric)
        caplog.clear()
        loaded = load(str(model))
        assert not caplog.text, seed
        assert_same(model, loaded, random_rows(model.schema, seed, 60))
        assert loaded.schema.inputs == model.schema.inputs
        assert loaded.schema.target_at == model.schema.target_at


@pytest.mark.parametrize(
    ("method", "classes"), [("c45", 6), ("cart", 0), ("oblique", 2), ("model-tree", 0)]
)
def test_a_trees_rules_come_back_from_text(method, classes, tmp_path):
    frame = random_table(2, 400, classes, 0.1)
    model = rw.to_rules(rw.learn(frame, method=method))
    rw.save(model, tmp_path / "rules.txt")
    assert_same(model, rw.load(tmp_path / "rules.txt"), frame)


def test_the_spelling_of_the_training_table_is_kept(load, tmp_path):
    lines = [f"{at},5;0{at % 9 + 1}/02/2024;{'ab'[at > 1000]}" for at in range(990, 1010)]
    (path := tmp_path / "t.csv").write_text("\n".join(["x;day;y", "1,5;13/01/2024;a", *lines]))
    model = load(str(rw.to_rules(rw.learn(path, method="cart"))))
    assert model.predict({"x": ["1,234"]}).tolist() == ["a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_notepad_saves_it(encoding, load):
    text = "# Règles\r\nIF région = \u201cÎle, Nord\u201d THEN \u2018oui\u2019\r\nELSE non\r\n"
    assert load(text, encoding).predict({"région": ["Île, Nord", "Sud"]}).tolist() == ["oui", "non"]


@pytest.mark.parametrize(
    ("condition", "met"),
    [
        ("n < 2", "100."),
        ("n<=2", "110."),
        ("n \u2265 2", "011."),
        ("2 < n", "001."),
        ("1 < n <= 2", "010."),
        ("3 > n >= 1", "110."),
        ("n BETWEEN 2 AND 3 and n < 9", "011."),
        ("n == 2", "010."),
        ("n != 2", "101."),
        ("n != 2 and n > 0", "101."),
        ("n in {1, 3} and n > 0", "101."),
        ("n in (1, 3, 5)", "101."),
        ("n is over 2", "001."),
        ("n is not greater than 2", "110."),
        ("n is no more than 2", "110."),
        ("n is at least 2 and n under 3", "010."),
        ("n is less than or equal to 2", "110."),
        ("day is after 2024-03-01", "001."),
        ("home type is above average", "000."),
        ("home type in {own, missing}", "1001"),
        ("home type not in {own, NULL}", "011."),
        ("home type = NULL", "0001"),
        ("home type != null", "111."),
        ("(home type = own) or (home type is missing)", "1001"),
        ("home type = own // why\n", "100."),
        ("n is missing", "0001"),
        ("(n is not missing)", "111."),
        ("n > 2 or missing", "0011"),
        ("(n > 2 or n is missing) and (n > 1 or missing)", "0011"),
        ("2 * n - n > 2.5e0", "001."),
        ("home type is own", "100."),
        ("Home Type is not OWN", "011."),
        ("home type <> 'rent, shared'", "101."),
        ("home type in {own, O'Hare}", "101."),
        ("home type not in [own]", "011."),
        ("years in job > 2", "001."),
        ("day >= 2024-03-01", "011."),
        ("day = 2024-03-01", "010."),
        ("day between '2024-01-01' and 2024-03-01", "110."),
        ("paid is TRUE", "101."),
        ("zip = 007", "100."),
        ("size > low", "011."),
        ("size from low to mid", "110."),
        ("n > 1 # why\n   and n < 3\n  ", "010."),
        ("n > 1 and\n n < 3", "010."),
    ],
)
def test_conditions_as_people_write_them(condition, met, load):
    rows = {
        "n": [1, 2, 3, None],
        "years in job": [1, 2, 3, None],
        "home type": ["own", "rent, shared", "O'Hare", None],
        "day": ["2024-01-01", "2024-03-01", "2024-03-02", None],
        "paid": [True, False, True, None],
        "zip": ["007", "010", "A1", None],
        "size": ["low", "mid", "high", None],
    }
    model = load(f"if {condition} then 1\notherwise 0\ncolumn size: ordered {{low, mid, high}}")
    for one in (model, load(str(model))):
        assert one.predict(rows).tolist() == [int(it == "1") for it in met]


@pytest.mark.parametrize(
    "text",
    [
        "if age < 25 then bad\nelse good",
        "#1\n- if age < 25 then bad; // why\n- otherwise good;",
        "target: outcome\n1) If age < 25, then bad\n2) Otherwise: good",
        "Rule 1: if age < 25 then outcome = bad\nelif age > 99 then bad\ndefault outcome is good",
    ],
)
def test_written_rules_are_evaluated(text, load):
    assert rw.evaluate(load(text), {**ROWS, "outcome": ["bad", "good", "ugly"]}).accuracy == 2 / 3


def test_written_rules_predict_numbers_and_probabilities(load):
    assert load("if age < 25 then 1.5\nelse 2").schema.task == "regression"
    assert load("target y: number\nif age < 25 then 1\nelse 2").schema.task == "regression"
    model = load("if age < 25 then refer, p = 30%\nelse lend, p = 0.9")
    assert model.predict(ROWS).tolist() == ["refer", "lend", "lend"]
    assert model.predict_proba(ROWS)[:, 1] == pytest.approx([0.3, 0.1, 0.1])


def test_written_rules_never_match_columns_by_position(load):
    with pytest.raises(rw.RulewoodError, match="needs the columns 'b', 'a'"):
        load("if b > 1 and a > 1 then y\nelse n").predict(np.ones((2, 2)))
    assert load("if x1 > 1 and x0 < 1 then y\nelse n").predict(np.array([[0, 2]])).tolist() == ["y"]


def test_the_data_shows_a_written_rules_misspelling(load, caplog):
    with pytest.raises(rw.RulewoodError, match=r"'incom'.*did you mean 'income'"):
        load("if incom > 1 then y\nelse n").predict(ROWS)
    load("if housing = rnet then y\nelse n").predict(ROWS)
    assert "no row has 'rnet', which the rules name; some have 'rent'" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "said", "chances", "has_counts", "told"),
    [
        ("1. if (", "IF  (", "bad good good", [134 / 162, 0.3, 0.1], True, ""),
        ("30000", "50000", "bad bad good", [0.83, 0.83, 0.1], False, "counts are dropped"),
        ("!= own", "!= own and age > 50", "bad good good", [0.83, 0.1, 0.1], False, "dropped"),
        ("2. if", "# if", "bad good good", [0.83, 0.1, 0.1], False, "counts are dropped"),
        ("134 bad", "13 bad", "bad good good", [0.83, 0.3, 0.1], False, "counts are dropped"),
        ("p = 83%", "p = 95%", "bad good good", [0.95, 0.3, 0.1], True, ""),
        ("then good", "then bad", "bad bad good", [134 / 162, 0.7, 0.1], True, ": line 4"),
        ("rent then bad", "own then good", "good good good", [0.3, 0.3, 0.1], False, "line 3"),
        ("rent then bad", "rent and age > 1 then good", "good " * 3, [0.17, 0.3, 0.1], False, "3"),
    ],
)
def test_an_edit_keeps_only_what_still_holds(
    old, new, said, chances, has_counts, told, load, caplog
):
    model = load(str(LOANS).replace(old, new))
    assert model.predict(ROWS).tolist() == said.split()
    assert model.predict_proba(ROWS)[:, 0] == pytest.approx(chances)
    assert ("rows:" in str(model)) == has_counts
    assert told in caplog.text and bool(told) == bool(caplog.text)
    assert_same(model, load(str(model)), ROWS)


def test_an_edited_number_is_predicted_without_the_old_counts(load):
    schema = Schema((), Column("y", "number"), ("age",))
    text = str(RuleSet(schema, "cart", (Rule((), 0, (4, 1 / 3, 9), (1 / 3,)),)))
    assert load(text).rules[0].stats and load(text).predict(ROWS)[0] == 1 / 3
    edited = load(text.replace("always 0.333333", "always 0.5"))
    assert not edited.rules[0].stats and edited.predict(ROWS)[0] == 0.5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("(income", "(incom", "3: there is no column 'incom'; did you mean 'income'"),
        ("= rent", "= rnet", "3: 'housing' has no level 'rnet'; did you mean 'rent'"),
        ("then good", "then goood", "4: 'outcome' has no class 'goood'; did you mean 'good'"),
        ("3. otherwise", "# ", "4: no default"),
        ("2. if housing != own then", "else", "5: no row gets past the default rule on line 4"),
        ("own then", "own", "4: a rule needs one 'then'"),
        ("!= own", "= own or age > 3", "4: 'or' may only"),
        ("!= own", "> own", "4: 'housing' has no order"),
        ("!= own", "own", "4: 'housing own' is not a condition"),
        ("!= own", "= 'own", "4: the quote .* is never closed"),
        ("!= own", "in {own", "4: the list .* is never closed"),
        ("!= own", "!= own and age between 9 and 3", "4: no value lies between"),
        ("!= own", "is empty", "4: 'empty' could be a gap or a level"),
        ("!= own", "is not blank", "4: 'blank' could be .* 'is not missing'"),
        *(
            ("housing != own", f"age in {ends}", "4: two values in brackets could be a range")
            for ends in ("[18, 25]", "(18, 25]", "[18,25)", "(18, 25)", "[18, inf)")
        ),
        *(
            ("housing != own", condition, "4: beside 'and', 'or missing' needs brackets")
            for condition in (
                "age > 1 and income > 1 or income is missing",
                "age > 1 or missing and income > 1",
                "(age > 1 and income > 1) or missing",
                "(age > 1 or missing and income > 1)",
            )
        ),
        ("30000", "$30", "3: '.30' is not a number"),
        ("30000", "30,000", "3: '30,000' is not a number: write it like"),
        ("p = 70%", "p = 70", "4: a probability lies between"),
        ("2. if", "2. iff", "4: not a rule"),
        ("income: number", "income: numeral", "13: 'numeral' is not a kind"),
        ('"seal"', '"seel"', "15: the settings cannot be read"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, cause, load):
    with pytest.raises(rw.RulewoodError, match=rf"rules\.txt: line {cause}"):
        load(str(LOANS).replace(old, new))


@pytest.mark.parametrize("said", ["Tier #1", "Tier # 1", "y (80%)", "y 80%", "y -- why", "y."])
def test_a_class_is_not_cut_short_or_joined_with_a_remark(said, load):
    with pytest.raises(rw.RulewoodError, match=r"line 2: .*in quotes"):
        load(f"if age > 50 then n\notherwise {said}")
    model = load(f"if age > 50 then n\notherwise '{said}'")
    assert model.predict(ROWS)[0] == load(str(model)).predict(ROWS)[0] == said


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("age = 18-25", "'18-25' for a level, but the column holds only numbers"),
        ("debt = age", "'age' for a level, but the column holds only numbers"),
        ("paid = yes", "only true and false"),
        ("billing != shipping", "'shipping' for a level, but it is a column"),
    ],
)
def test_a_word_that_is_no_level_is_refused(condition, cause, load):
    rows = {"age": [20, 30], "debt": ["20", "NA"], "paid": [True, False]}
    rows |= {"billing": ["Rome", "Oslo"], "shipping": ["Rome", "Bern"]}
    with pytest.raises(rw.RulewoodError, match=cause):
        load(f"if {condition} then y\nelse n").predict(rows)


def test_a_level_may_be_absent_and_named_like_a_column(load):
    model = load("if kind = loan then y\nelse n")
    assert model.predict({"kind": ["card", None], "loan": [5, None]}).tolist() == ["n", "n"]
    model = load("if kids = 5+ then y\nelse n\ncolumn kids: category {1, 2, 5+}")
    assert model.predict({"kids": [1]}).tolist() == ["n"]


@pytest.mark.parametrize("level", ["null", "N/A", "?", "empty", "a // b", "over 65", "y;"])
def test_levels_that_look_like_syntax_come_back(level, load):
    column = Column("c", "category", (level, "z"))
    rules = Rule((Levels(column, (0,)),), 0, (2, 0)), Rule((), 1, (0, 2))
    model = RuleSet(Schema((column,), Column("y", "category", (level, "z")), ("c",)), "oner", rules)
    assert load(str(model)).rules == rules


@pytest.mark.parametrize("ends", [[-np.inf, np.inf], [1, np.inf], [-np.inf, 1]])
def test_infinities_come_back(ends, load):
    model = rw.to_rules(rw.learn({"x": ends * 10, "y": ["a", "b"] * 10}, method="cart"))
    assert model.size == 2
    assert_same(model, load(str(model)), {"x": [-np.inf, -1e308, 0, 1, 2, 1e308, np.inf, None]})


def test_a_rule_that_contradicts_itself_is_noted(load, caplog):
    load("if x != 3 and x > 5 then y\nif x > 5 and x < 2 then y\nelse n")
    assert "no row can meet all of a rule's conditions: line 2\n" in caplog.text


def test_errors_name_the_column_that_stands_in_for_the_target(load):
    with pytest.raises(rw.RulewoodError, match="'price'"):
        rw.evaluate(load("if x > 1 then 1.5\nelse 2"), {"x": [1, 2], "price": [1, np.inf]})


def test_a_long_formula_is_wrapped(load):
    names = [*(f"column_{at}" for at in range(20)), "default"]
    schema = Schema(tuple(Column(it, "number") for it in names), Column("y", "number"), (*names,))
    features, rows = tuple(Feature(at, (), 0.5) for at in range(21)), dict.fromkeys(names, (0, 2))
    for count in range(20):
        formula = (1.5, *[-0.25] * count, *[0.0] * (20 - count), -1.0)
        rules = [Rule(it, 0, (4, 1, 9), formula) for it in ((Interval(schema.columns[0], 1),), ())]
        model = RuleSet(schema, "model-tree", tuple(rules), features=features)
        assert max(map(len, str(model).partition("#")[0].splitlines())) <= 110
        assert load(str(model)).rows.all()
        assert_same(model, load(str(model)), {it: list(cells) for it, cells in rows.items()})


def test_other_models_texts_are_refused(load, tmp_path):
    tree, voting = rw.learn(random_table(0), method="id3"), random_rules(0, "vote")
    for text, cause in [
        (LOANS.text(2), "cut short"),
        (LOANS.text(5), "cut short"),
        (str(tree), "a tree's text"),
        (str(voting), "not a first-match list"),
        (str(random_rules(0, "most_tests")), "not a first-match list"),
    ]:
        with pytest.raises(rw.RulewoodError, match=rf"line \d+: .*{cause}"):
            load(text)
    for model in (tree, voting):
        with pytest.raises(rw.RulewoodError, match=r"save this model as \.json"):
            rw.save(model, tmp_path / "model.txt")


def test_garbage_is_refused_or_harmless(load):
    pieces = [*WORDS, *"(){}[],:'\"#=<>*-+%\n\0", "", " ", "1e999", "1e308", " and ", " or missing"]
    refused = 0
    for seed in range(600):
        random, model = Random(seed), random_rules(seed % 40, numeric=seed % 5 == 0, size=3)
        text = str(model) if seed % 3 else str(model).partition("# Decl")[0]
        parts = re.split(r"(\W)", text)
        for _ in range(random.randint(1, 2)):
            parts[random.randrange(len(parts))] = random.choice([*pieces, *parts])
        try:
            loaded = load("".join(parts))
            assert len(loaded.predict(random_rows(model.schema, 0, 5))) == 5 and str(loaded)
        except rw.RulewoodError as error:
            assert "\n" not in str(error)
            refused += 1
    assert 100 < refused < 550


def test_the_manuals_rules_load(load):
    root = Path(__file__).parents[2]
    page, loans = (root / "docs/rule-files.md").read_text("utf-8"), root / "examples/loans.csv"
    for text in re.findall(r"```text\n(.*?)```", page, re.DOTALL):
        assert rw.evaluate(load(text), pl.read_csv(loans)).accuracy > 0.75


@pytest.mark.parametrize("spelling", ["p > 99.9%", "p = >99.9%"])
def test_a_probability_beyond_the_printed_digits_loads_whole(spelling, tmp_path):
    table = {"x": [0, 1] * 3000, "y": ["a", "b"] * 3000}
    model = rw.learn(table, method="oner")
    assert "p > 99.9%" in str(model)
    (path := tmp_path / "rules.txt").write_text(str(model).replace("p > 99.9%", spelling))
    assert (rw.load(path).predict_proba(table) == model.predict_proba(table)).all()
