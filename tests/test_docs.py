"""The manual's examples run and print what it shows, and what it names exists.

A page's `sh` and `python` blocks run in order, in a folder that has only `examples`. A `text` block
is output of the blocks above it, in which a line `...` stands for any lines. A `rules` block is a
rule file. A block under `<!-- not run: why -->`, or that names a scheduler, is only parsed.
"""

import io
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from rich.console import Console

import rulewood as rw
from rulewood.cli import run
from rulewood.cli.commands import COMMANDS, program
from rulewood.learners import METHODS
from rulewood.settings import hints

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
BLOCK = re.compile(r"^(<!-- not run: .*? -->\n+)?```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
HELPED = [
    "",
    *(name for names in COMMANDS.values() for name in names),
    *(f"theory {name}" for name in program()["theory"] if not name.startswith("-")),
]


@pytest.fixture(autouse=True)
def _beside_the_examples(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")


@pytest.fixture
def printed(capfd):
    def call(*words):
        status = run(words)
        out, err = capfd.readouterr()
        assert status == 0, (words, err)
        return out

    return call


def commands(code):
    """The commands of a shell block, as words, with `python -m rulewood` as `rulewood`."""
    for line in re.split(r"\n| && ", code.replace("\\\n", "")):
        if words := shlex.split(line.replace("python -m rulewood", "rulewood"), comments=True):
            yield line, words


def shell(code, printed):
    out = ""
    for line, words in commands(code):
        if words[0] == "rulewood" and words[-2] == ">":
            Path(words[-1]).write_text(printed(*words[1:-2]), "utf-8")
        elif words[0] == "rulewood":
            out += printed(*words[1:])
        elif words[0] == "sqlite3":
            if not shutil.which("sqlite3"):
                pytest.skip("the program sqlite3 is not installed")
            out += subprocess.check_output(line, shell=True, text=True)
        else:  # Installing, testing and benchmarks are too long to run here.
            assert words[0] == "python" and (words[1] == "-m" or (ROOT / words[1]).is_file()), line
    return out


def parse(language, code):
    if language == "python":
        compile(code, "example", "exec")
    for _, words in commands(code) if language == "sh" else ():
        if words[0] == "rulewood":
            program(words[1]).parse_args(words[1:], exit_on_error=False)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```" in text])
def test_the_examples_run_and_print_what_is_shown(page, printed, capfd):
    out = ""
    for excuse, language, code in BLOCK.findall(PAGES[page]):
        if excuse or "scheduler" in code:
            parse(language, code)
        elif language == "sh":
            out += shell(code, printed)
        elif language == "python":
            exec(code, {})
            out += (own := capfd.readouterr().out)
            assert own
        elif language == "rules":
            Path("shown.txt").write_text(code, "utf-8")
            assert rw.load("shown.txt").size > 1
        else:
            assert language in ("text", "json"), f"how is a block of {language!r} to be checked?"
            parts = re.split(r"^ *\.\.\.\n", code, flags=re.MULTILINE)
            assert re.search(".*".join(map(re.escape, parts)), out, re.DOTALL), f"{code}\n{out}"


def help_of(name, width):
    console = Console(width=width, file=io.StringIO(), force_terminal=False)
    program()([*name.split(), "--help"], console=console)
    return console.file.getvalue()


@pytest.mark.parametrize("name", HELPED)
def test_help_fits_and_its_example_runs(name, printed, monkeypatch):
    for width in 100, 80:
        text = help_of(name, width)
        assert max(map(len, text.splitlines())) <= width and "…" not in text
    example = re.search(rf"^Example: rulewood ({name}.*)\n\n", text, re.MULTILINE)
    assert example, "there is no example on one line"
    monkeypatch.chdir("examples")
    rw.save(rw.learn("loans.csv"), "loans.json")
    words = shlex.split(example[1])
    assert printed(*words) or Path(words[words.index("-o") + 1]).stat().st_size


def test_every_option_that_is_named_exists():
    option = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
    offered = set(option.findall("".join(help_of(name, 200) for name in HELPED)))
    for page, text in PAGES.items():
        spans = re.findall(r"`((?:--|rulewood )[^`]*)`", BLOCK.sub("", text))
        assert set(option.findall(" ".join(spans))) <= offered, page


def test_the_counterparts_of_other_tools_options_run(printed):
    text = PAGES["docs/migrating.md"]
    options = set(re.findall(r"`(--method [^`]*)`", text))
    estimators = set(re.findall(r"`(rw\.\w+(?:Classifier|Regressor)\([^`]*)`", text))
    assert options and estimators
    for line in sorted(options):
        target = "humidity" if "model-tree" in line or "regression" in line else "play"
        assert printed("learn", "examples/weather.csv", "--target", target, "--cv=0", *line.split())
    days = rw.read("examples/weather.csv")
    for code in sorted(estimators):
        target = "humidity" if "Regressor" in code else "play"
        assert eval(code).fit(days.drop(target), days[target]).model_.size


def test_every_command_and_setting_has_its_line():
    assert [name for name in HELPED if f"| `rulewood {name}" not in PAGES["docs/commands.md"]] == []
    text = "".join(PAGES.values())
    names = {name for method in METHODS.values() for name in hints(method)} | set(METHODS)
    assert {name for name in names if f"\n| `{name}` |" not in text} == set()


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"]({page}) |" not in PAGES["README.md"]] == ["README.md"]


def anchors(path):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', BLOCK.sub("", text)):
            name, _, anchor = link.partition("#")
            path = (ROOT / page).parent / name if name else ROOT / page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append((page, link))
    assert broken == []
