"""A real cluster of two worker processes, on loopback, against one process."""

import json
import operator
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from importlib import metadata

import numpy as np
import pandas as pd
import pytest

import rulewood as rw
from rulewood.cli import run
from rulewood.learners import requests
from rulewood.parts import cluster as remote
from rulewood.parts import connection
from rulewood.parts.team import Cluster
from rulewood.threads import Crew

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")

# Workers cannot import this module, so the work that they get is written inside each test.
SETTINGS = {
    "tree": {"search": "binned", "max_depth": 4},  # Each level of each inner fold is a round.
    "bayes": {},
    "oner": {"stream": True},  # In memory it has no bins.
    "hyperpipes": {},
}
ONE_GROWTH = {"search": "binned", "ccp_alpha": 0.0002}
ROWS = 4000
CUTS = {"even": [1000, 2000, 3000], "uneven": [0, 1, 1, 700, 3990, 4000]}


@pytest.fixture(scope="module")
def running():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as started:
        yield started


@pytest.fixture
def address(running):
    running.wait_for_workers(2)
    return running.scheduler_address


@pytest.fixture
def client(address):
    with distributed.Client(address) as opened:
        yield opened


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    income, age = rng.lognormal(10, 0.5, ROWS).round(), rng.integers(18, 80, ROWS)
    town = rng.choice(list("abcde"), ROWS)
    risk = np.log(income) - 10 + (age % 20 < 8) * 0.6 - (town == "b") + rng.normal(0, 0.3, ROWS)
    income[rng.random(ROWS) < 0.1] = np.nan
    town[-5:] = "z"  # which only the last partition has
    grade = np.array(["low", "fair", "good"])[np.digitize(risk, [-0.3, 0.5])]
    columns = {"income": income, "age": age, "town": town, "w": rng.integers(0, 4, ROWS)}
    return pd.DataFrame({**columns, "risk": risk, "grade": grade})


ROLES = {"target": "grade", "weights": "w", "ignore": "risk"}


def parted(frame, cuts):
    pieces = [frame.iloc[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    return dd.concat([dd.from_pandas(piece, npartitions=1) for piece in pieces])


def assert_same(model, expected, frame):
    assert str(model) == str(expected)
    # A curve's moments are sums of floats, whose last bits depend on the order.
    slack = 1e-9 * (model.method == "bayes")
    assert abs(model.predict_proba(frame) - expected.predict_proba(frame)).max() <= slack


def held(client):
    """How many results the workers hold, once they have had time to drop some."""
    deadline = time.monotonic() + 5
    while (count := sum(map(len, client.has_what().values()))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return count


def test_parts_come_in_order_and_stay_what_they_are(address):
    values = ["a", ("a", 1), (len, "task?"), *range(20)]
    parts = remote.spread(values, address).numbered()
    assert list(parts) == list(enumerate(values))
    assert dict(parts.sum(lambda part: [part], operator.add)) == dict(enumerate(values))
    assert remote.spread([7], address).sum(float, max) == 7


def test_kept_parts_are_made_once_never_move_and_are_released(client, address):
    def make(number):
        time.sleep(0.02)
        return {"array": np.full(100_000, number), "maker": os.getpid(), "visits": 0}

    def visit(part):
        part["visits"] += 1
        return {(part["visits"], part["maker"] == os.getpid(), Crew(4).size)}

    def sent():
        return sum(
            client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
        )

    with remote.spread(range(16), address).map(make).kept() as kept:
        before = sent()
        assert len(kept.sum(lambda part: {part["maker"]}, operator.ior)) == 2
        assert [kept.sum(visit, operator.ior) for _ in "ab"] == [{(1, True, 1)}, {(2, True, 1)}]
        assert kept.map(lambda part: part["array"][0]).sum(int, operator.add) == sum(range(16))
        assert 0 < sent() - before < 100_000
    assert held(client) == 0


def test_an_error_on_a_worker_arrives_as_itself(address):
    def refuse(part):
        raise rw.RulewoodError("row 3 is bad")

    parts = remote.spread(range(3), address)
    with parts.kept() as kept:
        for attempt in (parts, kept):
            with pytest.raises(rw.RulewoodError, match=r"^row 3 is bad$"):
                attempt.sum(refuse, max)


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("method", SETTINGS)
def test_the_model_is_that_of_one_process(client, loans, method, cuts):
    settings = {"method": method, **SETTINGS[method], **ROLES}
    expected = rw.learn(loans, **settings)  # First, so that the workers need not compile.
    assert_same(rw.learn(parted(loans, CUTS[cuts]), **settings), expected, loans)
    assert held(client) == 0


def test_a_regression_tree_scores_the_same(client, loans):
    settings = {"target": "risk", "ignore": ["grade", "w"], **ONE_GROWTH}
    models = rw.learn(parted(loans, CUTS["uneven"]), **settings), rw.learn(loans, **settings)
    there, here = (rw.evaluate(model, loans).rmse for model in models)
    assert there == pytest.approx(here, abs=1e-9)
    assert here < 0.7 * loans["risk"].std()


def test_without_a_client_the_partitions_are_taken_here(loans):
    settings = {"method": "bayes", **ROLES}
    model = rw.learn(parted(loans, CUTS["uneven"]), **settings)
    assert_same(model, rw.learn(loans, **settings), loans)


def test_prediction_is_lazy_and_by_partition(client, loans):
    model, frame = rw.learn(loans, **ROLES), parted(loans, CUTS["uneven"])
    labels, chances = model.predict(frame), model.predict_proba(frame)
    assert labels.npartitions == chances.npartitions == frame.npartitions
    assert frame.assign(said=labels).compute()["said"].tolist() == model.predict(loans).tolist()
    assert list(chances.columns) == list(model.classes)
    assert (chances.compute().to_numpy() == model.predict_proba(loans)).all()
    assert rw.evaluate(model, frame).confusion == rw.evaluate(model, loans).confusion


def test_the_command_takes_a_scheduler(address, loans, tmp_path, capsys):
    path = str(tmp_path / "loans.parquet")
    loans.drop(columns=["risk", "w"]).to_parquet(path, row_group_size=500)

    def learn(*options):
        assert not run(["learn", path, "--method", "bayes", "--json", *options])
        return json.loads(capsys.readouterr().out)

    there, here = learn("--scheduler", address), learn("--stream")
    assert there["text"] == here["text"] == learn("--cv", "0")["text"]
    assert there["evaluation"]["confusion"] == here["evaluation"]["confusion"]
    assert there["evaluation"]["rows"] == pytest.approx(ROWS / 5, rel=0.1)
    assert connection.current_client() is None


def folds_run(log):
    return sum(str(task["key"]).startswith("on_shared") for task in log.data)


@pytest.mark.parametrize(("method", "source"), [("tree", "pandas"), ("c45", "dask")])
def test_folds_on_the_workers_score_as_they_do_here(client, address, loans, method, source):
    settings = {"method": method, "cv": 4, **ROLES}
    here = rw.cross_validate(loans, **settings)
    with distributed.get_task_stream(client) as log:
        if source == "dask":
            there = rw.cross_validate(parted(loans, CUTS["even"]), **settings)
        else:
            there = rw.cross_validate(loans, scheduler=address, **settings)
    assert there == here
    assert folds_run(log) == 4


def test_a_dask_frame_that_must_be_whole_has_to_fit(client, loans, monkeypatch):
    frame = parted(loans, CUTS["even"])
    with pytest.raises(rw.RulewoodError, match="'rules' needs the table in memory"):
        rw.learn(frame, method="rules")
    monkeypatch.setattr(requests, "memory", lambda: 100_000)
    with pytest.raises(rw.RulewoodError, match=r"more than this machine has, and compare needs"):
        rw.compare(frame)


def test_a_comparison_on_the_workers_is_the_same(client, address, loans):
    settings = {"methods": ["oner", "tree", "bayes"], "cv": 3, "budget": 0, **ROLES}
    here = rw.compare(loans, **settings)
    with distributed.get_task_stream(client) as log:
        there = rw.compare(loans, scheduler=address, **settings)
    assert there.table.drop("seconds").equals(here.table.drop("seconds"))
    assert there.fold_scores.equals(here.fold_scores)
    assert folds_run(log) == 3 * 4  # with majority


def test_a_scheduler_that_does_not_answer_is_named(loans, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(rw.RulewoodError, match=f"no Dask scheduler answered at '{address}'"):
            rw.learn(loans, scheduler=address)
    with pytest.raises(rw.RulewoodError, match="an address is like"):
        rw.learn(loans, scheduler="tcp://127.0.0.1:port")


def test_the_extra_is_named_if_it_is_absent(address, loans, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(rw.RulewoodError, match=r"rulewood\[dask\]"):
        rw.learn(loans, scheduler=address)


@pytest.mark.parametrize(("theirs", "words"), [("0.0.0", "has Rulewood 0.0.0"), (None, "lacks")])
def test_workers_need_the_same_rulewood(address, loans, monkeypatch, theirs, words):
    here, real = os.getpid(), metadata.version("rulewood")

    def version(name):
        if os.getpid() != here and theirs is None:
            raise metadata.PackageNotFoundError(name)
        return real if os.getpid() == here else theirs

    monkeypatch.setattr(connection, "version", version)
    with pytest.raises(rw.RulewoodError, match=f"the worker at .* {words}"):
        rw.learn(loans, scheduler=address)


def test_a_shared_table_that_is_lost_is_sent_again(client, address):
    with Cluster(address).sharing([10, 20]) as team:
        client.cancel(team.sent, force=True)
        assert team.each("adding", lambda shared, at: shared[at] + 1, [0, 1]) == [11, 21]


def test_a_worker_killed_half_way_does_not_change_the_tree(client, loans, monkeypatch, tmp_path):
    settings, frame = {**ONE_GROWTH, **ROLES}, parted(loans, range(250, ROWS, 250))
    fold, rounds, grave = remote.Kept.fold, [], tmp_path / "killed"

    def watched(parts, add, merge):
        def fatal(total, part):
            total = add(total, part)
            with suppress(FileExistsError):  # One worker alone gets to make the file.
                with grave.open("x") as file:
                    file.write(str(os.getpid()))
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return total

        rounds.append(grave.exists())
        return fold(parts, fatal if len(rounds) == 4 else add, merge)

    workers = set(client.run(os.getpid).values())
    monkeypatch.setattr(remote.Kept, "fold", watched)
    model = rw.learn(frame, **settings)
    assert rounds[:7] == [False] * 4 + [True] * 3
    assert int(grave.read_text()) in workers - set(client.run(os.getpid).values())
    assert_same(model, rw.learn(loans, **settings), loans)
