"""The program and its commands. Each reads its options, calls the library and prints."""

from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Group, Parameter

from rulewood.cli.terminal import notes_shown
from rulewood.errors import RulewoodError

# Each command's module, in the groups and the order of `--help`.
COMMANDS = {
    "Learn from a table": {
        "inspect": "learning",
        "learn": "learning",
        "compare": "comparing",
        "prune": "pruning",
    },
    "Read a model": {
        "show": "showing",
        "rules": "showing",
        "explain": "explaining",
        "importances": "explaining",
        "draw": "reporting",
        "report": "reporting",
    },
    "Use a model": {
        "predict": "predicting",
        "evaluate": "scoring",
        "segments": "scoring",
        "export": "exporting",
    },
    "Find patterns and proofs": {
        "associate": "associating",
        "cluster": "clustering",
        "theory": "theory",
    },
}


def _version() -> str:
    from importlib.metadata import version

    return version("rulewood")


def program(wanted: str = "") -> App:
    """With only the `wanted` command if there is such a one, so that no other is imported."""
    app = App(
        name="rulewood",
        help="Learn models that people can read, from ordinary tables.\n\n"
        "Example: rulewood learn loans.csv --target outcome -o loans.json\n\n"
        "rulewood COMMAND --help gives a command's options, and an example.",
        version=_version,
        suppress_keyboard_interrupt=False,
        help_format="plaintext",
        result_action="return_value",
        default_parameter=Parameter(negative=(), show_default=False),
    )
    app["--help"].group = app["--version"].group = Group("About", sort_key=len(COMMANDS))
    is_known = any(wanted in homes for homes in COMMANDS.values())
    for rank, (title, homes) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=rank)
        for place, (name, home) in enumerate(homes.items()):
            if name == wanted or not is_known:
                module = import_module(f"rulewood.cli.{home}")
                app.command(getattr(module, "theory_app" if name == "theory" else name))
                app[name].group, app[name].sort_key = group, place
    return app


def execute(arguments: Sequence[str]) -> str | None:
    """Run a command, and give what was wrong with its input, if anything."""
    with notes_shown():
        try:
            app = program(*arguments[:1])
            app(list(arguments), exit_on_error=False, print_error=False)
        except (RulewoodError, CycloptsError) as error:
            return str(error)
        except MemoryError:
            return "there is not enough memory for this table"
    return None
