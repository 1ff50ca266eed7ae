"""The manual's examples run, and it names every setting."""

import re
import shutil
from pathlib import Path

import pytest

from rulewood.cli import run
from rulewood.learners import METHODS
from rulewood.settings import hints

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_readme_shows_what_its_command_prints(monkeypatch, capfd):
    monkeypatch.chdir(ROOT)
    assert run(blocks("README.md", "sh")[0].split("-m rulewood ")[1].split()) == 0
    assert capfd.readouterr().out.startswith(blocks("README.md", "text")[0])


@pytest.mark.parametrize(
    "page", [it for it in PAGES if blocks(it, "python") and it != "docs/data.md"]
)
def test_the_examples_run_and_print(page, monkeypatch, tmp_path, capfd):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    for code in blocks(page, "python"):
        exec(code, {})
        assert capfd.readouterr().out


def test_every_setting_has_its_line():
    page = "".join((ROOT / page).read_text("utf-8") for page in PAGES)
    names = {name for method in METHODS.values() for name in hints(method)} | set(METHODS)
    assert {name for name in names if f"\n| `{name}` |" not in page} == set()
