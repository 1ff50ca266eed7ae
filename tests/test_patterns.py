"""Itemsets and rules against brute force and the published counts; and the forms of baskets."""

import json
from collections import Counter
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import rulewood as rw
from rulewood.cli import run
from rulewood.learners.patterns import family

EXAMPLES = Path(__file__).parents[1] / "examples"
SHOP = [["tea", "whole milk"], ["tea"], ["jam", "tea", "whole milk"], ["bread", "jam"]] * 5


def random_baskets(seed):
    random = np.random.default_rng(seed)
    chances = random.choice([0.1, 0.3, 0.6, 0.9, 1], random.integers(1, 10))
    flags = random.random((random.choice([5, 40, 200]), len(chances))) < chances
    flags[:, 0] |= flags[:, -1] & (seed % 2 == 0)
    return [random.permutation(np.flatnonzero(row)).tolist() * (1 + seed % 2) for row in flags]


def subsets(items, sizes):
    return (frozenset(it) for size in sizes for it in combinations(sorted(items), size))


def counts_of(baskets):
    return Counter(it for basket in baskets for it in subsets(set(basket), range(len(basket) + 1)))


def found(frame):
    sets = {frozenset(items): count for items, count in frame.select("items", "count").rows()}
    assert len(sets) == len(frame)
    return sets


def all_rules(baskets, least, confidence, redundant, allowed=None, longest=99):
    counts = counts_of(baskets)

    def sureness(left, right):
        return Fraction(counts[left | right], counts[left])

    rules = {}
    for whole in (it for it in counts if counts[it] >= least and len(it) <= longest):
        for right in subsets(whole, range(1, len(whole) if redundant else min(2, len(whole)))):
            left = whole - right
            parts = () if redundant else subsets(left, range(len(left)))
            own = sureness(left, right)
            is_wanted = own >= confidence and (allowed is None or right <= allowed)
            if is_wanted and all(sureness(part, right) < own for part in parts):
                both, one, other = (counts[it] / len(baskets) for it in (whole, left, right))
                sure = (1 - other) / (1 - own) if own < 1 else np.inf if other < 1 else 1
                figures = counts[whole], both, own, own / other, both - one * other, sure
                rules[left, right] = pytest.approx(list(map(float, figures)))
    return rules


def rules_in(frame):
    rules = {(frozenset(row[0]), frozenset(row[1])): list(row[2:]) for row in frame.rows()}
    assert len(rules) == len(frame)
    return rules


@pytest.mark.parametrize("seed", range(40))
def test_itemsets_match_brute_force(seed, monkeypatch):
    if seed % 3 == 0:  # so that the search often runs out of room, and pauses
        monkeypatch.setattr(family, "ROOM", 1)
        monkeypatch.setattr(family, "BATCH", 4)
        monkeypatch.setattr(family, "THREADED_ENTRIES", 0)
    baskets = random_baskets(seed)
    least, longest = 1 + seed % 4 * len(baskets) // 10, [None, None, 1, 3][seed // 4 % 4]
    frequent = {it: count for it, count in counts_of(baskets).items() if count >= least and it}
    wider = {it: [count for other, count in frequent.items() if it < other] for it in frequent}
    tests = {
        "frequent": lambda it: True,
        "closed": lambda it: frequent[it] not in wider[it],
        "maximal": lambda it: not wider[it],
    }
    for kind, test in tests.items():
        frame = rw.itemsets(baskets, kind, min_support=least, max_items=longest)
        short = (it for it in frequent if len(it) <= (longest or len(it)))
        assert found(frame) == {it: frequent[it] for it in short if test(it)}
        assert frame.equals(frame.sort("size", -pl.col("count"), maintain_order=True))
        assert all(items == sorted(items) for items in frame["items"].to_list())


@pytest.mark.parametrize("seed", range(30))
def test_rules_match_brute_force(seed):
    baskets, redundant = [it[:6] for it in random_baskets(seed)], seed % 2 == 0
    least, present = 1 + len(baskets) // 10, sorted({item for it in baskets for item in it})
    allowed = set(present[::2][: seed % 3]) or None
    frame = rw.associate(
        baskets, min_support=least, min_confidence=0.6, redundant=redundant, consequent=allowed
    )
    assert rules_in(frame) == all_rules(baskets, least, Fraction(3, 5), redundant, allowed)


@pytest.mark.parametrize("by", ["leverage", "support"])
@pytest.mark.parametrize("seed", range(12))
def test_the_best_rules_need_no_support(seed, by):
    baskets = random_baskets(seed)
    every = rw.associate(baskets, min_support=2, max_items=4, by=by)
    assert rw.associate(baskets, top=5, by=by)[by].to_list() == sorted(every[by])[::-1][:5]


def test_the_weather(data):
    path = data / "uci" / "weather.nominal.arff"
    assert rw.itemsets(path, min_support=2)["size"].unique_counts().to_list() == [12, 47, 39, 6]
    assert len(rw.associate(path, min_support=2, min_confidence=1, redundant=True)) == 58
    best = rw.associate(path, consequent="play", top=1).row(0)
    assert best[:3] == (["humidity = high", "outlook = sunny"][::-1], ["play = no"], 3)


@pytest.mark.parametrize(
    ("name", "least", "sets"),
    [
        ("retail", 89, 7_589),
        ("T10I4D100K", 100, 27_532),
        ("chess", 1_918, 254_944),
        ("mushroom", 1_625, 53_583),
    ],
)
def test_the_published_counts(data, name, least, sets):
    assert len(rw.itemsets(data / "baskets" / f"{name}.dat", min_support=least)) == sets


@pytest.mark.parametrize(
    ("share", "count", "baskets"), [(0.07, 7, 100), (5 / 7, 5, 7), (1.0, 9, 9)]
)
def test_the_least_support_is_exact_and_inclusive(share, count, baskets):
    for held in count, count - 1:
        lists = [["a", "b"]] * held + [[]] * (baskets - held)
        assert len(rw.itemsets(lists, min_support=share)) == 3 * (held == count)


def test_threads_do_not_change_the_result():
    baskets = np.random.default_rng(0).integers(0, 30, (4000, 8)).tolist()
    one, other = (rw.itemsets(baskets, min_support=30, n_jobs=jobs) for jobs in (1, 3))
    assert one.equals(other) and one["size"].max() > 2


def test_an_explosion_is_stopped():
    with pytest.raises(rw.RulewoodError, match="more than 100,000 itemsets: raise min_support"):
        rw.itemsets([list(range(60))] * 3, limit=100_000)
    assert rw.itemsets([list(range(600))] * 3, "closed")["size"].to_list() == [600]
    with pytest.raises(rw.RulewoodError, match="more than 1,000 rules"):
        rw.associate([list(range(9))] * 3, min_support=1, redundant=True, limit=1000)


def test_a_dense_search_ends_or_is_stopped():
    all_but_one = [[it for it in range(60) if it != at] for at in range(60)]  # 2**60 closed sets
    baskets = [*all_but_one, *[list(range(60))] * 2]
    assert rw.itemsets(baskets, "maximal", min_support=2)["size"].to_list() == [60]
    with pytest.raises(rw.RulewoodError, match="1,000,000 closed itemsets to search through"):
        rw.itemsets(all_but_one, "maximal", min_support=10, max_items=40, limit=1000)


def test_long_itemsets_are_stopped_before_they_fill_the_memory():
    with pytest.raises(rw.RulewoodError, match="more than 5,000,000 itemsets"):
        rw.itemsets([list(range(5000))] * 3)
    wide = [np.flatnonzero(row) for row in np.random.default_rng(0).random((14, 1000)) < 0.9]
    with pytest.raises(rw.RulewoodError, match="more than 1,000,000 items in the itemsets"):
        rw.itemsets(wide, "closed", limit=50_000)


@pytest.mark.parametrize(
    ("baskets", "counts"),
    [
        ([[-1, 2], [2]], {2: 2, -1: 1}),
        ([[2**70, 1], [1]], {"1": 2, str(2**70): 1}),
        ([[1, "1"], ["1", "a"]], {"1": 2, "a": 1}),
    ],
)
def test_odd_items(baskets, counts):
    sets = found(rw.itemsets(baskets, min_support=1, max_items=1))
    assert sets == {frozenset([item]): count for item, count in counts.items()}


def lines(baskets, separator=",", width=0):
    return "".join(separator.join(it + [""] * (width - len(it))) + "\n" for it in baskets)


PAIRS = {
    "order": [f"o{at}" for at, basket in enumerate(SHOP) for _ in basket],
    "product": [item for basket in SHOP for item in basket],
}
FLAGS = {item: [item in basket for basket in SHOP] for item in PAIRS["product"]}


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (list(map(set, SHOP)), {}),
        (iter(SHOP), {}),
        ([[None, *basket, float("nan")] for basket in SHOP], {}),
        (list(map(np.array, SHOP)), {}),
        (pl.Series(SHOP), {}),
        (pd.Series(SHOP), {}),
        (pl.DataFrame({"items": SHOP}), {}),
        (
            pl.DataFrame(PAIRS).sample(fraction=1, shuffle=True),
            {"basket": "order", "item": "product"},
        ),
        (pd.DataFrame(FLAGS), {}),
        (pd.DataFrame(FLAGS).astype(int), {}),
        (pd.DataFrame({"id": range(20), "items": SHOP}), {}),
        (pd.DataFrame([[*it, None, None][:3] for it in SHOP]), {"layout": "baskets"}),
        (lines(SHOP), {}),
        ("Sales in May\n\n" + lines(SHOP), {}),
        (f"```csv\n{lines(SHOP)}```\n", {}),
        ("items\n" + lines(SHOP), {}),
        ("id,items\n" + lines([f"T{at}", *it] for at, it in enumerate(SHOP)), {}),
        (lines([[str(len(it)), *it] for it in SHOP], ",", 4), {}),
        (lines([str(at), f'"{",".join(it)}"'] for at, it in enumerate(SHOP)), {}),
        (lines([*it, "NA", "NA"][:3] for it in SHOP), {}),
        ("a,b,c\n" + lines(SHOP), {"header": True}),
        (lines(SHOP, "; ").replace("\n", " \r\n").replace("jam", "JAM", 1), {}),
        (lines(SHOP, ",", 3), {}),
        (lines([["Item 1", "Item 2", "Item 3"], *SHOP], "\t", 3), {}),
        (pl.DataFrame(PAIRS).write_csv(), {"basket": "order", "item": "product"}),
    ],
)
def test_each_form_of_baskets(given, options, tmp_path):
    if isinstance(given, str):
        (tmp_path / "shop.csv").write_bytes(given.encode())
        given = tmp_path / "shop.csv"
    frame = rw.itemsets(given, min_support=0.25, **options)
    assert found(frame) == {it: count for it, count in counts_of(SHOP).items() if it}
    assert frame["support"].max() == 0.75


@pytest.mark.parametrize("header", [False, True])
def test_baskets_in_a_sheet(header, tmp_path):
    rows = [["Item 1", "Item 2", "Item 3"]] * header + SHOP
    with xlsxwriter.Workbook(path := tmp_path / "shop.xlsx") as book:
        sheet = book.add_worksheet()
        for at, cells in enumerate(rows):
            sheet.write_row(at, 0, cells)
    assert rw.itemsets(path).equals(rw.itemsets(SHOP))


def test_a_table_in_a_sheet_and_an_empty_sheet(tmp_path):
    frame = pl.DataFrame({"sky": ["clear", "grey", "grey"] * 9, "heat": [1.5, 2.5, 3.5] * 9})
    frame.write_excel(path := tmp_path / "days.xlsx")
    assert rw.itemsets(path).equals(rw.itemsets(frame))
    xlsxwriter.Workbook(path).close()
    with pytest.raises(rw.RulewoodError, match=r"days\.xlsx"):
        rw.itemsets(path)


def test_several_files_of_baskets_or_of_a_table(tmp_path):
    days = [[["tea", "jam"], ["milk", "bread"]], SHOP, SHOP[::-1]]  # The first could be a table.
    frame = pl.DataFrame({"sky": ["clear", "grey", "grey"] * 9, "heat": [1.5, 2.5, 3.5] * 9})
    for at, baskets in enumerate(days):
        (tmp_path / f"shop{at}.csv").write_text(lines(baskets, ","))
        frame[at::3].write_csv(tmp_path / f"days{at}.csv")
        frame[at::3].write_parquet(tmp_path / f"days{at}.parquet")
    assert found(rw.itemsets(tmp_path / "shop*.csv", header=False)) == found(
        rw.itemsets([it for day in days for it in day])
    )
    for pattern in ("days*.csv", "days*.parquet", ""):
        assert found(rw.itemsets(tmp_path / pattern)) == found(rw.itemsets(frame))


def test_a_separator_that_few_lines_have(tmp_path):
    baskets = [["whole milk"]] * 20 + SHOP
    (tmp_path / "shop.txt").write_text(lines(baskets, ";"))
    assert rw.itemsets(tmp_path / "shop.txt").equals(rw.itemsets(baskets))


@pytest.mark.parametrize(
    ("given", "option"),
    [
        (pl.DataFrame(PAIRS).write_csv(), "--basket"),
        (pl.DataFrame(PAIRS).write_csv(include_header=False), "--basket"),
        (pd.DataFrame(PAIRS), "--basket"),
        (pd.DataFrame([[*it, None, None][:3] for it in SHOP]), "--layout"),
        ("tea,jam\njam,bread\nbread,tea\n" * 3, "--layout"),
        ("whole milk\ntea\nrye bread\n", "--layout"),
        ("sky heat\nsun 30\nrain 12\nsun 25\n", "--separator"),
        ("figs,rum,oats\n" + lines(SHOP), "--header"),
        ("test1,test2,test3\n" + "4,7,\n7,,\n9,4,7\n" * 3, "--header"),
        ("age,sex,note\n" + "30,m\n41,f,late\n" * 5, "--layout"),
    ],
)
def test_a_doubtful_form_is_refused(given, option, tmp_path):
    if isinstance(given, str):
        (tmp_path / "data.txt").write_text(given)
        given = tmp_path / "data.txt"
    with pytest.raises(rw.RulewoodError, match=option):
        rw.itemsets(given)


def test_a_tables_items_are_conditions_that_hold(tmp_path):
    frame = rw.read(EXAMPLES / "loans.csv")
    singles = rw.itemsets(EXAMPLES / "loans.csv", min_support=1, max_items=1)
    assert sum("income" in it[0] for it in singles["items"]) == 4
    for (item,), _, count, _ in singles.rows():
        (tmp_path / "rule.txt").write_text(f"if {item} then yes\notherwise no")
        assert (rw.load(tmp_path / "rule.txt").predict(frame) == "yes").sum() == count


def test_rules_for_a_column_are_a_model():
    frame = rw.read(EXAMPLES / "loans.csv")
    model = rw.associate(frame, consequent="outcome", min_support=0.05, as_model=True)
    assert np.bincount(rw.rule_hits(model, frame) - 1, minlength=model.size).tolist() == [
        *model.rows
    ]
    assert rw.evaluate(model, frame).accuracy > 0.8
    usual = rw.associate(frame, consequent="outcome", as_model=True)
    assert all(rule.stats[rule.decision] == max(rule.stats) for rule in usual.rules)
    assert "WHEN" in rw.export(model, "sql", check=frame)


@pytest.mark.parametrize(
    ("given", "settings", "cause"),
    [
        ([], {}, "no baskets"),
        (["tea", "jam"], {}, "basket 1 is 'tea'"),
        ([[["tea"]]], {}, "single value"),
        (SHOP, {"min_support": 2.5}, "a share up to 1"),
        (SHOP, {"min_support": 0}, "above 0"),
        (SHOP, {"consequent": "milk"}, "no item or column 'milk'"),
        ([[0, 2], [0, 2]], {"consequent": 1}, "no basket has 1"),
        (SHOP, {"by": "lift"}, "needs min_support"),
        (SHOP, {"as_model": True}, "needs a table"),
        (SHOP, {"min_suport": 1}, "did you mean 'min_support'"),
        (PAIRS, {"basket": "order"}, "go together"),
        ({"a": ["x", None], "b": ["y", "z"]}, {"basket": "a", "item": "b"}, "row 2: the basket"),
    ],
)
def test_refusals(given, settings, cause):
    with pytest.raises(rw.RulewoodError, match=cause):
        rw.associate(given, **settings)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("shop.csv").write_text(lines(SHOP).replace("tea", "=tea"))

    def printed(*arguments):
        assert run(["associate", *arguments]) == 0
        return capsys.readouterr().out

    assert "10      50%        100%  1.33     0.125         inf  whole milk  =>  =tea" in printed(
        "shop.csv"
    )
    assert "No rule" in printed("shop.csv", "--min-support", "0.9")
    assert (
        len(
            json.loads(printed("shop.csv", "--itemsets", "maximal", "--min-support", "5", "--json"))
        )
        == 2
    )
    printed("shop.csv", "--consequent", "=tea", "-o", "rules.csv")
    assert pl.read_csv("rules.csv").row(0)[:3] == ("whole milk", "'=tea", 10)
    printed(str(EXAMPLES / "weather.csv"), "--consequent", "play", "--as-model", "-o", "m.json")
    assert rw.load("m.json").schema.target.name == "play"
