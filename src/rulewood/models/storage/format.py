"""What the files of all kinds of model share."""

from typing import Annotated

import msgspec

from rulewood.models.tree import MAX_NODES

FORMAT = "rulewood"
VERSION = 1

Index = Annotated[int, msgspec.Meta(ge=0, le=MAX_NODES)]


class Header(msgspec.Struct):
    format: str
    version: int
    model: str = ""  # the kind
