"""Plain text in aligned columns."""

from collections.abc import Sequence

from rich.cells import cell_len


def columns_text(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned to the left, and the others to the right.

    >>> print(columns_text([["Class", "Rows"], ["a", "12"]]))
    Class  Rows
    a        12
    """
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + pads[at] if at < left else pads[at] + cell for at, cell in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
