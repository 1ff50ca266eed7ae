"""A text file's bytes as text."""

from rulewood.errors import RulewoodError
from rulewood.tables.options import option

# Short texts cannot tell the many single-byte code pages apart, so the others must be named.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251"]


def decode(data: bytes, name: str, encoding: str | None) -> str:
    """The text of a file, in the encoding that the user names or else the one that fits."""
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise RulewoodError(f"{name}: cannot be read as {encoding!r}: {error}") from None
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise RulewoodError(f"{name}: not text in a known encoding; set {option('encoding')}")
    return str(match).removeprefix("\ufeff")


def as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    """The same text as Polars reads it. ASCII is so already; zero bytes would make it UTF-16."""
    if not encoding and data.isascii() and b"\0" not in data[:64]:
        return data
    return decode(data, name, encoding).encode(errors="replace")
