"""Naive Bayes against the worked values, scikit-learn, SciPy and its own printed table."""

import json
import math
import pickle
import re

import numpy as np
import polars as pl
import pytest
from samples import random_table
from scipy import sparse, stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from textbook import WEATHER, WEATHER_NUMERIC

import rulewood as rw

DENSITIES = ["auto", "normal", "lognormal", "poisson", "intervals", "kernel"]
seeds = pytest.mark.parametrize("seed", range(4))


def bayes(data, target=None, **settings):
    return rw.learn(data, target, "bayes", **settings)


def chance(model, row, label):
    return model.predict_proba({name: [it] for name, it in row.items()})[
        0, model.classes.index(label)
    ]


def close(one, other):
    return abs(one - other).max() < 1e-9


WINDY = WEATHER["windy"][1]
DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": WINDY}


@pytest.mark.parametrize(
    ("settings", "row", "expected"),
    [
        ({"alpha": 0}, DAY, 0.2046),
        ({"alpha": 0}, {**DAY, "outlook": None}, 0.4098),
        ({"alpha": 0}, {**DAY, "outlook": "foggy"}, 0.4098),
        ({}, DAY, 0.2799),
        ({"prior_alpha": 1}, DAY, 0.2647),
    ],
)
def test_the_weather(settings, row, expected):
    assert round(chance(bayes(WEATHER, **settings), row, "yes"), 4) == expected


def test_the_numeric_weather():
    model = bayes(WEATHER_NUMERIC, alpha=0, density="normal")
    row = {**DAY, "temperature": 66, "humidity": 90}
    assert round(chance(model, row, "yes"), 4) == 0.2079
    assert re.search(r"temperature \(normal\)\n  mean .*\b73\b.*\n  deviation .*6\.164", str(model))
    evidence = model.evidence(pl.DataFrame([row]), "yes").select("temperature", "humidity")
    assert np.exp(evidence.row(0)) == pytest.approx([0.0340 / 0.0279, 0.0221 / 0.0380], rel=4e-3)


def test_the_bag_of_colours():
    texts = ["yellow yellow yellow blue"] * 2 + ["yellow" + " blue" * 9]
    model = bayes({"bag": texts, "y": list("aab")}, alpha=0, types={"bag": "text"})
    row = {"bag": "blue yellow blue"}
    assert round(chance(model, row, "a"), 4) == 0.5365
    assert math.exp(model.evidence(pl.DataFrame([row]))["bag"][0]) == pytest.approx(9 / 64 / 0.243)


def test_the_m_estimate_and_given_priors():
    frame, row = WEATHER["outlook", "play"], {"outlook": "overcast"}
    given = {"level_priors": {"outlook": {"overcast": 0.5}}, "priors": {"no": 0.8}}
    for settings, share, prior in (({}, 4 / 14, 9 / 14), (given, 0.5, 0.2)):
        yes, no = prior * (4 + 3 * share) / 12, (1 - prior) * 3 * share / 8
        assert chance(bayes(frame, m=3, **settings), row, "yes") == pytest.approx(yes / (yes + no))


@seeds
def test_categories_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    X, y, weights = random.integers(0, 5, (300, 4)), random.integers(0, 3, 300), random.random(300)
    types = {f"x{at}": "category" for at in range(4)}
    ours = rw.NaiveBayesClassifier(alpha=0.3, types=types).fit(X, y, weights * 3)
    assert close(
        ours.predict_proba(X), CategoricalNB(alpha=0.3).fit(X, y, weights * 3).predict_proba(X)
    )


@seeds
def test_normals_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, 3, 3000)
    X = random.normal(y[:, None], 1 + y[:, None], (3000, 4)) * [1, 1e-6, 1e6, 1] + [0, 0, 0, 1e4]
    theirs = GaussianNB(var_smoothing=0).fit(X, y)
    theirs.var_ *= (theirs.class_count_ / (theirs.class_count_ - 1))[:, None]  # It divides by n.
    assert close(bayes(X, y, density="normal").predict_proba(X), theirs.predict_proba(X))


def documents(seed, count=200):
    random = np.random.default_rng(seed)
    y, words = random.integers(0, 3, count), np.array([f"w{at}" for at in range(60)])
    chances = random.dirichlet(np.ones(60) / 2, 3)
    return [" ".join(random.choice(words, random.integers(6, 20), p=chances[it])) for it in y], y


@pytest.mark.parametrize(
    ("words", "peer"), [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB)]
)
@seeds
def test_words_agree_with_scikit_learn(words, peer, seed):
    (texts, y), (new, _) = documents(seed), documents(seed + 9)
    new[0] += " unheard"
    counter = CountVectorizer()
    counts = counter.fit_transform(texts)
    expected = peer(alpha=0.5).fit(counts, y).predict_proba(counter.transform(new))
    model = bayes({"text": texts, "y": y}, alpha=0.5, words=words)
    assert close(model.predict_proba({"text": new}), expected)
    fitted = rw.NaiveBayesClassifier(alpha=0.5, words=words).fit(sparse.csc_array(counts), y)
    assert close(fitted.predict_proba(counter.transform(new)), expected)


@pytest.mark.parametrize("density", ["lognormal", "poisson", "kernel"])
def test_other_densities_agree_with_scipy(density):
    random = np.random.default_rng(0)
    y = np.arange(4000) % 2
    x = {
        "lognormal": random.lognormal(y, 1 + y / 2),
        "poisson": random.poisson(3 + y),
        "kernel": random.normal(y, 1),
    }[density]
    new = np.quantile(x, [0.225, 0.425, 0.625, 0.825], method="lower")
    shape = {
        "lognormal": lambda own: stats.lognorm(np.log(own).std(ddof=1), 0, stats.gmean(own)).pdf,
        "poisson": lambda own: stats.poisson(own.mean()).pmf,
        "kernel": lambda own: stats.gaussian_kde(own, 0.5 * len(own) ** -0.2),
    }[density]
    first, second = (shape(x[y == label])(new) for label in (0, 1))
    found = bayes({"x": x, "y": y}, density=density).predict_proba({"x": new})[:, 0]
    assert found == pytest.approx(
        first / (first + second), abs=0.02 if density == "kernel" else 1e-9
    )


def test_the_shape_is_chosen_from_the_data():
    random = np.random.default_rng(0)
    y = np.arange(3000) % 2
    columns = {
        "bell": random.normal(y, 1 + y),
        "pay": random.lognormal(y, 1 + y),
        "visits": random.poisson(1 + y),
        "band": random.random(3000) + np.where(random.random(3000) < 0.8, y, 1 - y),
    }
    text = str(bayes({**columns, "y": y}))
    assert all(it in text for it in ("bell (normal)", "pay (lognormal)", "visits (poisson)"))
    assert re.search(r"\nband\n  band <= (1|0\.99\d*|1\.00\d*) .*\n  band > .*\n\n", text)


@seeds
def test_the_printed_table_gives_the_probabilities(seed):
    frame = random_table(seed, 200, 3, 0.1, values=())
    model = bayes(frame)
    prior, *sections = str(model).split("\n\n")[1:-1]

    def figures(line):
        return np.array(re.findall(r"(\S+) \(", line), float)

    lines = {(it.split()[0], line.split()[0]): line for it in sections for line in it.splitlines()}
    for row, found in zip(frame.to_dicts(), model.predict_proba(frame), strict=True):
        product = figures(prior) * math.prod(
            figures(lines[it]) for it in row.items() if it in lines
        )
        assert found == pytest.approx(product / product.sum(), abs=0.005)


@seeds
def test_the_evidence_adds_up_to_the_log_odds(seed):
    frame = random_table(seed, 200, 3, 0.1).insert_column(0, pl.Series("text", documents(seed)[0]))
    model = bayes(frame)
    evidence, chances = model.evidence(frame), np.sort(model.predict_proba(frame), axis=1)
    assert evidence["(for)"].to_list() == model.predict(frame).tolist() and "text" in evidence
    assert close(evidence[:, 2:].to_numpy().sum(axis=1), np.log(chances[:, -1] / chances[:, -2]))


@pytest.mark.parametrize("density", DENSITIES)
def test_a_constant_column_leaves_the_priors(density):
    model = bayes({"x": [4, 4, 4], "y": list("abb")}, density=density)
    assert model.predict_proba({"x": [4, 5]}) == pytest.approx(np.array([[1 / 3, 2 / 3]] * 2))


@pytest.mark.parametrize("density", ["auto", "normal", "intervals", "kernel"])
@pytest.mark.parametrize("scale", [1e6, 2.0**-900, 2.0**1000])
def test_units_change_nothing(density, scale):
    frame = random_table(0, 300).with_columns(
        x0=pl.Series(np.random.default_rng(0).normal(size=300))
    )
    scaled = frame.with_columns(pl.col("x0") * scale)
    one, other = (bayes(it, density=density).predict_proba(it) for it in (frame, scaled))
    assert abs(one - other).max() < (0.02 if density in ("auto", "kernel") else 1e-9)


@pytest.mark.parametrize("density", DENSITIES)
def test_odd_values_give_probabilities(density):
    x = [1, 2, 3, 3, 3, 50, math.inf, None] * 5
    labels = pl.Series(list("aabbbcac") * 5, dtype=pl.Enum(["none", *"abc"]))
    model = bayes({"x": x, "y": labels}, density=density, alpha=0)
    found = model.predict_proba({"x": [-math.inf, -1e308, -1, 0, 2.5, 1e308, math.inf, None]})
    assert found.sum(axis=1) == pytest.approx(1) and not found[:, 0].any()


def test_without_smoothing_the_fewest_impossibilities_win():
    model = bayes({"a": list("pq"), "b": list("pq"), "c": list("pq"), "y": list("st")}, alpha=0)
    assert model.predict_proba({"a": ["p"], "b": ["q"], "c": ["q"]}).tolist() == [[0, 1]]


def test_costs_choose_the_class():
    model = bayes(WEATHER, costs={"yes": {"no": 3}})
    assert model.predict(pl.DataFrame([DAY])).tolist() == ["yes"] and "costs 3" in str(model)


def test_selection_drops_copies_and_noise():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 2000)
    one, other, noise = random.normal(size=(3, 2000)) + np.outer([1, 1, 0], y)
    frame = {"one": one, "copy": one, "again": one, "other": other, "noise": noise, "y": y}
    model = bayes(frame, select_columns=True, density="normal")
    assert [model.schema.columns[at].name for at in model.used] == ["one", "other"]


@pytest.mark.parametrize("words", ["multinomial", "bernoulli"])
@seeds
def test_batches_give_the_model_of_all_rows(words, seed):
    frame = random_table(seed, 200, 3, 0.1).insert_column(0, pl.Series("text", documents(seed)[0]))
    frame = frame.cast({pl.Enum: pl.String}).sort("y", "x5", descending=True)
    X, y, settings = frame.drop("y"), frame["y"], {"words": words, "density": "normal"}
    batched = rw.NaiveBayesClassifier(**settings)
    for rows in (slice(0, 30), slice(30, 31), slice(31, 200)):
        batched.partial_fit(X[rows], y[rows])
    whole = rw.NaiveBayesClassifier(**settings).fit(X, y)
    assert close(batched.predict_proba(X), whole.predict_proba(X))
    assert batched.predict(X).tolist() == whole.predict(X).tolist()


def test_declared_classes_have_columns_from_the_first_batch():
    fitted = rw.NaiveBayesClassifier().partial_fit([[1.0], [2.0]], [5, 5], classes=[7, 5])
    assert fitted.predict_proba([[1.0]]).tolist() == [[1, 0]]
    assert fitted.partial_fit([[8.0], [9.0]], [7, 7]).predict([[1], [9]]).tolist() == [5, 7]


def batched(*batches, **settings):
    fitted = rw.NaiveBayesClassifier(**settings)
    for X, y in batches:
        fitted.partial_fit(pl.DataFrame(X) if isinstance(X, dict) else X, list(y))
    return fitted


def test_later_classes_are_told_apart_as_written():
    fitted = batched(([[1], [2]], "aa"), ([[8], [9]], "AA"))
    assert fitted.predict([[1], [9]]).tolist() == ["a", "A"]


@pytest.mark.parametrize(
    "cells",
    [["25/01/2024", "26/01/2024", "01/02/2024", "03/02/2024"], ["1,5", "2,5", "3,250", "4,125"]],
)
def test_later_batches_are_spelled_as_the_first(cells):
    fitted = batched(({"x": cells[:2]}, "aa"), ({"x": cells[2:]}, "bb"))
    assert str(fitted.model_) == str(batched(({"x": cells}, "aabb")).model_)


def test_a_later_batch_may_be_dense_or_have_no_word():
    counts = np.array([[2, 0], [0, 3]])
    dense = batched((sparse.csr_array(counts), "ab"), (counts, "ab"))
    assert dense.model_.factors[0].counts.tolist() == (2 * counts).tolist()
    assert batched((["hi there", "buy now"], "ab"), (["?!"], "b")).model_.totals.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        ((np.ones((1, 1)), "a"), "lacks 'c'"),
        (({"c": ["u"]}, [1]), "all texts or all numbers"),
        (({"c": [f"v{at}" for at in range(65_000)]}, "a" * 65_000), "limit of 65,000"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(later, message):
    with pytest.raises(rw.RulewoodError, match=message):
        batched(({"c": ["u", "u"]}, "ab"), later)


def test_an_unselected_text_leaves_no_words():
    X = {"note": [f"secret{at} was here that day" for at in range(60)], "x": np.arange(60) % 2}
    model = batched((X, "ab" * 30), select_columns=True).model_
    assert model.used and b"secret" not in pickle.dumps(model)


@pytest.mark.parametrize("X", [["the same words"] * 20, sparse.csr_array((20, 3))])
def test_documents_that_tell_nothing_give_the_priors(X):
    fitted = rw.NaiveBayesClassifier(select_columns=True).fit(X, list("abbb") * 5)
    assert fitted.predict_proba(X)[0] == pytest.approx([0.25, 0.75])


def test_a_kernel_copies_no_training_value():
    x = np.random.default_rng(0).normal(size=18)
    (factor,) = bayes({"x": x, "y": list("ab") * 9}, density="kernel").factors
    assert not np.isin(factor.centres, x).any()


def test_a_class_too_rare_for_the_sample_keeps_its_column():
    y = np.isin(np.arange(200_000), [5, 70_005, 140_005, 190_005])
    model = bayes({"x": y * 500.0, "y": y})
    assert model.predict({"x": [0, 500]}).tolist() == [False, True]


def test_printed_means_are_fine_enough_for_their_deviations():
    x = 1000 + np.array([1, 2, 3, 7, 8, 9]) / 1e4
    text = str(bayes({"x": x, "y": list("aaabbb")}, density="normal"))
    assert re.search(r"mean +1000.0002 +1000.0008\n", text)


def test_a_cut_printout_shows_short_columns_before_long_ones():
    table = {"town": [f"t{at % 50}" for at in range(200)], "sex": list("fm") * 100}
    assert "\nsex\n" in bayes({**table, "y": list("ab") * 100}).text(20)


@pytest.mark.parametrize(
    ("words", "remark"), [("multinomial", "each time"), ("bernoulli", "lacks")]
)
def test_the_printout_says_how_words_count(words, remark):
    assert remark in str(bayes(*documents(0), words=words))


@pytest.fixture(scope="module")
def mixed():
    frame = random_table(0, 200, 3, 0.1).insert_column(0, pl.Series("text", documents(0)[0]))
    return frame, bayes(frame, density={"x0": "normal", "x1": "kernel"}, m=2, words="bernoulli")


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("tally", "column", 99),
        ("tally", "counts", [[1.0]] * 3),
        ("tally", "cuts", [2.0, 1.0]),
        ("curve", "moments", []),
        ("words", "name", "x0"),
        ("words", "rows", [1.0]),
        ("words", "smoothing", {"alpha": -1}),
    ],
)
def test_a_damaged_file_is_refused(mixed, tmp_path, kind, field, value):
    rw.save(mixed[1], path := tmp_path / "model.json")
    file = json.loads(path.read_text("utf-8"))
    next(it for it in file["factors"] if it["kind"] == kind)[field] = value
    path.write_text(json.dumps(file), "utf-8")
    with pytest.raises(rw.RulewoodError, match="damaged"):
        rw.load(path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"density": {"humidty": "normal"}}, "humidity"),
        ({"density": {"humidity": "gauss"}}, "no shape 'gauss'"),
        ({"density": {"outlook": "normal"}}, "does not hold numbers"),
        ({"priors": {"yes": 0.7, "no": 0.7}}, "sum to 1, not 1.4"),
        ({"alpha": 2, "m": 2}, "only one"),
        ({"level_priors": {"outlook:sunny": 0.5}}, "needs m"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(rw.RulewoodError, match=message):
        bayes(WEATHER_NUMERIC, **settings)


def test_a_density_that_cannot_hold_the_values_is_refused():
    with pytest.raises(rw.RulewoodError, match="'x' cannot be poisson"):
        bayes({"x": [0.5, 2], "y": list("ab")}, density="poisson")
