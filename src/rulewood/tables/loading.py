"""Opening data for a model."""

from collections.abc import Mapping

from rulewood.tables import documents
from rulewood.tables.files import open_data
from rulewood.tables.frames import Data, Frame
from rulewood.tables.instances.source import InstanceSource
from rulewood.tables.options import Expected, Reading, Roles
from rulewood.tables.schema import Schema
from rulewood.tables.source import Source


def load(
    data: Data | Frame | Source,
    schema: Schema,
    reading: Reading = Reading(),  # noqa: B008 (frozen)
) -> Source:
    """Open data for a model with this schema, once."""
    if isinstance(data, Source):
        return data
    if schema.instances:
        data = [data] if _is_one_bag(data, schema.instances.nested) else data
        expected = Expected(schema.of_rows, Roles(bag=schema.instances.id))
        return InstanceSource(open_data(data, reading, expected), schema, reading)
    data = documents.for_model(data, schema)
    return Source(open_data(data, reading, Expected(schema=schema)), schema, reading)


def _is_one_bag(data: object, nested: str | None) -> bool:
    """A dict with a list of records is a row, and not a dict of columns."""
    records = data.get(nested) if isinstance(data, Mapping) and nested else None
    if not isinstance(data, Mapping) or not isinstance(records, list):
        return False
    is_table = all(isinstance(it, list) for it in data.values())
    return isinstance(records[0], Mapping) if records else not is_table
