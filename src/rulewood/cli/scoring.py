"""The commands that score a saved model on rows that have its target."""

from rulewood import assessment
from rulewood.assessment.coverage import require_parts
from rulewood.assessment.segments import positive_of, segments_on, segments_text
from rulewood.cli.arguments import (
    AsJson,
    DataFile,
    ModelFile,
    Positive,
    Weights,
)
from rulewood.cli.keywords import given
from rulewood.cli.options import FileOptions, StreamOptions
from rulewood.cli.results import json_text
from rulewood.models import storage
from rulewood.models.labelled import labelled


def evaluate(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    weights: Weights = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
    streaming: StreamOptions = None,
) -> None:
    """Score a saved model on rows that have its target.

    Example: rulewood evaluate loans.json new-loans.csv
    """
    scores = assessment.evaluate(
        storage.load(model), data, weights=weights, **given(reading, streaming)
    )
    print(json_text(scores.to_dict()) if as_json else scores)


def segments(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    positive: Positive = None,
    weights: Weights = None,
    as_json: AsJson = False,
    reading: FileOptions = None,
) -> None:
    """Rank the leaves or rules for one class, with their held-out rates.

    Example: rulewood segments loans.json new-loans.csv
    """
    loaded = storage.load(model)
    require_parts(loaded)
    held = labelled(loaded, data, weights, **given(reading))
    place = positive_of(loaded.schema, positive, held)
    found = segments_on(loaded, held, place)
    print(json_text(found.to_dicts()) if as_json else segments_text(loaded, found, place))
