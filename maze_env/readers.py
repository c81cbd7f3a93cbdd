"""From a name, a file or a text to a checked maze. docs/mazes.md gives the legends."""

import json
import os
import re
from pathlib import Path

import numpy as np

from maze_env import drawn_grids
from maze_env.built_in import BUILT_IN
from maze_env.drawn_grids import GOALS, STARTS, Row
from maze_env.grid import FLOOR, GOAL, LONGEST_SIDE, PIT, WALL, Cell, Maze, MazeError, check_size

MOST_BYTES = 8 * LONGEST_SIDE**2  # the largest grid as UTF-16, with separators and spaces
# Moving AI terrain: ground, ground, swamp; out of bounds twice, trees, water.
MAP_LEGEND = {**dict.fromkeys(".GS", FLOOR), **dict.fromkeys("@OTW", WALL)}


def load_maze(
    source: str | os.PathLike[str],
    start: Cell | None = None,
    goal: Cell | None = None,
    *,
    seed: int = 0,
    loops: float = 0,
    pits: float = 0,
) -> Maze:
    """A built-in maze, `random:ROWSxCOLUMNS` or a file. `start` and `goal` replace its own."""
    name = os.fspath(source)
    try:
        if name in BUILT_IN:
            text = BUILT_IN[name].text
        elif name.startswith("random:"):
            text = _generate(name, seed, loops, pits).text()
        else:
            text = _read_text(name)
        return parse_maze(text, start, goal)
    except MazeError as error:
        raise MazeError(f"{name}: {error}") from None


def _generate(name: str, seed: int, loops: float, pits: float) -> Maze:
    from maze_env.generator import generate  # SciPy's graphs are slow to import

    size = re.fullmatch(r"random:(\d{1,9})[xX×](\d{1,9})", name)
    if not size:
        raise MazeError("a random maze is named like random:21x21")
    return generate(int(size[1]), int(size[2]), seed, loops, pits)


def _read_text(name: str) -> str:
    try:
        with Path(name).expanduser().open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        raise MazeError(f"no such file, and no built-in maze ({', '.join(BUILT_IN)})") from None
    except OSError as error:
        raise MazeError(f"cannot be read: {error.strerror}") from None
    if len(data) > MOST_BYTES:
        check_size(len(data), 0)
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise MazeError("this is not a text file: save a spreadsheet as CSV")
    return text


def parse_maze(text: str, start: Cell | None = None, goal: Cell | None = None) -> Maze:
    if not text.strip():
        raise MazeError("the file is empty")
    # These bounds leave room for blank lines and separators. The exact check comes later.
    check_size(max(text.count("\n"), text.count("\r")) // 4, 0)
    lines = text.splitlines()
    check_size(0, max(map(len, lines)) // 8)

    is_map = re.search(
        r"^\s*(type\s+\w+|height\s+\d+)\s*$", text[:2000], re.IGNORECASE | re.MULTILINE
    )
    rows = _map_rows(lines) if is_map else drawn_grids.find_rows(lines)
    check_size(len(rows), len(rows[0].cells))
    sheet = _Sheet(rows, MAP_LEGEND if is_map else drawn_grids.LEGEND)
    starts = [] if is_map else sheet.mark_finish_and_find_starts()

    if goal is not None:
        sheet.check_free("goal", goal)
        sheet.grid[sheet.grid == GOAL] = FLOOR
        sheet.grid[tuple(goal)] = GOAL
    if start is None and len(starts) > 1:
        raise MazeError(f"two starts: {sheet.place(starts[0])} and {sheet.place(starts[1])}")
    if start is None and not starts:
        raise MazeError(f"no start: {'' if is_map else 'mark one with S, or '}give --start ROW,COL")
    if not (sheet.grid == GOAL).any():
        raise MazeError(f"no goal: {'' if is_map else 'mark one with G, or '}give --goal ROW,COL")
    row, column = starts[0] if start is None else start
    sheet.check_free("start", (row, column))
    if sheet.grid[row, column] == GOAL:
        raise MazeError(f"the start is the goal ({sheet.place((row, column))})")

    sheet.grid[row, column] = FLOOR
    maze = Maze(sheet.grid, (int(row), int(column)))
    if not (maze.kinds == GOAL).any():
        place = sheet.place(np.argwhere(sheet.grid == GOAL)[0])
        raise MazeError(f"the goal ({place}) is unreachable from the start")
    return maze


def _map_rows(lines: list[str]) -> list[Row]:
    """The grid of a Moving AI file, held to the height and width in its header."""
    numbered = [(n, line.strip().upper()) for n, line in enumerate(lines, start=1) if line.strip()]
    texts = [text for _, text in numbered]
    if "MAP" not in texts:
        raise MazeError("the header lacks its last line, 'map'")
    first = texts.index("MAP") + 1
    size = dict(re.findall(r"^(HEIGHT|WIDTH)\s+(\d{1,9})$", "\n".join(texts[:first]), re.MULTILINE))
    if len(size) < 2:
        raise MazeError("the header lacks 'height N' or 'width N'")
    height, width = int(size["HEIGHT"]), int(size["WIDTH"])
    check_size(height, width)
    if len(texts) - first != height or height == 0:
        raise MazeError(f"the header says {height} rows, but {len(texts) - first} follow")
    for line, text in numbered[first:]:
        if unknown := re.search(f"[^{''.join(MAP_LEGEND)}]", text):
            raise MazeError(f"line {line}, column {unknown.end()}: unknown terrain {unknown[0]!r}")
        if len(text) != width:
            raise MazeError(f"line {line} has {len(text)} cells, but the header says {width}")
    return [Row(line, list(text)) for line, text in numbered[first:]]


class _Sheet:
    """A grid that still knows where in the file each cell stood."""

    def __init__(self, rows: list[Row], legend: dict[str, int]) -> None:
        self.rows = rows
        self.symbols = (
            np.array(["".join(row.cells) for row in rows]).view("U1").reshape(len(rows), -1)
        )
        self.grid = np.zeros(self.symbols.shape, np.int8)
        for symbol, kind in legend.items():
            self.grid[self.symbols == symbol] = kind

    def find(self, symbols: str) -> list[Cell]:
        """The first two cells that hold one of `symbols`."""
        return [(r, c) for r, c in np.argwhere(np.isin(self.symbols, list(symbols)))[:2].tolist()]

    def place(self, cell: Cell) -> str:
        row = self.rows[cell[0]]
        return f"line {row.line}, column {row.first_column + cell[1]}"

    def mark_finish_and_find_starts(self) -> list[Cell]:
        finishes = [] if self.find("G") else self.find("F")
        if len(finishes) > 1:
            raise MazeError(
                f"no goal G, and more than one F to finish on ({self.place(finishes[1])})"
            )
        used = [symbol for symbol in GOALS + "F" * len(finishes) if self.find(symbol)]
        if len(used) > 1:
            first, second = (
                f"{symbol} ({self.place(self.find(symbol)[0])})" for symbol in used[:2]
            )
            raise MazeError(f"both {first} and {second} could be the goal: keep one letter")
        for finish in finishes:
            self.grid[finish] = GOAL
        return self.find(STARTS)

    def check_free(self, what: str, cell: Cell) -> None:
        (row, column), (height, width) = cell, self.grid.shape
        if not (0 <= row < height and 0 <= column < width):
            raise MazeError(f"the {what} {row},{column} is outside the {height}x{width} grid")
        if self.grid[row, column] in (WALL, PIT):
            kind = "wall" if self.grid[row, column] == WALL else "pit"
            raise MazeError(f"the {what} {row},{column} is on a {kind} ({self.place(cell)})")
