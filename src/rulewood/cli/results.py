"""Delivering a result: as text, as JSON or as a saved model."""

from typing import Any

import msgspec

from rulewood.errors import RulewoodError
from rulewood.models import storage
from rulewood.models.base import Model
from rulewood.notes import mention

# A new model is cut to this many lines, so that it and its estimate fit a tall terminal.
MODEL_LINES = 50


def check_json(as_json: bool, output: str | None) -> None:
    if as_json and output:
        raise RulewoodError("--json prints the result: it takes no -o")


def deliver(model: Model, output: str | None, full: bool, as_json: bool) -> None:
    """Save a model, and print it as text or as JSON."""
    present(model, output, full, as_json)
    if as_json:
        print(json_text(model_data(model)))


def present(model: Model, output: str | None, full: bool, as_json: bool) -> None:
    """As `deliver`, but leave the JSON to a command that adds to it."""
    if output:
        storage.save(model, output)
        mention(f"saved the model as {output}")
    if not as_json:
        way = f"run: rulewood show {output}" if output else "add --full"
        print(model.text(None if full else MODEL_LINES, f"To see it all, {way}"), flush=True)


def model_data(model: Model) -> dict[str, Any]:
    schema = model.schema
    return {
        "method": model.method,
        "task": schema.task,
        "target": schema.target.name,
        "size": model.size,
        "text": str(model),
        "model": storage.stored(model),
    }


def json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()
