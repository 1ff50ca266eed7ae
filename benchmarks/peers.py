"""Other learners, each timed from a table in its own memory to a finished model.

Weka runs if WEKA_JAR names its jar, and C5.0 if Rscript has the package C50. A peer that is
not installed gives None.
"""

import importlib.util
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier
from workloads import coded

HERE = Path(__file__).parent
# A run is repeated up to RUNS times, while the runs so far have taken less than PATIENCE seconds.
RUNS = 7
PATIENCE = 10
# Short runs go on for at least this many seconds, to outlast a busy spell of the machine.
LEAST = 2


class Result(NamedTuple):
    seconds: float
    accuracy: float
    size: int


def fastest(work):
    """The least time of several runs, and the last run's result."""
    times = []
    while sum(times) < LEAST or (len(times) < RUNS and sum(times) < PATIENCE):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def scikit_learn(train, test):
    """Its columns are coded as numbers beforehand, off the clock."""
    known, new = coded(train, test)
    learner = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    seconds, tree = fastest(lambda: learner.fit(*known))
    return Result(seconds, tree.score(*new), tree.get_n_leaves())


def ydf_cart(train, test):
    if not importlib.util.find_spec("ydf"):
        return None
    import ydf

    ydf.verbose(0)
    known, new = (part.cast({pl.Enum: pl.String}).to_pandas() for part in (train, test))
    label = known.columns[-1]
    seconds, model = fastest(lambda: ydf.CartLearner(label=label).train(known))
    accuracy = np.mean(model.predict_class(new) == new[label])
    return Result(seconds, accuracy, (model.num_nodes() + 1) // 2)


def weka(train, test, classifier="trees.J48"):
    if not (os.environ.get("WEKA_JAR") and shutil.which("java")):
        return None
    java = ["java", "-Xmx12g", "-Xss64m", "--add-opens", "java.base/java.lang=ALL-UNNAMED"]
    command = [*java, "-cp", os.environ["WEKA_JAR"], HERE / "TimeWeka.java"]
    return _outside(command, train, test, f"weka.classifiers.{classifier}")


def c50(train, test, model="tree"):
    probe = ["Rscript", "-e", "stopifnot(nzchar(system.file(package = 'C50')))"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        return None
    return _outside(["Rscript", HERE / "time_c50.R"], train, test, model)


def _outside(command, train, test, kind):
    """Run a program on one CSV file of both parts, with plain names and levels."""
    both = pl.concat([train, test])
    both.columns = [f"v{index}" for index in range(both.width)]
    named = [name for name, kind in both.schema.items() if not kind.is_numeric()]
    both = both.with_columns(
        pl.format("l{}", pl.col(name).rank("dense")).alias(name) for name in named
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        both.write_csv(path, null_value="?")
        arguments = [*command, path, len(train), RUNS, PATIENCE, kind]
        done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=True)
    seconds, accuracy, size = done.stdout.split()[-3:]
    return Result(float(seconds), float(accuracy), int(float(size)))


PEERS = {"scikit-learn": scikit_learn, "YDF CART": ydf_cart, "Weka J48": weka, "C5.0": c50}
