"""Naive Bayes beside its peers: accuracy, the published results on adult, and speed.

python benchmarks/bayes.py [classes] [adult] [speed]
"""

import logging
import sys

import numpy as np
import polars as pl
from accuracy import REFERENCE, folded, lead, show
from peers import fastest
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from workloads import DATA

import rulewood as rw

FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)


def accuracy(frame, **settings):
    y, said, _ = folded(frame, FOLDS, method="bayes", **settings)
    return 100 * np.mean(y == said)


def classes():
    peers = pl.read_csv(REFERENCE / "classification.csv").sort("set")
    frames = [rw.read(DATA / f"uci/{name}.arff") for name in peers["set"].unique().sort()]
    theirs = peers.filter(learner="weka-NaiveBayes-K")["accuracy"].to_numpy()
    lines = [
        ["Setting", "Accuracy", "Odd sets", "Even sets", f"Lead over Weka's {theirs.mean():.2f}"]
    ]
    for settings in (
        {},
        {"select_columns": True},
        *({"density": it} for it in ("normal", "intervals", "kernel")),
    ):
        own = np.array([accuracy(frame, **settings) for frame in frames])
        means = (f"{part.mean():.2f}" for part in (own, own[::2], own[1::2]))
        lines.append([settings or "none", *means, lead(own, theirs)])
    show(*lines)
    print(f"SMS messages: {accuracy(rw.read(DATA / 'text/sms_spam.csv')['text', 'type']):.2f}\n")


def adult():
    """Its own split, without the rows that have unknowns."""
    train, test = (rw.read(DATA / f"c45/adult.{part}").drop_nulls() for part in ("data", "test"))
    jobs = [
        ({"method": "oner"}, "19.54%"),
        ({"method": "bayes"}, "16.12%"),
        ({"method": "bayes", "select_columns": True}, "14.05%"),
    ]
    errors = [1 - rw.evaluate(rw.learn(train, **settings), test).accuracy for settings, _ in jobs]
    lines = ([it, f"{error:.2%}", theirs] for (it, theirs), error in zip(jobs, errors, strict=True))
    show([f"{len(train):,} and {len(test):,} rows", "Errors", "Published"], *lines)


def speed(rows=1_000_000, width=20):
    """Fit, then predict the same rows."""
    random = np.random.default_rng(0)
    lines = [["Job", "Classes", "scikit-learn", "Estimator", "rw.learn", "Times as fast"]]
    for count in (2, 10):
        y = random.integers(0, count, rows)
        numbers = random.normal(size=(rows, width)) + random.normal(size=(count, width))[y] / 3
        codes = (numbers * 2 + 5).clip(0, 9).astype(np.int64)
        jobs = {
            "normal": (GaussianNB(), numbers, {"density": "normal"}),
            "numbers, by default": (GaussianNB(), numbers, {}),
            "categories": (
                CategoricalNB(),
                codes,
                {"types": {f"x{at}": "category" for at in range(width)}},
            ),
        }
        for title, (peer, X, settings) in jobs.items():
            ways = (
                lambda peer=peer, X=X, y=y: peer.fit(X, y).predict(X),
                lambda X=X, y=y, it=settings: rw.NaiveBayesClassifier(**it).fit(X, y).predict(X),
                lambda X=X, y=y, it=settings: rw.learn(X, y, "bayes", **it).predict(X),
            )
            times = [fastest(way)[0] for way in ways]
            ratio = f"{times[0] / max(times[1:]):.1f}"
            lines.append([title, count, *(f"{seconds:.3f}" for seconds in times), ratio])
    show(*lines)


if __name__ == "__main__":
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (classes, adult, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
