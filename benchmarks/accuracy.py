"""Accuracy and size of the trees beside the peers' recorded results, on the same folds.

python benchmarks/accuracy.py [classes] [ranking] [large] [numbers] [oblique]
"""

import logging
import sys
import warnings

import numpy as np
import polars as pl
from peers import c50, fastest
from scipy import stats
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from workloads import DATA, bank_marketing, split

import rulewood as rw
from rulewood.layout import columns_text
from rulewood.models.conditions import Levels

REFERENCE = DATA.parent / "reference"
warnings.filterwarnings("ignore", "The least populated class")


def show(*lines):
    print(columns_text([[str(cell) for cell in line] for line in lines]), end="\n\n", flush=True)


def geometric(values):
    return float(np.exp(np.log(values).mean()))


def lead(own, theirs):
    """The mean difference, and its paired 95% interval."""
    low, high = stats.ttest_rel(own, theirs).confidence_interval()
    return f"{(low + high) / 2:+.2f}, {low:+.2f} to {high:+.2f}"


def folded(frame, folds, **settings):
    """Each row's prediction from the model that did not see it, and the models."""
    y = frame[:, -1].to_numpy()
    said, models = np.empty(len(y), y.dtype if y.dtype == object else float), []
    for train, test in folds.split(y, y):
        models.append(rw.learn(frame[train], **settings))
        said[test] = models[-1].predict(frame[test])
    return y, said, models


def levels_listed(models):
    """For each test of a category of four or more levels, the length of its shorter list."""
    for model in models:
        lengths = {}
        for node, _, condition in model.walk():
            if isinstance(condition, Levels) and len(condition.column.levels) >= 4:
                lengths.setdefault(model.parents[node], []).append(max(len(condition.codes), 1))
        yield from map(min, lengths.values())


def classes(method="tree"):
    peers = pl.read_csv(REFERENCE / "classification.csv")
    results, listed = [], []
    for name in sorted(peers["set"].unique()):
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        y, said, models = folded(rw.read(DATA / f"uci/{name}.arff"), folds, method=method)
        results.append([100 * np.mean(y == said), np.mean([model.size for model in models])])
        for peer in ("c50-tree", "rpart-cv"):
            results[-1] += peers.filter(set=name, learner=peer).select("accuracy", "size").row(0)
        listed += [np.mean(own)] if (own := list(levels_listed(models))) else []
    results = np.array(results)
    lines = [["Sets", method, "C5.0", "rpart", "Lead over C5.0, 95% interval"]]
    # The default tree's constants were chosen on the odd-numbered sets, in alphabetical order.
    parts = {"chosen on": results[::2], "confirmed on": results[1::2], "all": results}
    for title, part in parts.items():
        scores = [
            f"{part[:, at].mean():.2f}% at {geometric(part[:, at + 1]):.1f}" for at in (0, 2, 4)
        ]
        lines.append([f"{title} ({len(part)})", *scores, lead(part[:, 0], part[:, 2])])
    show(*lines)
    print(f"Levels listed in a test of four or more: {np.mean(listed):.2f} (mean over sets)\n")


def ranking():
    telco = rw.read(DATA / "messy/telco-churn.csv")
    bank = bank_marketing()
    no, yes = bank.filter(y="no"), bank.filter(y="yes")
    kept = np.random.default_rng(0).choice(len(yes), round(len(no) * 2 / 98), replace=False)
    jobs = {
        "telco-churn, 8 leaves": (telco, {"max_leaf_nodes": 8}),
        "bank-marketing, 12 leaves": (bank, {"max_leaf_nodes": 12}),
        "telco-churn, no setting": (telco, {}),
        "bank-marketing, no setting": (bank, {}),
        "bank-marketing at 2%, no setting": (pl.concat([no, yes[kept]]), {}),
    }
    ranked(jobs)


def ranked(jobs):
    lines = [["Ten 70/30 splits", "AUC", "Lift", "Size"]]
    for title, (frame, settings) in jobs.items():
        found, y = [], frame[:, -1].to_numpy()
        for seed in range(10):
            train, test = train_test_split(
                np.arange(len(y)), test_size=0.3, stratify=y, random_state=seed
            )
            scores = rw.evaluate(rw.learn(frame[train], **settings), frame[test])
            found.append((scores.auc, scores.lift, scores.size))
        auc, lift, size = np.mean(found, axis=0)
        lines.append([title, f"{auc:.4f}", f"{lift:.2f}", f"{size:.1f}"])
    show(*lines)


def large():
    lines = [["Large tables", "Learner", "Accuracy", "Leaves", "Seconds"]]
    for name in ("adult", "flights", "census-income"):
        train, test = split(name)
        rw.learn(train[:2000])
        seconds, model = fastest(lambda train=train: rw.learn(train))
        results = {
            "tree": (seconds, rw.evaluate(model, test).accuracy, model.size),
            "C5.0": c50(train, test),
        }
        for learner, (seconds, accuracy, leaves) in filter(lambda it: it[1], results.items()):
            lines.append([name, learner, f"{accuracy:.2%}", leaves, f"{seconds:.3f}"])
    show(*lines)


def numbers():
    peers = pl.read_csv(REFERENCE / "regression.csv")
    pairs = {"tree": "weka-M5P-R", "model-tree": "weka-M5P"}
    results = {}
    for name in sorted(peers["set"].unique()):
        frame, results[name] = rw.read(DATA / f"regression/{name}.arff"), []
        for method, peer in pairs.items():
            folds = KFold(10, shuffle=True, random_state=0)
            y, said, models = folded(frame, folds, method=method, task="regression")
            results[name].append(
                (np.mean((y - said) ** 2) ** 0.5, np.mean([it.size for it in models]))
            )
            results[name].append(peers.filter(set=name, learner=peer).select("rmse", "size").row(0))
    results["geometric mean"] = np.exp(np.log(list(results.values())).mean(axis=0))
    lines = [
        [name, *(f"{rmse:.4g} at {size:.1f}" for rmse, size in row)]
        for name, row in results.items()
    ]
    show(["RMSE at leaves", "tree", "M5P-R", "model-tree", "M5P"], *lines)


def oblique():
    published = {"breast-w": "96.2% at 2.8", "iris": "94.7% at 3.1", "diabetes": "74.4% at 5.4"}
    lines = [["Ten 5-fold runs", "oblique", "OC1, as published"]]
    for name, theirs in published.items():
        frame, found = rw.read(DATA / f"uci/{name}.arff").drop_nulls(), []
        for seed in range(10):
            y, said, models = folded(
                frame, KFold(5, shuffle=True, random_state=seed), method="oblique"
            )
            found.append((np.mean(y == said), np.mean([model.size for model in models])))
        lines.append([name, "{:.1%} at {:.1f}".format(*np.mean(found, axis=0)), theirs])
    show(*lines)


if __name__ == "__main__":
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (classes, ranking, large, numbers, oblique)}
    for name in sys.argv[1:] or parts:
        parts[name]()
