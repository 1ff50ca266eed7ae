"""Set-up shared by the tests and by the examples in docstrings."""

import gc
import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent

# Numba's cache misses an edit to a function in another file, so each state of the kernels gets a
# cache of its own. So does a run with bounds checks.
_sources = (path.read_bytes() for path in sorted((ROOT / "src").rglob("*.py")))
_kernels = b"".join(text for text in _sources if b"rulewood.jit" in text or b"numba" in text)
_kernels += b"".join(path.read_bytes() for path in sorted((ROOT / "src").rglob("state.py")))
_key = hashlib.sha256(_kernels + os.environ.get("NUMBA_BOUNDSCHECK", "").encode()).hexdigest()
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache" / _key[:16])

# An idle thread of these libraries spins by default, on the core that the other worker needs.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# A free worker takes the next file. These go first, so that one worker compiles a family's kernels
# while the other does without them, and finds them in the cache later.
FIRST = (
    "tests/trees/test_afterwards.py",  # the grower, which most of the others need
    "tests/test_patterns.py",
    "tests/test_bayes.py",
    "tests/logic/",
    "tests/trees/test_optimal.py",
    "tests/rules/test_learners.py",
    "tests/scale/test_binned.py",
    "tests/tables/",
    "tests/trees/",
    "tests/test_explain.py",
    "tests/rules/",
    "tests/exports/",
    "tests/views/",
    "tests/scale/",
    "tests/test_estimators.py",
    "tests/",
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers(config):
    """Two for the whole suite. For the files that one names, workers would take longer to start."""
    return 2 if config.args_source is pytest.Config.ArgsSource.TESTPATHS else 0


def pytest_collection_modifyitems(items):
    def turn(item):
        return next((at for at, it in enumerate(FIRST) if item.nodeid.startswith(it)), len(FIRST))

    items.sort(key=turn)


def pytest_sessionstart():
    gc.set_threshold(50_000)  # By default a tenth of the time goes on looking for garbage.


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, with the peers' results in `reference` beside it."""
    folder = Path(os.environ.get("RULEWOOD_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set RULEWOOD_DATA to their folder")
    return folder


@pytest.fixture(autouse=True)
def _examples_write_to_scratch(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
