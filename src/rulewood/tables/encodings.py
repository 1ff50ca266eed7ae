"""A text file's bytes as UTF-8."""

from rulewood.errors import RulewoodError
from rulewood.notes import note
from rulewood.tables.options import option

# A table's short texts cannot tell the single-byte code pages apart (a pound sign is taken for a
# Polish letter), so only the Western one is a candidate and the others must be named.
UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODINGS = [*UNICODE, "cp1252", "gb18030", "cp932", "cp949"]


def as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    """Recode text from the encoding that the user names, or else from the one that fits."""
    if not data:
        return data
    encoding = encoding or encoding_of(data, name)
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError) as error:
        raise RulewoodError(f"{name}: cannot be read as {encoding!r}: {error}") from None


def encoding_of(data: bytes, name: str) -> str:
    from chardet import detect

    encoding = detect(data, max_bytes=len(data), include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise RulewoodError(f"{name}: not text in a known encoding; set {option('encoding')}")
    if not encoding.lower().startswith(tuple(UNICODE)):
        note(f"{name}: read as {encoding}; if letters look wrong, set {option('encoding')}")
    return encoding
