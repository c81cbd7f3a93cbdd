"""Which blanks in a drawn maze are floor, and which are margin. docs/maze-files.md has the rules.

Where two readings are likely, the file is refused.
"""

from collections import Counter
from typing import NamedTuple

from maze_env.cells import find_cells
from maze_env.grid import MazeError, check_size
from maze_env.legend import BLANK, Legend

WALL = "#"


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: str  # one mark for each
    first_column: int = 1


def find_rows(lines: list[str], legend: Legend) -> list[Row]:
    """The grid's rows, all of one length."""
    cells, separator = find_cells(lines, legend)
    rows = [Row(line, legend.translate(row, line)) for line, row in cells.items()]
    marks = "".join(row.cells.strip() for row in rows)
    check_size(0, max((len(row.cells.strip()) for row in rows), default=0))
    legend.check(blanks_are_cells=BLANK in marks)
    if not marks:
        raise MazeError("the file holds no grid")
    if BLANK not in marks and _has_floor_mark(marks):  # Then all blanks are margin.
        return _crop(rows) if separator else _unindent(rows)
    if separator:
        return _sheet_with_blank_floor(rows, has_title=rows[0].line > 1)
    return _text_with_blank_floor(rows, lines)


def _has_floor_mark(marks: str) -> bool:
    return "." in marks or marks.count("F") > ("G" not in marks)


def _text_with_blank_floor(rows: list[Row], lines: list[str]) -> list[Row]:
    """Editors drop the spaces at a line's end, so short rows are filled up with floor."""
    drawn, (left, right) = _drawn(rows), _span(rows)
    for row in drawn:
        if (tab := lines[row.line - 1].rstrip().find("\t", left)) >= 0:
            raise MazeError(f"line {row.line}, column {tab + 1}: a tab in the grid: use spaces")
    texts = [row.cells.strip() for row in drawn]
    if _is_spaced_wall(texts[0]) or _is_spaced_wall(texts[-1]):
        return _without_spacing(_cut(drawn, left, right))
    # A short row beside a straight wall, or among rows that spell out their floor, is a slip.
    if _is_solid(texts[0]) or _is_solid(texts[-1]) or _has_floor_mark("".join(texts)):
        check_lengths(drawn, [min(len(row.cells), right) - left for row in drawn])
    if _is_walled(grid := _cut(drawn, left, right)):
        return grid

    # With no wall around it, the blanks beside the grid could be walked on.
    advice = "Write floor as '.'"
    if left > 0:
        raise MazeError(f"line {drawn[0].line}, column 1: floor, or indentation? {advice}")
    if len(drawn) > 1 and len({len(row.cells) for row in drawn}) == 1 and drawn[0].cells[right:]:
        raise MazeError(
            f"line {drawn[0].line}, column {right + 1}: floor, or a trailing space? {advice}"
        )
    first, last = drawn[0].line, drawn[-1].line
    for row in rows:
        # Inside the grid a row of floor is expected at full width, and outside it is not.
        if not row.cells.strip() and (first < row.line < last) != (len(row.cells) == right):
            raise MazeError(f"line {row.line} is blank: a row of floor, or a gap? {advice}")
    return _cut([row for row in rows if first <= row.line <= last], left, right)


def _without_spacing(spaced: list[Row]) -> list[Row]:
    """Read `# #   #` as four cells, if that loses nothing and closes the outer wall."""
    grid = [Row(row.line, row.cells[::2]) for row in spaced]
    if any(row.cells[1::2].strip() for row in spaced) or not _is_walled(grid):
        raise MazeError(
            f"line {spaced[0].line}: are the blanks between the outer walls floor, or spacing? "
            "Write floor as '.'"
        )
    return grid


def _sheet_with_blank_floor(rows: list[Row], has_title: bool) -> list[Row]:
    """Separators make empty cells visible, so all are floor unless a wall shuts them out."""
    if _is_walled(grid := _crop(rows)):
        return grid
    rows = [row for row in rows if row.cells]
    if has_title and not rows[0].cells.strip():
        raise MazeError(
            f"line {rows[0].line} is empty: floor, or a gap below the title? Write floor as 0"
        )
    check_lengths(rows, [len(row.cells) for row in rows])
    # Programs add empty cells at the right and below. As floor, those would lead round a wall.
    last, (_, right) = _drawn(rows)[-1], _span(rows)
    if rows[0].cells[right:] and any(row.cells[right - 1] == WALL for row in rows):
        raise MazeError(
            f"line {rows[0].line}, column {right + 1}: this column is empty: "
            "floor, or a separator too many? Write floor as 0"
        )
    if last != rows[-1] and WALL in last.cells:
        raise MazeError(f"line {rows[-1].line} is empty: floor, or a spare row? Write floor as 0")
    return rows


def _is_solid(cells: str) -> bool:
    return len(cells) >= 3 and BLANK not in cells and cells[0] == WALL and cells[-1] == WALL


def _is_spaced_wall(cells: str) -> bool:
    return _is_solid(cells[::2]) and cells[1::2].isspace()


def _is_walled(grid: list[Row]) -> bool:
    """Whether a wall runs around the grid, but for a way in and a way out."""
    sides = "".join(row.cells[0] + row.cells[-1] for row in grid[1:-1])
    openings = sum(cell != WALL for cell in grid[0].cells + sides + grid[-1].cells)
    return min(len(grid), len(grid[0].cells)) >= 3 and openings <= 2


def _drawn(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.cells.strip()]


def _indent(row: Row) -> int:
    return len(row.cells) - len(row.cells.lstrip())


def _span(rows: list[Row]) -> tuple[int, int]:
    """The first column that is not blank, and the one after the last."""
    return min(map(_indent, _drawn(rows))), max(len(row.cells.rstrip()) for row in rows)


def _cut(rows: list[Row], left: int, right: int) -> list[Row]:
    check_size(len(rows), right - left)
    return [Row(row.line, row.cells.ljust(right)[left:right], left + 1) for row in rows]


def _crop(rows: list[Row]) -> list[Row]:
    """A spreadsheet without its empty rows and the empty columns at its sides."""
    drawn, (left, right) = _drawn(rows), _span(rows)
    check_lengths(drawn, [min(len(row.cells), right) - left for row in drawn])
    return _cut(drawn, left, right)


def _unindent(rows: list[Row]) -> list[Row]:
    """A text without its blank lines and the spaces around each row."""
    grid = [Row(row.line, row.cells.strip(), _indent(row) + 1) for row in _drawn(rows)]
    check_lengths(grid, [len(row.cells) for row in grid])
    return grid


def check_lengths(rows: list[Row], lengths: list[int]) -> None:
    [(usual, _)] = Counter(lengths).most_common(1)
    for row, length in zip(rows, lengths, strict=True):
        if length != usual:
            raise MazeError(f"line {row.line} has {length} cells, but other rows have {usual}")
