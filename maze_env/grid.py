"""A maze's grid, and the states and moves that follow from it."""

from functools import cached_property

import numpy as np
import scipy

Cell = tuple[int, int]  # (row, column), from the top left

FLOOR, RISKY, WALL, PIT, GOAL = range(5)
SYMBOLS = ".~#HG"
UP, DOWN, RIGHT, LEFT = range(4)
ACTION_NAMES = ("up", "down", "right", "left")
OFFSETS = np.array([(-1, 0), (1, 0), (0, 1), (0, -1)])
LONGEST_SIDE = 2048
TOO_LARGE = f"the maze is past the limit of {LONGEST_SIDE}x{LONGEST_SIDE} cells"


class MazeError(ValueError):
    """A maze cannot be read or used."""


def check_size(rows: int, columns: int) -> None:
    if max(rows, columns) > LONGEST_SIDE:
        raise MazeError(TOO_LARGE)


class Maze:
    """The states are the cells that can be reached from the start, numbered row by row."""

    legend = ""  # how its file was read

    def __init__(self, grid: np.ndarray, start: Cell) -> None:
        grid = grid.copy()
        grid[start] = FLOOR  # as in a file, where S leaves no room for another symbol
        self.grid, self.start = grid, start
        regions, _ = scipy.ndimage.label(grid <= RISKY)
        reached = scipy.ndimage.binary_dilation(regions == regions[start]) & (grid != WALL)
        self.cells = np.argwhere(reached)  # [states, 2]
        self.kinds = grid[reached]  # [states]
        self.terminal = self.kinds >= PIT
        self.state_at = np.full(grid.shape, -1, np.int32)
        self.state_at[reached] = np.arange(self.states)
        self.start_state = int(self.state_at[start])

    @property
    def states(self) -> int:
        return len(self.cells)

    @cached_property
    def moves(self) -> np.ndarray:
        """The state that each action leads to: [states, 4]. A move into a wall stays put."""
        fenced, here = np.pad(self.state_at, 1, constant_values=-1), np.arange(self.states)
        moves = np.stack([fenced[tuple((self.cells + 1 + step).T)] for step in OFFSETS], axis=1)
        return np.where((moves < 0) | self.terminal[:, None], here[:, None], moves).astype(np.int32)

    def on_grid(self, values: np.ndarray) -> np.ndarray:
        """One value for each state, laid out as the maze is. Other cells hold NaN."""
        return np.where(self.state_at >= 0, values[self.state_at], np.nan)

    def symbols(self) -> np.ndarray:
        symbols = np.array(list(SYMBOLS))[self.grid]
        symbols[self.start] = "S"
        return symbols

    def text(self) -> str:
        """The maze as a file that the reader takes."""
        return as_text(self.symbols())


def as_text(symbols: np.ndarray) -> str:
    rows = np.ascontiguousarray(symbols).view(f"U{symbols.shape[1]}").ravel()
    return "".join(f"{row}\n" for row in rows)
