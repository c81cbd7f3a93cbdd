"""From a name, a file or a text to a checked maze. docs/maze-files.md gives the legends."""

import json
import os
import re

import numpy as np

from maze_env import arrays, drawn_grids
from maze_env.built_in import BUILT_IN
from maze_env.drawn_grids import Row
from maze_env.generator import generate
from maze_env.grid import (
    FLOOR,
    GOAL,
    LONGEST_SIDE,
    PIT,
    RISKY,
    TOO_LARGE,
    WALL,
    Cell,
    Maze,
    MazeError,
    check_size,
)
from maze_env.legend import BLANK, PIXELS, Legend

# Bounds that refuse a huge file early. They leave room for separators and blank lines.
MOST_BYTES, MOST_LINES, LONGEST_LINE = 8 * LONGEST_SIDE**2, 4 * LONGEST_SIDE, 32 * LONGEST_SIDE
MAP_HEADER = re.compile(r"type\s+\w+|(height|width)\s+(\d{1,9})|map", re.IGNORECASE)
# Moving AI terrain: ground, ground, swamp; out of bounds twice, trees, water.
MAP_LEGEND = {**dict.fromkeys(".GS", FLOOR), **dict.fromkeys("@OTW", WALL)}
# Without a G, a lone F becomes the goal.
KINDS = {
    **dict.fromkeys(".SF ", FLOOR),
    **dict.fromkeys("GBE", GOAL),
    "#": WALL,
    "H": PIT,
    "~": RISKY,
}


def load_maze(
    source: str | os.PathLike[str],
    start: Cell | None = None,
    goal: Cell | None = None,
    *,
    seed: int = 0,
    loops: float = 0,
    pits: float = 0,
    legend: str | None = None,
) -> Maze:
    """A built-in maze, `random:ROWSxCOLUMNS` or a file. `start` and `goal` replace its own."""
    name = os.fspath(source)
    try:
        if name in BUILT_IN:
            return parse_maze(BUILT_IN[name].text, start, goal)
        if name.startswith("random:"):
            return parse_maze(_generate(name, seed, loops, pits).text(), start, goal)
        sheet = _read_file(os.path.expanduser(name), legend or "")
        maze = _with_ends(sheet, start, goal)
        maze.legend = sheet.legend
        return maze
    except MazeError as error:
        raise MazeError(f"{name}: {error}") from None


def _generate(name: str, seed: int, loops: float, pits: float) -> Maze:
    size = re.fullmatch(r"random:(\d{1,9})[xX×](\d{1,9})", name)
    if not size:
        raise MazeError("a random maze is named like random:21x21")
    return generate(int(size[1]), int(size[2]), seed, loops, pits)


def _read_file(name: str, legend: str) -> _Sheet:
    """The contents say what kind of file it is, whatever its name."""
    try:
        with open(name, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        raise MazeError(f"no such file, and no built-in maze ({', '.join(BUILT_IN)})") from None
    except OSError as error:
        raise MazeError(f"cannot be read: {error.strerror}") from None
    if data.startswith(b"\x93NUMPY"):
        return _from_cells(arrays.npy_cells(name), Legend(legend))
    if len(data) > MOST_BYTES:
        raise MazeError(f"{TOO_LARGE}, or {MOST_BYTES >> 20} MiB")
    if data.startswith(b"\x89PNG"):
        return _from_cells(arrays.png_cells(data), Legend(legend, PIXELS))
    return _from_text(data.decode(json.detect_encoding(data), errors="replace"), Legend(legend))


def parse_maze(
    text: str, start: Cell | None = None, goal: Cell | None = None, legend: str = ""
) -> Maze:
    """The maze in `text`, in any of the formats. `start` and `goal` replace its own."""
    return _with_ends(_from_text(text, Legend(legend)), start, goal)


def _from_text(text: str, legend: Legend) -> _Sheet:
    if "\0" in text:
        raise MazeError("this is not text, .npy or PNG: save a spreadsheet as CSV")
    if arrays.JSON_LISTS.match(text):
        return _from_cells(arrays.json_cells(text), legend)
    lines = _split_lines(text)
    if not _is_map(lines):
        return _Sheet(drawn_grids.find_rows(lines, legend), KINDS, legend.text())
    if legend.given:
        raise MazeError("a .map file has its own symbols, so it takes no --legend")
    return _Sheet(_map_rows(lines), MAP_LEGEND)


def _from_cells(cells: list[list[str]], legend: Legend) -> _Sheet:
    """A row counts as a line in messages."""
    legend.adapt(["".join(row) for row in cells], one_character_each=False)
    rows = [Row(line, legend.translate(row, line)) for line, row in enumerate(cells, start=1)]
    legend.check(blanks_are_cells=any(BLANK in row.cells for row in rows))
    drawn_grids.check_lengths(rows, [len(row.cells) for row in rows])
    if not rows[0].cells:
        raise MazeError("the file holds no grid")
    return _Sheet(rows, KINDS, legend.text())


def _with_ends(sheet: _Sheet, start: Cell | None, goal: Cell | None) -> Maze:
    if sheet.kinds is MAP_LEGEND and (start is None or goal is None):
        missing = "start" if start is None else "goal"
        raise MazeError(f"no {missing}: a .map file marks none, so give --{missing} ROW,COL")
    start = sheet.marked_start() if start is None else sheet.free_cell("start", start)
    goals = sheet.marked_goals() if goal is None else np.array([sheet.free_cell("goal", goal)])
    sheet.grid[sheet.grid == GOAL] = FLOOR
    sheet.grid[tuple(goals.T)] = GOAL
    if sheet.grid[start] == GOAL:
        raise MazeError(f"the start is the goal ({sheet.place(start)})")

    maze = Maze(sheet.grid, start)
    if not (maze.kinds == GOAL).any():
        raise MazeError(f"the goal ({sheet.place(goals[0])}) is unreachable from the start")
    return maze


def _split_lines(text: str) -> list[str]:
    if not text or text.isspace():
        raise MazeError("the file is empty")
    lines = re.split(r"\r{0,2}\n|\r", text.lstrip("\ufeff"), maxsplit=MOST_LINES)
    if len(lines) > MOST_LINES or max(map(len, lines)) > LONGEST_LINE:
        raise MazeError(TOO_LARGE)
    return lines


def _is_map(lines: list[str]) -> bool:
    """One line such as "Map" or "Type A" is a title. Two are a Moving AI header."""
    return sum(bool(MAP_HEADER.fullmatch(line.strip())) for line in lines) >= 2


def _map_rows(lines: list[str]) -> list[Row]:
    """The grid of a Moving AI file, held to the height and width in its header."""
    rows = [
        Row(number, line.strip().upper(), 1 + len(line) - len(line.lstrip()))
        for number, line in enumerate(lines, start=1)
        if line.strip()
    ]
    header_end = max((i + 1 for i, row in enumerate(rows) if row.cells == "MAP"), default=0)
    fields = [MAP_HEADER.fullmatch(row.cells) for row in rows[:header_end]]
    size = {field[1]: int(field[2]) for field in fields if field and field[1]}
    height, width, rows = size.get("HEIGHT"), size.get("WIDTH"), rows[header_end:]
    if not (height and width):
        raise MazeError("a .map header needs the lines 'height N', 'width N' and then 'map'")
    check_size(height, width)

    for line, cells, first_column in rows:
        if unknown := re.search(f"[^{''.join(MAP_LEGEND)}]", cells):
            column = first_column + unknown.start()
            raise MazeError(f"line {line}, column {column}: unknown terrain {unknown[0]!r}")
        if len(cells) != width:
            raise MazeError(f"line {line} has {len(cells)} cells, but the header says {width}")
    if len(rows) != height:
        raise MazeError(f"the header says {height} rows, but {len(rows)} follow")
    return rows


class _Sheet:
    """A grid that still knows where in the file each cell stood."""

    def __init__(self, rows: list[Row], kinds: dict[str, int], legend: str = "") -> None:
        check_size(len(rows), len(rows[0].cells))
        self.rows, self.kinds, self.legend = rows, kinds, legend
        self.symbols = np.array([row.cells for row in rows]).view("U1").reshape(len(rows), -1)
        self.grid = np.zeros(self.symbols.shape, np.int8)
        for symbol, kind in kinds.items():
            self.grid[self.symbols == symbol] = kind

    def find(self, symbols: str) -> np.ndarray:
        """The cells that hold one of `symbols`: [count, 2]."""
        return np.argwhere(np.isin(self.symbols, list(symbols)))

    def place(self, cell: Cell | np.ndarray) -> str:
        row = self.rows[cell[0]]
        return f"line {row.line}, column {row.first_column + cell[1]}"

    def marked_start(self) -> Cell:
        starts = self.find("S")
        if len(starts) == 0:
            raise MazeError("no start: mark one with S, or give --start ROW,COL")
        if len(starts) > 1:
            raise MazeError(f"two starts: {self.place(starts[0])} and {self.place(starts[1])}")
        return int(starts[0, 0]), int(starts[0, 1])

    def marked_goals(self) -> np.ndarray:
        """[count, 2]. All have one letter. F is floor beside a G, and the finish otherwise."""
        letters = "GBE" if "G" in self.symbols else "GBEF"
        goals = {letter: cells for letter in letters if len(cells := self.find(letter))}
        if not goals:
            raise MazeError("no goal: mark one with G, or give --goal ROW,COL")
        if len(goals) > 1:
            first, second, *_ = (f"{letter} ({self.place(goals[letter][0])})" for letter in goals)
            raise MazeError(f"both {first} and {second} could be the goal: keep one letter")
        [(letter, cells)] = goals.items()
        if letter == "F" and len(cells) > 1:
            raise MazeError(f"no goal G, and more than one F to finish on ({self.place(cells[1])})")
        return cells

    def free_cell(self, what: str, cell: Cell) -> Cell:
        """`cell`, if the start or the goal can be put there."""
        (row, column), (height, width) = cell, self.grid.shape
        if not (0 <= row < height and 0 <= column < width):
            raise MazeError(f"the {what} {row},{column} is outside the {height}x{width} grid")
        if self.grid[row, column] in (WALL, PIT):
            kind = "wall" if self.grid[row, column] == WALL else "pit"
            raise MazeError(f"the {what} {row},{column} is on a {kind} ({self.place(cell)})")
        return int(row), int(column)
