"""The rule learners against worked values, plain rewrites of their definitions, and brute force."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from samples import random_table, share_taken
from textbook import WEATHER, WEATHER_NUMERIC

import rulewood as rw
from rulewood.learners import METHODS
from rulewood.learners.rules.ground import Ground, merged
from rulewood.learners.rules.listing import Listing, Odds
from rulewood.learners.rules.scan import FOIL, Gains
from rulewood.learners.rules.search import Aim, Search
from rulewood.models.wording import rule_text
from rulewood.tables import Reading, Roles, prepare

LISTS = ["rules", "oner", "prism", "c45-rules", "ripper"]
seeds = pytest.mark.parametrize("seed", range(12))


def read_rules(model):
    return [(rule_text(it.conditions, ()), model.classes[it.decision]) for it in model.rules]


def errors(model, frame):
    return int((model.predict(frame) != frame[:, -1].to_numpy()).sum())


def meets(rule, row):
    return all(share_taken(condition, row) for condition in rule.conditions)


def test_oner_on_the_weather():
    columns = WEATHER.columns[:-1]
    alone = [rw.learn(WEATHER[name, "play"], method="oner") for name in columns]
    assert [errors(model, WEATHER) for model in alone] == [4, 5, 4, 5]
    assert read_rules(rw.learn(WEATHER, method="oner"))[:-1] == read_rules(alone[0])[:-1]


def test_oner_on_the_numeric_weather():
    frame = WEATHER_NUMERIC
    assert errors(rw.learn(frame["temperature", "play"], method="oner", min_bucket=3), frame) == 5
    model = rw.learn(frame, method="oner", min_bucket=3)
    assert errors(model, frame) == 3
    assert read_rules(model)[:-1] == [
        ("humidity <= 82.5", "yes"),
        ("82.5 < humidity <= 95.5", "no"),
        ("humidity > 95.5", "yes"),
    ]


def plain_oner_errors(column, labels, classes, least):
    def majority(rows):
        return max(classes, key=rows.count)

    pairs = list(zip(column.to_physical(), labels, strict=True))
    buckets = []
    for value in sorted({value for value, _ in pairs} - {None}):
        group = [label for own, label in pairs if own == value]
        last = buckets[-1] if buckets and column.dtype.is_numeric() else None
        if last and (last.count(majority(last)) < least or majority(group) == majority(last)):
            last += group
        else:
            buckets.append(group)
    buckets.append([label for own, label in pairs if own is None])
    return sum(len(rows) - rows.count(majority(rows)) for rows in buckets)


@seeds
def test_oner_follows_its_definition(seed):
    frame = random_table(seed, 90, 2 + seed % 3, 0.1 * (seed % 2))
    model = rw.learn(frame, method="oner", min_bucket=1 + seed % 6)
    counts = {
        name: plain_oner_errors(frame[name], frame["y"], model.classes, 1 + seed % 6)
        for name in frame.columns[:-1]
    }
    assert errors(model, frame) == min(counts.values())
    assert [model.schema.columns[at].name for at in model.used] == [min(counts, key=counts.get)]


def test_prism_on_the_contact_lenses(data):
    frame = rw.read(data / "uci/contact-lenses.arff")
    model = rw.learn(frame, method="prism")
    assert len(model.rules[:-1]) == 9 and errors(model, frame) == 0
    assert next(text for text, label in read_rules(model) if label == "hard") == (
        "astigmatism = yes and tear-prod-rate = normal and spectacle-prescrip = myope"
    )


def plain_prism(frame, classes):
    rows, found = frame.to_dicts(), []
    tests = [(name, level) for name in frame.columns[:-1] for level in frame[name].dtype.categories]
    for label in classes:
        left = rows
        while any(row["y"] == label for row in left):
            covered, rule = left, []
            while any(row["y"] != label for row in covered):

                def merit(test, covered=covered, label=label):
                    kept = [row["y"] for row in covered if row[test[0]] == test[1]]
                    narrows = 0 < len(kept) < len(covered)
                    return narrows and Fraction(kept.count(label), len(kept)), kept.count(label)

                name, level = max(tests, key=merit)
                covered = [row for row in covered if row[name] == level]
                rule.append(f"{name} = {level}")
            found.append((" and ".join(rule), label))
            left = [row for row in left if row not in covered]
    return found


@seeds
def test_prism_follows_its_definition(seed):
    frame = random_table(seed, 50, 3, levels=(2, 3, 3, 4), values=())
    frame = frame.unique(frame.columns[:-1], keep="first", maintain_order=True)
    model = rw.learn(frame, method="prism")
    assert read_rules(model)[:-1] == plain_prism(frame, model.classes)


@seeds
def test_prism_errs_only_where_rows_contradict(seed):
    frame = random_table(seed, 150, 3, 0.2, levels=(2, 3), values=(3, 4))
    kinds = frame.group_by(frame.columns[:-1]).agg("y")["y"].to_list()
    least = sum(len(labels) - max(Counter(labels).values()) for labels in kinds)
    assert errors(rw.learn(frame, method="prism"), frame) == least > 0


@seeds
def test_hyperpipes_follows_its_definition(seed):
    frame, new = random_table(seed, 25, 3, 0.1), random_table(seed, 60, 3, 0.1)
    model = rw.learn(frame, method="hyperpipes")

    def score(row, label):
        own = frame.filter(y=label)
        inside = (
            own[name].min() <= value <= own[name].max()
            if isinstance(value, float)
            else value in own[name].to_list()
            for name, value in list(row.items())[:-1]
        )
        return sum(inside), len(own)

    said = [max(model.classes, key=lambda label: score(row, label)) for row in new.to_dicts()]
    assert model.predict(new).tolist() == said
    assert np.array(model.classes)[model.predict_proba(new).argmax(axis=1)].tolist() == said


@pytest.mark.parametrize("method", LISTS)
@pytest.mark.parametrize("seed", range(4))
def test_the_printed_counts_are_of_the_rows_that_each_rule_decides(method, seed):
    frame = random_table(seed, 400, 2 + seed, 0.1)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(frame))
    stakes = [{}, {"class_weight": {"c000": 3}}, {"costs": {"c001": {"c000": 4}}}, {}][seed]
    model = rw.learn(frame, method=method, weights=weights, **stakes)
    counts = np.zeros_like(model.stats)
    for row, weight in zip(frame.to_dicts(), weights, strict=True):
        first = next(at for at, rule in enumerate(model.rules) if meets(rule, row))
        counts[first, model.classes.index(row["y"])] += weight
    assert model.size > 1 and model.stats == pytest.approx(counts)
    costs = np.array(model.costs or 1 - np.eye(len(model.classes)))
    assert (model.outputs @ costs).argmin(axis=1).tolist() == model.decisions.tolist()


def ground_of(frame):
    table = prepare(frame, Roles(), Reading())
    return Ground(table, table.weights, 1)


def passing_rows(ground, body):
    return np.unpackbits(ground.cover(body).view(np.uint8), bitorder="little").view(bool)


@seeds
def test_the_first_test_has_the_best_foil_gain(seed):
    frame = random_table(seed, 700, 2, 0.1 * (seed % 2))
    ground = ground_of(frame)
    good, is_good = ground.members[0], ground.labels == 0

    def gain(passes):
        hits = (passes & is_good).sum()
        return hits and hits * math.log2(hits / passes.sum() / is_good.mean())

    gains = []
    for column, values in zip(ground.table.schema.columns, ground.table.values, strict=True):
        gains += [gain(np.isnan(values)), gain(~np.isnan(values))]
        for value in np.unique(values):
            tests = (values <= value, values > value) if column.has_order else (values == value,)
            gains += map(gain, tests)
    test = next(Search(ground).grow(Aim(FOIL), good, ground.everyone & ~good))
    assert gain(passing_rows(ground, [test])[: len(frame)]) == pytest.approx(max(gains))


@seeds
def test_an_amendment_is_the_best_change_to_one_column(seed):
    ground = ground_of(random_table(seed, 64, 2, 0.1, values=(4, 9)))
    search, good = Search(ground), ground.members[0]
    body = merged(itertools.islice(search.grow(Aim(FOIL), good, ground.everyone & ~good), 2))
    gains, best = np.random.default_rng(seed).normal(size=64), -math.inf
    for at, values in enumerate(ground.table.values):
        others = passing_rows(ground, [test for test in body if test.column != at])
        known = np.unique(values[~np.isnan(values)])
        sets = (own for size in range(8) for own in itertools.combinations(known, size))
        if ground.has_order[at]:
            sets = (known[low:high] for high in range(10) for low in range(high + 1))
        gaps = max(gains[others & np.isnan(values)].sum(), 0)
        best = max(best, *(gains[others & np.isin(values, own)].sum() + gaps for own in sets))
    rows = np.arange(64, dtype=np.int32)
    each = Gains(rows, rows * 0, gains[:, None].copy(), np.zeros(1))
    amended = search.amend(body, ground.everyone, each, 0.0)
    assert gains[passing_rows(ground, amended)].sum() == pytest.approx(best)


@seeds
def test_a_rule_is_placed_where_it_saves_most(seed):
    ground = ground_of(random_table(seed, 128, 3))
    prior, (added, left_out) = ground.totals / 128, (5.0, 0.5) if seed % 2 else (1.0, 0.0)
    search, listing = Search(ground), Listing(ground, Odds(prior, added, left_out))
    bodies = [
        (test,)
        for good in ground.members.values()
        for test in itertools.islice(search.grow(Aim(FOIL), good, ground.everyone & ~good), 2)
    ]

    def loss(bodies):
        firsts = np.argmax([passing_rows(ground, body) for body in [*bodies, ()]], axis=0)
        total = 0.0
        for rule in set(firsts):
            counts = np.bincount(ground.labels[firsts == rule], minlength=3)
            counted = (counts - left_out).clip(0) + added * prior
            total -= counts @ np.log2(counted / (counts.sum() - left_out + added))
            second, first = sorted(counts)[-2:]
            lead = (first - second) / (first + second)
            rounded = lead if lead >= 0.4 else lead**2 / 0.8 + 0.2
            total += counts.sum() - (first + second) * (1 + rounded) / 2
        return total

    for body in bodies:
        listing.insert(len(listing.bodies) // 2, body)
    new, rest = listing.pop(seed % len(bodies)), listing.bodies
    losses = [loss([*rest[:at], new, *rest[at:]]) for at in range(len(bodies))]
    saved, position = listing.placing(ground.cover(new))
    assert listing.loss() == pytest.approx(loss(rest))
    assert loss(rest) - saved == pytest.approx(losses[position])
    assert losses[position] == pytest.approx(min(losses)) or min(losses) == loss(rest)


def planted(rows, noise, seed=0):
    random = np.random.default_rng(seed)
    x, colour = random.uniform(0, 10, (4, rows)).round(2), random.choice(list("rgbk"), rows)
    y = ((x[0] > 6) & (x[1] <= 5) | (colour == "k") & (x[2] > 5)) ^ (random.random(rows) < noise)
    return pl.DataFrame({**{f"x{at}": own for at, own in enumerate(x)}, "colour": colour, "y": y})


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "rules"},
        {"method": "ripper"},
        {"method": "c45-rules"},
        {"method": "c45-rules", "estimate": "validation"},
        {"method": "c45-rules", "combining": "vote"},
    ],
    ids=str,
)
def test_planted_rules_are_found_under_noise(settings):
    model = rw.learn(planted(3000, 0.05), **settings)
    assert errors(model, planted(2000, 0, 1)) < 20 and model.size <= (
        12 if "combining" in settings else 8
    )


def test_much_noise_gives_few_rules():
    sizes = [rw.learn(planted(10_000, 0.5, seed), method="rules").size for seed in range(10)]
    assert np.mean(sizes) < 2


def test_too_many_classes_are_refused():
    frame = {"x": np.arange(3003) ** 2, "y": [f"c{row // 3}" for row in range(3003)]}
    with pytest.raises(rw.RulewoodError, match="at most 1,000 classes, not 1,001"):
        rw.learn(frame, method="rules")


def test_columns_that_tell_only_together():
    frame = pl.DataFrame({"a": [0, 0, 1, 1] * 100, "b": [0, 1] * 200, "y": list("abba") * 100})
    assert errors(rw.learn(frame, method="rules"), frame) == 0


@pytest.mark.parametrize("method", LISTS)
def test_a_column_that_is_empty_in_one_fold(method):
    frame = planted(100, 0).with_columns(rare=pl.Series([1.5, 2.5] + [None] * 98))
    table = prepare(frame, Roles(target="y"), Reading()).take(np.arange(2, 100))
    model = METHODS[method]().learn(table)
    assert model.size > 1 and "rare" not in [model.schema.columns[at].name for at in model.used]


@pytest.mark.parametrize("seed", range(56, 64))
def test_heavy_weights_leave_no_rule_without_rows(seed, tmp_path):
    frame = random_table(seed, 200, 3, 0.25, values=(9, 9, 9))
    frame = frame.cast({"y": pl.Enum(["unused", "c000", "c001", "c002"])})
    weights = np.random.default_rng(seed).random(200) * 10 ** (1 + seed % 8 * 1.5)
    rw.save(model := rw.learn(frame, method="rules", weights=weights), tmp_path / "rules.txt")
    assert model.rows[:-1].all() and rw.load(tmp_path / "rules.txt").size == model.size


@pytest.mark.parametrize("method", ["rules", "ripper"])
def test_a_large_table_is_sampled_and_threads_change_nothing(method):
    frame = planted(60_000, 0.05).sort("x0")
    one, other = (rw.learn(frame, method=method, n_jobs=count) for count in (1, 2))
    assert str(one) == str(other) and errors(one, planted(2000, 0, 1)) < 10


def test_ripper_leaves_the_commonest_class_to_the_default():
    frame = pl.DataFrame(
        {"x": [1] * 30 + [2] * 90 + [3] * 15, "y": list("a" * 30 + "b" * 90 + "c" * 15)}
    )
    assert read_rules(rw.learn(frame, method="ripper"))[:-1] == [
        ("x > 2.5", "c"),
        ("x <= 1.5", "a"),
    ]


def test_c45_rules_drop_a_condition_from_the_top_of_a_path():
    rows = [(a, b, c, a or (b and c)) for a, b, c in itertools.product([False, True], repeat=3)]
    frame = pl.DataFrame(rows * 10, list("abcy"), orient="row")
    assert "a is false" in str(rw.learn(frame, method="c45")).splitlines()[2]
    model = rw.learn(frame, method="c45-rules", combining="vote")
    assert ("b is true and c is true", True) in read_rules(model)


@pytest.mark.parametrize("most", [1, 2, 5])
def test_max_rules_counts_the_default(most):
    frame = random_table(0, 2000, 4)
    assert rw.learn(frame, method="rules", max_rules=most).size == most


def test_a_rare_class_is_ranked_though_never_likeliest(caplog):
    random = np.random.default_rng(0)
    x = random.uniform(size=(2, 20_000))
    rate = np.where(x[0] > 0.9, 0.12, np.where(x[1] > 0.7, 0.03, 0.003))
    frame = pl.DataFrame({"a": x[0], "b": x[1], "y": random.random(20_000) < rate})
    model = rw.learn(frame[:14_000], method="rules")
    assert not model.predict(frame).any() and "always predicts" in caplog.text
    assert rw.evaluate(model, frame[14_000:]).auc > 0.8


def test_a_leaked_column_is_noted(caplog):
    frame = planted(500, 0.2)
    rw.learn(frame.select(pl.col("y").alias("later") * 7, pl.all()), method="rules")
    assert "'later' alone explains 100%" in caplog.text


@pytest.mark.parametrize("method", ["rules", "ripper"])
def test_a_threshold_among_many_values_is_exact(method):
    x = np.random.default_rng(0).random((2, 30_000))
    frame = pl.DataFrame({"a": x[0], "b": x[1], "y": (x[0] > 0.31416) & (x[1] <= 0.2718)})
    assert errors(rw.learn(frame, method=method), frame) == 0


@pytest.mark.parametrize("method", ["bayes", "hyperpipes", "oner"])
def test_the_limit_on_weights_holds_for_all_of_a_stream(method):
    rows = np.arange(200_000)
    frame = pl.DataFrame({"x": rows % 3, "w": np.full(len(rows), 5.1e9), "y": rows % 2 == 0})
    with pytest.raises(rw.RulewoodError, match=r"the weights sum to 1\.02e\+15"):
        rw.learn(frame, method=method, weights="w", stream=True)


def test_among_many_classes_noise_pays_for_few_rules_and_a_key_for_all():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 100, 3000)
    frame = pl.DataFrame(rng.normal(size=(len(y), 6))).with_columns(y="k" + pl.Series(y).cast(str))
    noise = rw.learn(frame[:1500], method="rules")
    own = frame["y"][1500:].to_numpy()[:, None] == np.array(noise.classes)
    assert noise.size < 1500 / 10
    assert -np.log2(noise.predict_proba(frame[1500:])[own]).mean() < np.log2(100) + 1
    keyed = frame.with_columns(column_0=y + rng.random(len(y)) / 2)
    model = rw.learn(keyed[:1500], method="rules")
    assert (model.predict(keyed[1500:]) == keyed["y"][1500:].to_numpy()).mean() > 0.95
    assert np.median(model.predict_proba(keyed[1500:]).max(axis=1)) > 0.8
