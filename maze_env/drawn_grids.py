"""Finding the grid in a maze that was typed, or drawn in a spreadsheet.

The steps: find the separator, drop the title, split the lines into cells, and decide which
blanks are floor and which are margin. Where two readings are likely, the file is refused.
"""

import csv
import re
from collections import Counter
from typing import NamedTuple

from maze_env.grid import FLOOR, GOAL, PIT, RISKY, WALL, MazeError, check_size

BLANK, WALLS, STARTS, GOALS = " ", "#%1", "SA", "GBE"
LEGEND = {
    **dict.fromkeys(f".0F{BLANK}{STARTS}", FLOOR),  # without a G, a lone F becomes the goal
    **dict.fromkeys(WALLS, WALL),
    **dict.fromkeys(GOALS, GOAL),
    "H": PIT,
    "~": RISKY,
}
SYMBOLS = {*LEGEND, *map(str.lower, LEGEND)}
ROW_SIGNS = SYMBOLS - set("ABEabe01 ")  # the symbols that are commoner in a row than in prose
DECIMAL = re.compile(r"[01]([.,]0+)?([eE]\+00)?")  # as spreadsheets and NumPy write 0 and 1


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: str  # one symbol for each
    first_column: int = 1


def find_rows(lines: list[str]) -> list[Row]:
    """The grid's rows, in upper case and all of one length."""
    lines = [re.sub(r"[^\S\t ]", BLANK, line) for line in lines]  # such as no-break spaces
    lines = ["" if line.startswith("```") else line for line in lines]  # pasted with its fence
    plain = [line for line in lines if line.strip() and not _has_word(line)]
    check_size(len(plain) // 2, 0)  # spares the work below; the exact check comes later
    separator = _find_separator(plain)
    title_lines = _count_title_lines(lines, plain, separator)
    rows = [
        _read_row(number, line, separator)
        for number, line in enumerate(lines, start=1)
        if number > title_lines
    ]
    if not _drawn(rows):
        raise MazeError("the file holds no grid")
    if not _blanks_are_floor(rows):
        return _crop(rows) if separator else _unindent(rows)
    if separator:
        return _sheet_with_blank_floor(rows, title_lines)
    return _text_with_blank_floor(rows, lines)


# Lines into cells.


def _find_separator(lines: list[str]) -> str:
    """What stands between the cells of most lines, or "" if each character is a cell."""

    def most(findings: list[bool]) -> bool:
        return 2 * sum(findings) > len(findings)

    texts = [line.strip() for line in lines]
    for separator in ";,":
        if most([separator in text for text in texts]):
            return separator
    # Tabs that only stand around rows of text are indentation.
    if most(["\t" in line for line in lines]) and most(
        ["\t" in text or len(text.strip('"')) == 1 for text in texts]
    ):
        return "\t"
    if _has_floor_symbol("".join(texts).upper()) and most([_is_spaced(text) for text in texts]):
        return BLANK
    return ""


def _is_spaced(text: str) -> bool:
    """Whether it resembles `S . #`."""
    cells = text.split()
    return len(cells) > 1 and all(len(cell) == 1 or DECIMAL.fullmatch(cell) for cell in cells)


def _split(line: str, separator: str) -> list[str]:
    if not separator:
        return list(line)
    if separator == BLANK or (separator not in line and not line.strip()):
        cells = line.split()
    else:
        line = line if separator == "\t" else line.replace("\t", BLANK)
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell if len(cell) == 1 else _tidy(cell) for cell in map(str.strip, cells)]


def _tidy(cell: str) -> str:
    return cell[0] if DECIMAL.fullmatch(cell) else cell or BLANK


def _read_row(number: int, line: str, separator: str) -> Row:
    if not separator:  # tabs may stand around a row, though not inside it
        line = line.strip().rjust(len(line.rstrip())).ljust(len(line))
    cells = _split(line, separator)
    if not SYMBOLS.issuperset(cells):
        column, cell = next((i, cell) for i, cell in enumerate(cells, 1) if cell not in SYMBOLS)
        raise MazeError(
            f"line {number}, column {column}: unknown symbol {cell[:20]!r} "
            "(S start, G goal, # wall, H pit, . floor)"
        )
    row = Row(number, "".join(cells).upper())
    check_size(0, len(row.cells.strip()))
    return row


# The title.


def _count_title_lines(lines: list[str], plain: list[str], separator: str) -> int:
    """A title has a word in each line, and may be underlined. A mistyped row is no title."""
    if not plain:
        return 0
    separator = separator.strip(BLANK)  # spaces part words too, so count characters there
    width = max(len(_trimmed_cells(line, separator)) for line in plain[-3:])
    signs = ROW_SIGNS | (set("01") if re.search("[01]", "".join(plain)) else set())
    count = 0
    for number, line in enumerate(lines, start=1):
        if not (cells := _trimmed_cells(line, separator)):
            continue
        is_underline = 0 < count == number - 1 and re.fullmatch(r"[-=*]{3,}", "".join(cells))
        if not (is_underline or (_has_word(line) and not _is_mistyped_row(cells, width, signs))):
            break
        count = number
    return count


def _has_word(line: str) -> bool:
    """Letters together that are not all symbols. Fewer than three kinds, as in `xxox`, are none."""
    words = [word for word in re.findall(r"[^\W\d_]{2,}", line) if not SYMBOLS.issuperset(word)]
    letters = "".join(words)
    return len(set(letters)) >= (3 if letters.isascii() else 2)


def _is_mistyped_row(cells: list[str], width: int, signs: set[str]) -> bool:
    """As `SFDF` and `#exit#` are in grids about that wide, or `S..# <- start` in one of 4."""
    marks = [cell for cell in cells if cell != BLANK]
    looks_like_row = 3 * sum(mark in signs for mark in marks) > len(marks)
    if abs(len(cells) - width) <= 2 and (looks_like_row or _is_solid("".join(cells))):
        return True
    first_marks = [cell for cell in cells[:width] if cell != BLANK]
    return len(first_marks) > 1 and signs.issuperset(first_marks)


def _trimmed_cells(line: str, separator: str) -> list[str]:
    cells = _split(line, separator)
    marked = [i for i, cell in enumerate(cells) if cell.strip()]
    return cells[marked[0] : marked[-1] + 1] if marked else []


# Blanks: floor or margin?


def _has_floor_symbol(symbols: str) -> bool:
    return "." in symbols or "0" in symbols or symbols.count("F") > ("G" not in symbols)


def _blanks_are_floor(rows: list[Row]) -> bool:
    """They are if some stand between a row's cells, or if nothing else could be the floor."""
    symbols = "".join(row.cells.strip() for row in rows)
    return BLANK in symbols or not _has_floor_symbol(symbols)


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
    if _is_solid(texts[0]) or _is_solid(texts[-1]) or _has_floor_symbol("".join(texts)):
        _check_lengths(drawn, [min(len(row.cells), right) - left for row in drawn])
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


def _sheet_with_blank_floor(rows: list[Row], title_lines: int) -> list[Row]:
    """Separators make empty cells visible, so all are floor unless a wall shuts them out."""
    if _is_walled(grid := _crop(rows)):
        return grid
    rows = [row for row in rows if row.cells]
    if title_lines and not rows[0].cells.strip():
        raise MazeError(
            f"line {rows[0].line} is empty: floor, or a gap below the title? Write floor as 0"
        )
    _check_lengths(rows, [len(row.cells) for row in rows])
    # Programs add empty cells at the right and below. As floor, those would lead round a wall.
    last, (_, right) = _drawn(rows)[-1], _span(rows)
    if rows[0].cells[right:] and any(row.cells[right - 1] in WALLS for row in rows):
        raise MazeError(
            f"line {rows[0].line}, column {right + 1}: this column is empty: "
            "floor, or a separator too many? Write floor as 0"
        )
    if last != rows[-1] and any(cell in WALLS for cell in last.cells):
        raise MazeError(f"line {rows[-1].line} is empty: floor, or a spare row? Write floor as 0")
    return rows


def _is_solid(cells: str) -> bool:
    return len(cells) >= 3 and BLANK not in cells and cells[0] in WALLS and cells[-1] in WALLS


def _is_spaced_wall(cells: str) -> bool:
    return _is_solid(cells[::2]) and cells[1::2].isspace()


def _is_walled(grid: list[Row]) -> bool:
    """Whether a wall runs around the grid, but for a way in and a way out."""
    sides = "".join(row.cells[0] + row.cells[-1] for row in grid[1:-1])
    openings = sum(cell not in WALLS for cell in grid[0].cells + sides + grid[-1].cells)
    return min(len(grid), len(grid[0].cells)) >= 3 and openings <= 2


# Cutting the grid out.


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
    _check_lengths(drawn, [min(len(row.cells), right) - left for row in drawn])
    return _cut(drawn, left, right)


def _unindent(rows: list[Row]) -> list[Row]:
    """A text without its blank lines and the spaces around each row."""
    grid = [Row(row.line, row.cells.strip(), _indent(row) + 1) for row in _drawn(rows)]
    _check_lengths(grid, [len(row.cells) for row in grid])
    return grid


def _check_lengths(rows: list[Row], lengths: list[int]) -> None:
    [(usual, _)] = Counter(lengths).most_common(1)
    for row, length in zip(rows, lengths, strict=True):
        if length != usual:
            raise MazeError(f"line {row.line} has {length} cells, but other rows have {usual}")
