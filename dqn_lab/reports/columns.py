"""Numbers in columns, for the terminal."""

from collections.abc import Iterator
from typing import Any

import numpy as np

MOST_SHOWN = 8  # values in a row


def block(heading: str, columns: dict[str, Any]) -> Iterator[str]:
    texts = [[name, *_cells(values)] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in texts]
    yield f"\n{heading}"
    for row in zip(*texts, strict=True):
        yield "  " + "   ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))


def _cells(column: Any) -> list[str]:
    """Three decimals, unless they would show next to nothing of the column's numbers."""
    numbers = np.asarray([value for value in column if not isinstance(value, str)])
    is_tiny = numbers.dtype.kind == "f" and 0 < np.abs(numbers).max(initial=0) < 0.01
    return [_cell(value, " z.2e" if is_tiny else " z.3f") for value in column]


def _cell(value: Any, style: str) -> str:
    if np.size(value) > 1:
        shown = " ".join(_cell(part, style) for part in value[:MOST_SHOWN])
        return f"[{shown}{' ...' * (len(value) > MOST_SHOWN)}]"
    value = np.asarray(value).item()
    return format(value, style) if isinstance(value, float) else str(value)
