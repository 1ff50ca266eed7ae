"""What a program may do with any method and any model: store, copy, clone and share it."""

import copy
import json
import pickle
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from contract.terms import clause
from learners import LEARNERS, ONLY_CLASSES, ONLY_NUMBERS, answers, scores
from samples import random_table
from sklearn.base import clone, is_regressor
from threadpoolctl import ThreadpoolController

import rulewood as rw
from rulewood.learners import METHODS

THREADS = 4


@pytest.fixture
def saved(tmp_path):
    def content(model):
        rw.save(model, tmp_path / "model.json")
        return json.loads((tmp_path / "model.json").read_bytes())

    return content


@clause(among=[it for it in LEARNERS if it.method in ONLY_CLASSES + ONLY_NUMBERS])
def test_a_task_that_it_lacks_is_refused(learner):
    cause = "'y' should hold numbers" if learner.numeric else "classes, but 'y' is a number"
    with pytest.raises(rw.RulewoodError, match=cause):
        learner.learn(random_table(0, classes=2 * learner.numeric))


@clause
def test_a_model_comes_back_whole(learner, saved, tmp_path):
    frame, rows = (learner.table(seed, 200, 0.2, levels=(3, 70)) for seed in (1, 2))
    model = learner.learn(frame)
    expected = str(model), model.schema, answers(model, rows), saved(model)
    twins = (
        rw.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
    )
    for twin in twins:
        assert (str(twin), twin.schema, answers(twin, rows), saved(twin)) == expected


@clause
def test_neither_the_model_nor_the_table_can_be_changed(learner):
    X = np.random.default_rng(0).normal(size=(100, 3)).round(1)
    y = np.array(learner.target("ab"))[(X[:, 0] > 0) * 1]
    rows, labels = X.copy(), y.copy()
    model = learner.learn(X, target=y)
    expected = answers(model, rows)
    assert (rows == X).all() and (labels == y).all()
    X[:], y[:] = 0, y[0]
    scores(model, rows)[:] = 0
    assert answers(model, rows) == expected
    with pytest.raises(AttributeError):
        model.schema = None


@clause
def test_its_estimator_is_cloned_and_pickled(learner, saved):
    (kind,) = (
        it
        for it in (getattr(rw, name) for name in rw.__all__ if name.endswith(("ifier", "ressor")))
        if issubclass(it, METHODS[learner.method]) and it.name == learner.method
        if is_regressor(it()) == learner.numeric
    )
    frame = learner.table(3, 150)
    X, y, settings = frame.drop("y"), frame["y"], {"random_state": 7, "ignore": ["x1"]}
    fitted = kind(**settings, **learner.settings).fit(X, y)
    model, twin = learner.learn(frame, **settings), clone(fitted)
    assert not hasattr(twin, "model_") and twin.get_params() == fitted.get_params()
    for it in twin.fit(X, y), pickle.loads(pickle.dumps(fitted)):
        assert str(it.model_) == str(model) and it.predict(X).tolist() == answers(model, X)[0]
        assert learner.numeric or it.predict_proba(X).tolist() == answers(model, X)[1]


@clause
def test_threads_change_nothing(learner, saved):
    """The families' own tests do the same on tables so large that threads share a node."""
    frame = learner.table(4, 500, values=(4, 12, 40))
    models = [learner.learn(frame, n_jobs=count) for count in (1, 2, 5)]
    assert saved(models[0]) == saved(models[1]) == saved(models[2])
    rows = pl.concat([frame] * (4 if learner.method == "neighbors" else 150))
    one, *others = (scores(models[0], rows, n_jobs=count) for count in (1, 2, 5))
    assert all(np.array_equal(one, other) for other in others)


def at_once(work):
    """What each of several threads gets, when they start together and take very short turns."""
    start, usual = threading.Barrier(THREADS), sys.getswitchinterval()

    def begin(at):
        start.wait()
        return work(at)

    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(begin, range(THREADS)))
    finally:
        sys.setswitchinterval(usual)


@pytest.fixture(scope="module")
def libraries():
    return ThreadpoolController()


@clause
def test_threads_may_learn_at_once(learner, saved, libraries):
    frames = [learner.table(seed // 2, 80, values=(4, 12, 40)) for seed in range(THREADS)]
    expected = [saved(learner.learn(frame)) for frame in frames[::2]]
    before = libraries.info(), list(warnings.filters)
    models = at_once(lambda at: learner.learn(frames[at]))
    assert list(map(saved, models)) == [expected[at // 2] for at in range(THREADS)]
    assert (libraries.info(), warnings.filters) == before


@clause
def test_threads_may_use_a_model_at_once(learner):
    frames = [learner.table(seed, 150, values=(4, 12, 40)) for seed in range(THREADS)]

    def use(model, at):
        singly = [answers(model, row) for row in frames[at][:10].to_dicts()]
        return singly, answers(model, frames[at]), str(model)

    model = learner.learn(frames[0])
    unused = pickle.loads(pickle.dumps(model))  # It has yet to work out whatever it caches.
    assert at_once(lambda at: use(unused, at)) == [use(model, at) for at in range(THREADS)]
