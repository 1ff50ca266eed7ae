"""Large tables: beside LightGBM in memory, from Parquet beyond memory, and on a Dask cluster.

python benchmarks/scale.py [--only memory stream cluster] [--millions N] [--folder DIR]
"""

import argparse
import logging
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

import numpy as np
import polars as pl
from peers import fastest
from workloads import generated, split

import rulewood as rw
from rulewood.layout import columns_text
from rulewood.learners.trees.binned.shard import Request

THREADS = 2
SEEDS = 3  # The size that a tree chooses, and with it the accuracy, varies with the seed.
MILLION = 1_000_000
FILE_MILLIONS = 10


def millions(count, first=1):
    return pl.concat([generated(MILLION, first + part) for part in range(count)])


TABLES = {
    "census-income": lambda: split("census-income"),
    "flights": lambda: split("flights"),
    "1 million": lambda: (millions(1), millions(1, 999)),
    "10 million": lambda: (millions(10), millions(1, 999)),
}


def as_pandas(train, test):
    """One frame for both learners, with its texts already categories, as LightGBM needs them."""
    both = pl.concat([train, test]).to_pandas()
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    return both[: len(train)].copy(), both[len(train) :].copy()


def lightgbm(train, test, leaves):
    """Its time includes its binning, as ours does. Each figure is its best over its settings.

    One step on the squared error gives each leaf its rate, and one on log loss an estimate of that.
    """
    import lightgbm as lgb

    X, y = train.iloc[:, :-1], train.iloc[:, -1].cat.codes
    times, scores = [], []
    for objective, layout in (("regression", "force_col_wise"), ("binary", "force_row_wise")):
        settings = {"objective": objective, "num_leaves": leaves, "learning_rate": 1, layout: True}
        settings |= {"num_threads": THREADS, "verbose": -1}
        seconds, tree = fastest(lambda own=settings: lgb.train(own, lgb.Dataset(X, y), 1))
        times.append(seconds)
        scores.append(
            np.mean((tree.predict(test.iloc[:, :-1]) > 0.5) == test.iloc[:, -1].cat.codes)
        )
    return min(times), max(scores)


def in_memory(names):
    lines = [["Table", "Leaves", "Seconds", "LightGBM", "Ratio", "Accuracy", "LightGBM"]]
    lines[0] += [f"Over {SEEDS} seeds", "Exact", "Its leaves", "Its seconds"]
    for name in names:
        train, test = as_pandas(*TABLES[name]())

        def learn(train=train, **settings):
            return rw.learn(train, n_jobs=THREADS, **settings)

        learn(train[:2000], search="exact")  # Compile.
        learn()
        seconds, tree = fastest(learn)
        theirs, score = lightgbm(train, test, tree.size)
        start = time.perf_counter()
        exact = [learn(search="exact", random_state=seed) for seed in range(SEEDS)]
        slow = (time.perf_counter() - start) / SEEDS
        binned = [learn(random_state=seed) for seed in range(SEEDS)]
        ours, slower = ([rw.evaluate(it, test).accuracy for it in own] for own in (binned, exact))
        line = [
            name,
            f"{tree.size:,}",
            f"{seconds:.3f}",
            f"{theirs:.3f}",
            f"{theirs / seconds:.1f}",
        ]
        line += [f"{it:.2%}" for it in (ours[0], score, mean(ours), mean(slower))]
        lines.append([*line, f"{mean(it.size for it in exact):,.0f}", f"{slow:.1f}"])
    print(columns_text(lines), end="\n\n", flush=True)


def written(folder, count):
    """Parquet files that have so many million rows together."""
    import pyarrow.parquet as pq

    paths = []
    for first in range(0, count, FILE_MILLIONS):
        parts = range(first, min(first + FILE_MILLIONS, count))
        paths.append(Path(folder, f"rows-{first}-{len(parts)}.parquet"))
        if not paths[-1].exists():
            with pq.ParquetWriter(paths[-1], generated(1).to_arrow().schema) as writer:
                for part in parts:
                    writer.write_table(generated(MILLION, 1 + part).to_arrow())
    return paths


def linked(paths, folder):
    for path in paths:
        Path(folder, path.name).symlink_to(path)
    return f"{folder}/*.parquet"


def beyond_memory(folder, most):
    lines = [["Method", "Million rows", "Seconds", "A million", "Peak GB", "Size", "Accuracy"]]
    sizes = sorted({min(most, it) for it in (FILE_MILLIONS, 2 * FILE_MILLIONS, most)})
    runs = [("tree", size) for size in sizes] + [
        (it, most) for it in ("bayes", "oner", "hyperpipes")
    ]
    for method, size in runs:
        rw.learn(generated(1000), method=method, stream=True)  # Compile.
        with (
            tempfile.TemporaryDirectory() as own,
            ProcessPoolExecutor(1, get_context("spawn")) as pool,
        ):
            files = linked(written(folder, size), own)
            seconds, peak, model = pool.submit(_streamed, files, method).result()
        accuracy = rw.evaluate(model, millions(1, 999)).accuracy
        figures = f"{seconds:.1f}", f"{seconds / size:.2f}", peak, f"{model.size:,}"
        lines.append([method, str(size), *figures, f"{accuracy:.2%}"])
    print(columns_text(lines), end="\n\n", flush=True)


def _streamed(files, method):
    """With default settings in a new process, whose peak is that of its whole life."""
    start = time.perf_counter()
    model = rw.learn(files, method=method)
    seconds, peak = time.perf_counter() - start, "-"
    if sys.platform == "linux":
        kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        peak = f"{int(kilobytes) * 1024 / 1e9:.2f}"
    return seconds, peak, model


def on_a_cluster(folder, size):
    """Two workers of one thread each. Bytes are those that Dask counts as sent by workers."""
    from distributed import Client, LocalCluster

    rounds, ask = [], Request.histograms
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as own,
    ):

        def sent():
            each = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
            return sum(each.values())

        def measured(request, shards):
            before, start = sent(), time.perf_counter()
            total = ask(request, shards)
            seconds, tree = time.perf_counter() - start, sum(it.nbytes for it in request.wiring)
            rounds.append((_depth(request), len(total), tree, sent() - before, seconds))
            return total

        rw.learn(generated(1000), scheduler=cluster.scheduler_address, ccp_alpha=0.01)
        files = linked(written(folder, size), own)
        Request.histograms, start = measured, time.perf_counter()
        tree = rw.learn(files, scheduler=cluster.scheduler_address)
        Request.histograms, whole = ask, time.perf_counter() - start
    lines = [["Round", "Level", "Histograms", "kB to each worker", "MB from each", "Seconds"]]
    for number, (depth, count, out, back, seconds) in enumerate(rounds, 1):
        figures = f"{count:,}", f"{out / 1e3:,.0f}", f"{back / 2e6:.2f}", f"{seconds:.3f}"
        lines.append([str(number), depth, *figures])
    _, count, out, back, seconds = zip(*rounds, strict=True)
    figures = f"{sum(count):,}", f"{sum(out) / 1e3:,.0f}", f"{sum(back) / 2e6:.0f}"
    print(columns_text([*lines, ["All", "", *figures, f"{sum(seconds):.1f}"]]))
    print(f"{size} million rows: {whole:.1f} s in all, {tree.size:,} leaves, depth {tree.depth}")


def _depth(request):
    """The levels of the nodes that a round counts."""
    nodes, depths = request.wiring.nodes, np.zeros(len(request.wiring.nodes), int)
    for node, (first, count) in enumerate(nodes[["first", "count"]].tolist()):
        depths[first : first + count] = depths[node] + 1
    low, high = depths[request.wanted].min(), depths[request.wanted].max()
    return str(low) if low == high else f"{low}-{high}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = ["memory", "stream", "cluster"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--millions", type=int, default=50, help="the most rows to stream")
    parser.add_argument("--folder", help="where to keep the Parquet files: 120 MB a million rows")
    options = parser.parse_args()
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(options.folder or scratch).resolve()
        if "memory" in options.only:
            in_memory(options.tables)
        if "stream" in options.only:
            beyond_memory(folder, options.millions)
        if "cluster" in options.only:
            on_a_cluster(folder, min(options.millions, FILE_MILLIONS))


if __name__ == "__main__":
    main()
