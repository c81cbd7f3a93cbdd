"""learning.gif: a maze's values and arrows over the course of training.

Each pixel is a place in one palette, so no picture has to be quantised.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from dqn_lab.reports import plots
from dqn_lab.tasks.maze.history import Frame, History
from maze_env import drawing
from maze_env.grid import DOWN, GOAL, LEFT, PIT, RIGHT, UP, WALL, Maze
from maze_env.solver import follow

SHADES, GREYS = 200, 16  # of values, and of text
BLACK, WHITE = SHADES, SHADES + GREYS - 1
KINDS = WHITE + 1  # the first of `drawing.COLOURS`
UNVISITED, PATH = KINDS + 5, KINDS + 6
PALETTE = np.concatenate(
    [
        mpl.colormaps["viridis"](np.linspace(0, 1, SHADES), bytes=True)[:, :3],
        np.linspace((0, 0, 0), (255, 255, 255), GREYS),
        drawing.COLOURS,
        [(235, 235, 235), (255, 90, 120)],
    ]
).astype(np.uint8)
PALETTE[[KINDS + WALL, KINDS + GOAL]] = (150, 150, 150), (200, 0, 200)  # like no value
PIXELS, LINE = 480, 30  # the picture's width, and the height of a line of text
SMALLEST_ARROW = 9  # pixels


class Film:
    """The colours run over the range of the exact values, so they mean the same in each frame."""

    def __init__(self, maze: Maze, history: History, exact: np.ndarray) -> None:
        self.maze, free = maze, exact[~maze.terminal]
        self.low, self.high = min(free.min(), free.max() - 0.1), free.max()
        self.font = ImageFont.truetype(findfont("DejaVu Sans"), 16)
        self.is_cell_by_cell, every = history.cells_per_square == 1, history.cells_per_square
        self.ground = KINDS + maze.grid[::every, ::every].astype(np.uint8)
        self.side = min(PIXELS // max(self.ground.shape), 120)  # pixels for a square
        self.squares = tuple((maze.cells[history.shown] // every).T)
        self.kinds = maze.kinds[history.shown]
        self.arrows, self.key = _arrows(self.side), self._key()

    def save(self, frames: Sequence[Frame], solved_step: int | None, folder: Path) -> None:
        """It runs slowly until the maze is solved, and quickly from there."""
        slow = sum(frame.step <= (solved_step or np.inf) for frame in frames)
        seconds = [min(0.6, 8 / max(slow, 1))] * slow + [0.04] * (len(frames) - slow)
        plots.write_gif(list(map(self._picture, frames)), folder / "learning.gif", seconds)

    def _picture(self, frame: Frame) -> Image.Image:
        squares = self._squares(frame)
        left = (PIXELS - squares.shape[1]) // 2
        margins = (0, 0), (left, PIXELS - left - squares.shape[1])
        caption = self._text({f"Step {frame.step:,}": (PIXELS / 2, "mm")})
        parts = [caption, np.pad(squares, margins, constant_values=WHITE), self.key]
        image = Image.fromarray(np.vstack(parts))
        image.putpalette(PALETTE.tobytes())
        draw = ImageDraw.Draw(image)
        if self.is_cell_by_cell:
            path = follow(self.maze, frame.policy)
            centres = (self.maze.cells[path, ::-1] + 0.5) * self.side + (left, LINE)
            draw.line(centres.ravel().tolist(), PATH, max(self.side // 16, 2))
            draw.circle(tuple(centres[0]), max(self.side / 9, 4), PATH)
        return image

    def _squares(self, frame: Frame) -> np.ndarray:
        shares = np.nan_to_num((frame.values - self.low) / (self.high - self.low)).clip(0, 1)
        has_value = np.isfinite(frame.values) & (self.kinds < PIT)
        colours, arrows = self.ground.copy(), np.full(self.ground.shape, 4)
        others = np.where(self.kinds < PIT, UNVISITED, KINDS + self.kinds.astype(int))
        colours[self.squares] = np.where(has_value, shares * (SHADES - 1), others)
        arrows[self.squares] = np.where(has_value, frame.policy, 4)
        ink = np.where(colours > SHADES / 2, BLACK, WHITE).astype(np.uint8)
        squares = np.where(self.arrows[arrows], ink[..., None, None], colours[..., None, None])
        return squares.swapaxes(1, 2).reshape(len(colours) * self.side, -1)

    def _key(self) -> np.ndarray:
        """The scale of the values, and what the other colours mean."""
        ends = {f"max Q ≤ {self.low:z.4g}": (175, "rm"), f"≥ {self.high:z.4g}": (385, "lm")}
        scale = self._text(ends)
        scale[8:-8, 180:380] = np.arange(SHADES)
        colours = {"unvisited": UNVISITED, "goal": KINDS + GOAL, "pit": KINDS + PIT}
        colours["greedy path"] = PATH
        lefts = (30, 160, 250, 325)
        names = self._text({name: (x + 20, "lm") for name, x in zip(colours, lefts, strict=True)})
        for colour, x in zip(colours.values(), lefts, strict=True):
            names[8:-8, x : x + 14] = colour
        return np.vstack([scale, names])

    def _text(self, places: Mapping[str, tuple[float, str]]) -> np.ndarray:
        """One line. Each text has its x and its anchor."""
        image = Image.new("L", (PIXELS, LINE), 255)
        for text, (x, anchor) in places.items():
            ImageDraw.Draw(image).text((x, LINE / 2), text, 0, self.font, anchor)
        return BLACK + np.array(image) // (256 // GREYS)


def _arrows(side: int) -> np.ndarray:
    """The pixels of each action's arrow, and of none: [5, side, side]."""
    down, across = np.arange(side)[:, None], np.abs(np.arange(side) - (side - 1) / 2)
    length = 0.8 if side < 40 else 0.5  # as a share of the side
    from_tip, across = ((down + 0.5) / side - 0.5) / length + 0.5, across / side / length
    head = (across <= 0.7 * from_tip) & (from_tip < 0.5)
    up = head | ((across <= max(0.08, 1 / side)) & (abs(from_tip - 0.7) < 0.3))
    by_action = {UP: up, DOWN: up[::-1], LEFT: up.T, RIGHT: up.T[:, ::-1], 4: up & False}
    return np.array([by_action[action] for action in range(5)]) & (side >= SMALLEST_ARROW)
