"""Cutting a text into rows of cells, without the title, the footer and the labels around them."""

import csv
import re

from maze_env.grid import check_size
from maze_env.legend import BLANK, Legend

ONE_DIGIT = re.compile(r"(-?\d)(?:[.,]0+)?(?:[eE]\+00)?")  # as spreadsheets and NumPy write it
SIZE = re.compile(r"\s*([1-9]\d{0,3})(?:[\s,;xX×]+([1-9]\d{0,3}))?[\s,;]*")
RULE = re.compile(r"[\s,;]*[-=*]{3,}[\s,;]*")

Cells = dict[int, list[str]]  # by line, counted from 1


def find_cells(lines: list[str], legend: Legend) -> tuple[Cells, str]:
    """The cells, and the separator between them, which is "" if each character is a cell."""
    lines = [re.sub(r"[^\S\t ]", BLANK, line) for line in lines]  # such as no-break spaces
    lines = ["" if line.startswith("```") else line for line in lines]  # pasted with its fence
    plain = [line for line in lines if line.strip() and not _has_word(line, legend)]
    check_size(len(plain) // 2, 0)  # This spares the work below. The exact check comes later.
    drawing = [line for line in plain if not _is_rule(line, plain)]
    separator = _find_separator(drawing or [line for line in lines if line.strip()])
    for line in plain:
        check_size(0, len(_trimmed(line, separator)) - 1)  # One column may hold labels.
    legend.adapt(drawing, not separator)

    first = _count_text_lines(lines, plain, separator, legend)
    last = len(lines) - _count_text_lines(lines[first:][::-1], plain, separator, legend)
    drawn = [number for number in range(first, last) if lines[number].strip(" \t,;")]
    size = len(drawn) > 2 and SIZE.fullmatch(lines[drawn[0]])
    if size and str(len(drawn) - 1) in size.groups():
        first = drawn[0] + 1
    cells = {number + 1: _split(lines[number], separator) for number in range(first, last)}
    return _without_labels(cells, legend) if separator else cells, separator


def _find_separator(lines: list[str]) -> str:
    """What stands between the cells of most lines."""

    def most(findings: list[bool]) -> bool:
        return 2 * sum(findings) > len(findings)

    texts = [line.strip() for line in lines]
    for separator in ";,":
        if most([separator in text for text in texts]):
            return separator
    # Tabs that only stand around rows of text are indentation.
    parts_cells = most(["\t" in text or len(text.strip('"')) == 1 for text in texts])
    if parts_cells and most(["\t" in line for line in lines]):
        return "\t"
    # Spaces part the cells only if some symbol is left to be the floor.
    kinds = set("".join(texts).upper()) - set("SAGBEH~P \t")
    has_floor = len(kinds) > 1 or bool(kinds & set(".0F"))
    return BLANK if has_floor and most([_is_spaced(text.split()) for text in texts]) else ""


def _is_spaced(words: list[str]) -> bool:
    return len(words) > 1 and all(len(word) == 1 or ONE_DIGIT.fullmatch(word) for word in words)


def _split(line: str, separator: str) -> list[str]:
    if not separator:  # Tabs may stand around a row, though not inside it.
        return list(line.strip().rjust(len(line.rstrip())).ljust(len(line)))
    if separator == BLANK or (separator not in line and not line.strip()):
        cells = line.split()
    else:
        line = line if separator == "\t" else line.replace("\t", BLANK)
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell if len(cell) == 1 else tidy(cell) for cell in map(str.strip, cells)]


def tidy(cell: str) -> str:
    return number[1] if (number := ONE_DIGIT.fullmatch(cell)) else cell or BLANK


def _count_text_lines(lines: list[str], plain: list[str], separator: str, legend: Legend) -> int:
    """Text has a word in each line, and a rule may follow it. A mistyped row is no text."""
    separator = separator.strip(BLANK)  # Spaces part words too, so characters are counted there.
    width = max((len(_trimmed(line, separator)) for line in plain[-3:]), default=0)
    signs = legend.marks.keys() - set("ABEabe01 ")  # Those left are rare in prose.
    signs |= set("01") if re.search("[01]", "".join(plain)) else set()
    count = 0
    for number, line in enumerate(lines * bool(plain), start=1):
        if not (cells := _trimmed(line, separator)):
            continue
        is_text = _has_word(line, legend) and not _is_mistyped_row(cells, width, signs)
        if not (is_text or (0 < count == number - 1 and _is_rule(line, plain))):
            break
        count = number
    return count


def _has_word(line: str, legend: Legend) -> bool:
    """Letters together that are not all symbols. Fewer than three kinds, as in `xxox`, are none."""
    words = [word for word in re.findall(r"[^\W\d_]{2,}", line) if word not in legend.marks]
    letters = "".join(word for word in words if not legend.marks.keys() >= set(word))
    return len(set(letters)) >= (3 if letters.isascii() else 2)


def _is_rule(line: str, plain: list[str]) -> bool:
    """A line such as `-----`, unless the grid is drawn with that character."""
    others = (row for row in plain if not RULE.fullmatch(row))
    return bool(RULE.fullmatch(line)) and not any(line.strip(" \t,;")[0] in row for row in others)


def _is_mistyped_row(cells: list[str], width: int, signs: set[str]) -> bool:
    """As `SFDF` and `#exit#` are in grids about that wide, or `S..# <- start` in one of 4."""
    marks = [cell for cell in cells if cell != BLANK]
    has_many_signs = 3 * sum(mark in signs for mark in marks) > len(marks)
    is_walled = len(marks) == len(cells) and {cells[0], cells[-1]} <= set("#%1")
    if abs(len(cells) - width) <= 2 and (has_many_signs or is_walled):
        return True
    first_marks = [cell for cell in cells[:width] if cell != BLANK]
    return len(first_marks) > 1 and signs.issuperset(first_marks)


def _trimmed(line: str, separator: str) -> list[str]:
    cells = _split(line, separator)
    marked = [i for i, cell in enumerate(cells) if cell.strip()]
    return cells[marked[0] : marked[-1] + 1] if marked else []


def _without_labels(cells: Cells, legend: Legend) -> Cells:
    """A first row or column that counts 0, 1, 2 or 1, 2, 3 labels the others, as pandas's do."""

    def counts(labels: list[str]) -> bool:
        numbers = [re.sub(r"^[A-Za-z_]*", "", label) for label in labels if label != BLANK]
        runs = ([str(first + n) for n in range(len(numbers))] for first in (0, 1))
        return len(numbers) > 1 and numbers in runs

    lines = [line for line, row in cells.items() if "".join(row).strip()]
    if len(lines) < 2:
        return cells
    top, left = cells[lines[0]], [cells[line][0] for line in lines]
    is_corner = top[0] == BLANK or top[0] not in legend.marks
    has_both = is_corner and counts(top[1:]) and counts(left[1:])
    has_top = has_both or (counts(top) and not legend.marks.keys() >= set(top))
    has_left = has_both or (counts(left) and not legend.marks.keys() >= set(left))
    kept = {line: row for line, row in cells.items() if not has_top or line > lines[0]}
    return {line: row[has_left:] for line, row in kept.items()}
