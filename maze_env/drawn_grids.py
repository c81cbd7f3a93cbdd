"""Finding the rows and cells of a maze that was typed, or drawn in a spreadsheet."""

import csv
import re
from typing import NamedTuple

from maze_env.grid import FLOOR, GOAL, LONGEST_SIDE, PIT, RISKY, WALL, MazeError, check_size

BLANK = " "
STARTS, GOALS = "SA", "GBE"
# F is floor beside a G, and the finish otherwise.
LEGEND = {
    **dict.fromkeys(f".0F{BLANK}{STARTS}", FLOOR),
    **dict.fromkeys("#%1", WALL),
    **dict.fromkeys(GOALS, GOAL),
    "H": PIT,
    "~": RISKY,
}


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: list[str]  # in upper case
    first_column: int = 1

    def is_blank(self) -> bool:
        return set(self.cells) <= {BLANK}


def find_rows(lines: list[str]) -> list[Row]:
    """The grid's rows, all of one length, without title, blank lines and margins."""
    separator = _find_separator(lines)
    rows = [Row(n, _split(line, separator, n)) for n, line in enumerate(lines, start=1)]
    has_title, rows = _drop_title(rows)
    symbols = {cell for row in rows for cell in row.cells}
    # Where the floor has a symbol, blanks around the grid cannot be floor.
    blank_is_floor = not (symbols & {".", "0"} or {"F", "G"} <= symbols)

    if not separator:
        rows = _drop_spacing(_drop_blank_lines(rows, blank_is_floor), blank_is_floor)
    rows = [row for row in rows if row.cells]
    _refuse_unknown_symbols(rows)
    rows = _trim_margins(_even_out(rows, blank_is_floor), blank_is_floor)
    if has_title and rows[0].is_blank():
        raise MazeError(
            f"line {rows[0].line} is empty: floor, or a gap below the title? Write floor as 0"
        )
    return rows


def _find_separator(lines: list[str]) -> str:
    last = next(line for line in reversed(lines) if line.strip())
    for separator in ",;\t":
        # A tab before or after a row of text is only a blank.
        if separator in last and (separator != "\t" or not re.search(r'[^\s"]{2}', last)):
            return separator
    return "\t" if "\t" in last.strip() else ""


def _split(line: str, separator: str, number: int) -> list[str]:
    if not separator:
        if re.search(r"\S\s*\t", line.strip()) and set(line.upper()) <= {*LEGEND, "\t"}:
            raise MazeError(f"line {number} has a tab inside the grid: use spaces")
        return list(re.sub(r"\s", BLANK, line.rstrip().upper()))
    if separator not in line and not line.strip():
        return []
    check_size(0, line.count(separator) // 2)
    cells = next(csv.reader([line.upper()], delimiter=separator, skipinitialspace=True))
    return [cell.strip().removesuffix(".0") or BLANK for cell in cells]


def _drop_title(rows: list[Row]) -> tuple[bool, list[Row]]:
    """Drop the lines at the top that are prose. A row with a typing slip is not prose."""
    width = len(next((row for row in reversed(rows) if not row.is_blank()), rows[-1]).cells)
    first = 0
    for index, row in enumerate(rows[:-1]):
        if row.is_blank():
            continue
        marks = [cell for cell in row.cells if cell != BLANK]
        unknown = sum(cell not in LEGEND for cell in marks)
        words = re.findall(r"[^\W\d]{3,}", "".join(row.cells))
        stands_apart = len(row.cells) != width or BLANK in row.cells or not rows[index + 1].cells
        has_word = any(set(word) - set(LEGEND) for word in words)
        if not (2 * unknown >= len(marks) or (has_word and stands_apart)):
            break
        first = index + 1
    if all(row.is_blank() for row in rows[first:]):
        first = 0  # nothing but prose: the first unknown symbol is reported
    return first > 0, rows[first:]


def _drop_blank_lines(rows: list[Row], blank_is_floor: bool) -> list[Row]:
    drawn = [row for row in rows if row.cells]
    walled = all(
        LEGEND.get("".join(row.cells).strip()[0]) != FLOOR or row.cells[0] in STARTS
        for row in drawn
    )
    gaps = [row.line for row in rows if not row.cells and drawn[0].line < row.line < drawn[-1].line]
    walled = (
        walled
        and len({len(row.cells) for row in drawn}) == 1
        and _margin(drawn) == max(map(_indent, drawn))
    )
    if gaps and blank_is_floor and not walled:
        raise MazeError(f"line {gaps[0]} is blank: a row of floor, or a gap? Write floor as '.'")
    return drawn


def _indent(row: Row) -> int:
    return next((i for i, cell in enumerate(row.cells) if cell != BLANK), len(row.cells))


def _margin(rows: list[Row]) -> int:
    return min(map(_indent, rows))


def _drop_spacing(rows: list[Row], blank_is_floor: bool) -> list[Row]:
    """Read `S . #` as three cells."""
    margin = _margin(rows)
    is_spaced = all(set(row.cells[margin + 1 :: 2]) <= {BLANK} for row in rows)
    if not is_spaced or (blank_is_floor and len(rows) == 1):
        return rows
    if (
        blank_is_floor
        and any(BLANK in row.cells[margin::2] for row in rows)
        and any(LEGEND.get(cell) == WALL for row in rows for cell in row.cells)
    ):
        raise MazeError("every second column is blank: floor, or spacing? Write floor as '.'")
    return rows if blank_is_floor else [Row(row.line, row.cells[margin::2]) for row in rows]


def _refuse_unknown_symbols(rows: list[Row]) -> None:
    for row in rows:
        if not set(row.cells) <= LEGEND.keys():
            column, cell = next((i, c) for i, c in enumerate(row.cells, 1) if c not in LEGEND)
            raise MazeError(
                f"line {row.line}, column {column}: unknown symbol {cell[:20]!r} "
                "(S start, G goal, # wall, H pit, . floor)"
            )


def _even_out(rows: list[Row], blank_is_floor: bool) -> list[Row]:
    """Editors drop blanks at a line's end, so only those are put back."""
    drawn = [row for row in rows if not row.is_blank()]
    if not drawn:
        raise MazeError("the file holds no grid")
    ends = [len("".join(row.cells).rstrip()) for row in drawn]
    has_blanks = any(
        BLANK in row.cells[_margin([row]) : end] for row, end in zip(drawn, ends, strict=True)
    )
    same_length = len({len(row.cells) for row in drawn}) == 1
    if not (
        same_length
        or (blank_is_floor and (has_blanks or max(map(_indent, drawn)) > _margin(drawn)))
    ):
        usual = max(set(ends), key=lambda end: (ends.count(end), end == ends[0]))
        for row, end in zip(drawn, ends, strict=True):
            if end != usual:
                raise MazeError(f"line {row.line} has {end} cells, but other rows have {usual}")
    width = max(len(row.cells) for row in rows)
    check_size(0, width - LONGEST_SIDE)
    return [Row(row.line, row.cells + [BLANK] * (width - len(row.cells))) for row in rows]


def _trim_margins(rows: list[Row], blank_is_floor: bool) -> list[Row]:
    """Drop blank rows and columns at the edges, unless they are floor that can be walked on."""

    def drawn_span(lines: list[list[str]]) -> slice:
        drawn = [i for i, line in enumerate(lines) if set(line) != {BLANK}]
        first, last = drawn[0], drawn[-1]

        def is_margin(edge: list[str]) -> bool:
            walls = sum(LEGEND[cell] == WALL for cell in edge)
            return not blank_is_floor or (walls > 1 and BLANK not in "".join(edge).strip())

        return slice(
            first if is_margin(lines[first]) else 0, last + 1 if is_margin(lines[last]) else None
        )

    rows = rows[drawn_span([row.cells for row in rows])]
    span = drawn_span([list(column) for column in zip(*(row.cells for row in rows), strict=True)])
    return [Row(row.line, row.cells[span], span.start + 1) for row in rows]
