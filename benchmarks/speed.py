"""Time Rulewood beside its peers: fitting, memory, prediction and the command's start.

python benchmarks/speed.py [--only NAME ...] [--without PEER ...]
"""

import argparse
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from peers import PEERS, Result, fastest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
from workloads import DATA, LARGE, coded, split

import rulewood as rw
from rulewood.layout import columns_text


def ours(rows):
    """A leaf of cart's is priced at two training errors, whatever the table."""
    return {"c45": {"method": "c45"}, "cart": {"method": "cart", "ccp_alpha": 2 / rows}}


def fitting(name, train, test, without):
    results = {peer: run(train, test) for peer, run in PEERS.items() if peer not in without}
    results = {peer: result for peer, result in results.items() if result}
    best = min((result.seconds for result in results.values()), default=float("nan"))
    lines = [[peer, *_cells(result), "", ""] for peer, result in results.items()]
    for method, settings in ours(len(train)).items():
        rw.learn(train[:2000], **settings)
        seconds, model = fastest(lambda settings=settings: rw.learn(train, **settings))
        result = Result(seconds, rw.evaluate(model, test).accuracy, model.size)
        lines.append([method, *_cells(result), f"{best / seconds:.1f}", _memory(train, settings)])
    title = f"{name} {len(train):,} x {train.width - 1}"
    heads = [title, "Seconds", "Accuracy", "Leaves", "Times the fastest", "Extra memory"]
    print(columns_text([heads, *lines]), end="\n\n", flush=True)


def _cells(result):
    return f"{result.seconds:.3f}", f"{result.accuracy:.2%}", f"{result.size:,}"


def _memory(train, settings):
    """A fit's peak resident memory in a new process, over the table's size as float64."""
    if sys.platform != "linux":
        return "-"
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        train.write_ipc(Path(folder, "train"))
        extra = pool.submit(_peak, Path(folder, "train"), settings).result()
    return f"{extra / (8 * len(train) * (train.width - 1)):.1f}x"


def _peak(path, settings):
    def status(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    logging.getLogger("rulewood").setLevel(logging.ERROR)
    train = pl.read_ipc(path)
    train.hash_rows()  # Touch every page.
    rw.learn(train[:1000], **settings)
    time.sleep(2)  # Polars' allocator gives freed pages back within a second.
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    rw.learn(train, **settings)
    return status("VmHWM") - before


def predicting(train, test):
    """Trees of the same settings, unpruned, on the held-out rows: as numbers, and as they came."""
    settings = {"criterion": "entropy", "min_samples_leaf": 2}
    (X, y), (new, _) = coded(train, test)
    tree = DecisionTreeClassifier(**settings, random_state=0).fit(X, y)
    mine = rw.CARTClassifier(**settings, pruning="none").fit(X, y)
    pairs = {"array": (tree, mine, new), "one row of it": (tree, mine, new[:1])}
    known, raw = (part.to_pandas().iloc[:, :-1] for part in (train, test))
    if words := list(known.select_dtypes(exclude="number")):
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        columns = make_column_transformer((encoder, words), remainder="passthrough")
        pipeline = make_pipeline(columns.fit(known), tree.__sklearn_clone__())
        pipeline[-1].fit(columns.transform(known), y)
        pairs["raw frame"] = pipeline, mine.__sklearn_clone__().fit(known, y), raw
    lines = [["predict", "scikit-learn ms", "Rulewood ms", "Times as fast"]]
    for form, (*models, rows) in pairs.items():
        theirs, own = (fastest(lambda m=model, rows=rows: m.predict(rows))[0] for model in models)
        lines.append([form, f"{theirs * 1e3:.3f}", f"{own * 1e3:.3f}", f"{theirs / own:.1f}"])
    print(columns_text(lines), end="\n\n", flush=True)


def starting():
    """The whole command on 1,000 rows, against the imports that a scikit-learn script needs."""
    with tempfile.TemporaryDirectory() as folder:
        rw.read(DATA / "uci/credit-g.arff").write_csv(table := Path(folder, "credit-g.csv"))

        def seconds(*arguments, cache):
            environment = {**os.environ, "NUMBA_CACHE_DIR": str(Path(folder, cache))}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], env=environment, capture_output=True, check=True
            )
            return time.perf_counter() - start

        lines = [["rulewood learn", "First run", "Later runs", "import pandas, sklearn.tree"]]
        for method in ("tree", "c45"):
            command = "-m", "rulewood", "learn", table, "--method", method
            first = seconds(*command, cache=method)
            runs = [
                (
                    seconds(*command, cache=method),
                    seconds("-c", "import pandas, sklearn.tree", cache=method),
                )
                for _ in range(7)
            ]
            lines.append(
                [method, f"{first:.1f}", *(f"{min(run):.2f}" for run in zip(*runs, strict=True))]
            )
    print(columns_text(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=[*LARGE, "start"], default=[*LARGE, "start"])
    parser.add_argument("--without", nargs="+", choices=[*PEERS, "predict"], default=[])
    options = parser.parse_args()
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    for name in options.only:
        if name == "start":
            starting()
            continue
        train, test = split(name)
        fitting(name, train, test, options.without)
        if "predict" not in options.without:
            predicting(train, test)


if __name__ == "__main__":
    main()
