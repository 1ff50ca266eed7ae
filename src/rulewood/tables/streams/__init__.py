"""Tables that are read a part at a time.

`open_parts` cuts data into pieces, each of which opens as a `Frame` wherever it is sent. `survey`
is the twin of `prepare`: it takes a census of the pieces' labels, decides the schema from that,
and then encodes each piece as a model's data is encoded.
"""

from rulewood.tables.streams.opening import Opened, open_parts
from rulewood.tables.streams.stream import Stream
from rulewood.tables.streams.surveying import survey

__all__ = ["Opened", "Stream", "open_parts", "survey"]
