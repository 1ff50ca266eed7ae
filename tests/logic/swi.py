"""Runs SWI-Prolog, the oracle of these tests."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

needs_swi = pytest.mark.skipif(not shutil.which("swipl"), reason="SWI-Prolog is not installed")


def swi(program, goal="main"):
    """Load a program, run a goal and give the lines it printed. Any warning fails the test."""
    if not shutil.which("swipl"):
        pytest.skip("SWI-Prolog is not installed")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.pl")
        start = ":- encoding(utf8). :- set_stream(user_output, encoding(utf8)). "
        path.write_text(f"{start}{program}\n", encoding="utf-8")
        command = ["swipl", "-q", "-f", "none", "-g", goal, "-t", "halt", path]
        done = subprocess.run(
            command, input="", capture_output=True, encoding="utf-8", timeout=60, check=False
        )
    assert not done.returncode and not done.stderr, done.stderr[:3000]
    return done.stdout.split("\n")[:-1]
