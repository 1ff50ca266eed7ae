"""Time every method, through every interface, on tables of awkward shapes.

python benchmarks/shapes.py [--shapes NAME ...] [--methods NAME ...] [--commands]

Figures are milliseconds, and microseconds for one row. A dash is an operation that is refused.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulewood as rw
from rulewood.layout import columns_text
from rulewood.learners import METHODS

SHAPES = {
    "tiny": {"rows": 20, "numbers": 2, "levels": (3, 3)},
    "usual": {"rows": 5_000},
    "long": {"rows": 50_000},
    "wide": {"rows": 1_000, "numbers": 4_000, "levels": (4,) * 1_000},
    "classes": {"rows": 10_000, "classes": 200},
    "levels": {"rows": 50_000, "levels": (3, 8, 10_000)},
    "gaps": {"rows": 5_000, "gaps": 0.5},
}
SETTINGS = {"optimal": {"max_depth": 2}}
ESTIMATORS = {
    kind.name: kind
    for kind in (
        getattr(rw, name) for name in rw.__all__ if name.endswith(("fier", "TreeRegressor"))
    )
    if kind is not rw.TreeRegressor
}
# What a user of scikit-learn would fit in each method's place.
PEERS = {
    "model-tree": [DecisionTreeRegressor(min_samples_leaf=4)],
    "bayes": [SimpleImputer(), GaussianNB()],
    "majority": [DummyClassifier()],
    "linear": [SimpleImputer(), StandardScaler(), LogisticRegression()],
    "neighbors": [SimpleImputer(), StandardScaler(), KNeighborsClassifier()],
    "oner": [DecisionTreeClassifier(max_depth=1)],
}
EXPLAINED_ROWS = 1_000
PATIENCE = 0.2  # seconds for which an operation is repeated


def table(rows, numbers=12, levels=(2, 3, 5, 10, 20, 40), classes=3, gaps=0.0):
    """Classes are bands of a noisy function of four columns; without classes, `y` is that."""
    random = np.random.default_rng(1)
    x, codes = random.normal(size=(numbers, rows)), [random.integers(0, it, rows) for it in levels]
    signal = x[0] + abs(x[1]) + (codes[0] == 1) + random.normal(size=levels[-1])[codes[-1]] / 2
    signal += random.normal(size=rows) / (classes or 3)
    columns = [pl.Series(f"n{at}", own.round(4)) for at, own in enumerate(x)]
    columns += [("v" + pl.Series(own).cast(str)).alias(f"c{at}") for at, own in enumerate(codes)]
    columns = [it.scatter(np.flatnonzero(random.random(rows) < gaps), None) for it in columns]
    bands = "k" + pl.Series(signal.argsort().argsort() * classes // rows).cast(str)
    return pl.DataFrame([*columns, (bands if classes else pl.Series(signal)).alias("y")])


def least(work, unit=1e3):
    times = []
    try:
        while sum(times) < PATIENCE or len(times) < 2:  # The first may compile.
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    except rw.RulewoodError:
        return "-"
    return f"{min(times) * unit:,.{int(min(times) * unit < 10)}f}"


def operations(method, frame, path):
    """Each operation's name, the work, and how its time is scaled."""
    settings, X, y = SETTINGS.get(method, {}), frame.drop("y").to_pandas(), frame["y"].to_numpy()
    model, row = rw.learn(frame, method=method, **settings), frame.row(0, named=True)
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    words = [name for name in X if name.startswith("c")]
    coding = make_column_transformer((encoder, words), remainder="passthrough")
    peer = make_pipeline(coding, *PEERS.get(method, [DecisionTreeClassifier()]))
    estimator = ESTIMATORS[method](**settings) if method in ESTIMATORS else None
    figures = {
        "Size": f"{model.size:,}",
        "learn": least(lambda: rw.learn(frame, method=method, **settings)),
        "fit": least(lambda: estimator.fit(X, y)) if estimator else "",
        "peer's fit": least(lambda: peer.fit(X, y)),
        "predict": least(lambda: model.predict(frame)),
        "estimator's": least(lambda: estimator.predict(X)) if estimator else "",
        "peer's": least(lambda: peer.predict(X)),
        "one row": least(lambda: model.predict(row), 1e6),
        "print": least(lambda: str(model)),
        "save": least(lambda: rw.save(model, path)),
        "load": least(lambda: rw.load(path)),
        "explain": least(lambda: rw.explain(model, frame.head(EXPLAINED_ROWS))),
    }
    return figures | {to: least(lambda to=to: rw.export(model, to)) for to in ("sql", "python")}


def commands(method, frame, path):
    """Whole commands, each in a new process."""
    frame.write_csv(data := path.with_suffix(".csv"))
    settings = [f"--{key.replace('_', '-')}={it}" for key, it in SETTINGS.get(method, {}).items()]
    lines = {
        "learn": [data, "--method", method, "--cv", "0", *settings, "-o", path],
        "predict": [path, data],
        "show": [path],
        "explain": [path, data, "--row", "1"],
        "export": [path, "--to", "sql"],
    }

    def run(name):
        command = [sys.executable, "-m", "rulewood", name, *lines[name]]
        if subprocess.run(command, capture_output=True).returncode:
            raise rw.RulewoodError(name)

    return {name: least(lambda name=name: run(name)) for name in lines}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--commands", action="store_true", help="time the commands instead")
    options = parser.parse_args()
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    measure = commands if options.commands else operations
    with tempfile.TemporaryDirectory() as folder:
        for shape in options.shapes:
            found = {}
            for method in options.methods:
                frame = table(**SHAPES[shape] | ({"classes": 0} if method == "model-tree" else {}))
                try:
                    found[method] = measure(method, frame, Path(folder, "model.json"))
                except rw.RulewoodError as error:
                    print(f"{method} refuses {shape}: {error}")
            lines = [[method, *figures.values()] for method, figures in found.items()]
            heads = [shape, *next(iter(found.values()), ())]
            print(columns_text([heads, *lines]), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
