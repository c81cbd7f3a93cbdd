"""A maze as text and as pixels."""

import numpy as np
from PIL import Image, ImageDraw

from maze_env.grid import Maze, as_text

ARROWS = "^v><"
# Floor, risky, wall, pit and goal. These are Okabe and Ito's, safe for colour-blind readers.
COLOURS = np.array(
    [(250, 250, 250), (240, 228, 66), (60, 60, 66), (213, 94, 0), (0, 158, 115)], np.uint8
)
AGENT, TRAIL = (0, 114, 178), (86, 180, 233)
FRAME_PIXELS = 512


def text_with(maze: Maze, marks: dict[int, str]) -> str:
    """The maze's text, with a mark on some of its states."""
    symbols = maze.symbols()
    for state, mark in marks.items():
        symbols[tuple(maze.cells[state])] = mark
    return as_text(symbols)


def frame(maze: Maze, walked: list[int]) -> np.ndarray:
    """The agent on the last of the states `walked`, with its trail: [height, width, 3]."""
    height, width = maze.grid.shape
    side = int(np.clip(FRAME_PIXELS // max(height, width), 1, 96))  # pixels for a cell
    pixels = COLOURS[maze.grid].repeat(side, axis=0).repeat(side, axis=1)
    if side >= 12:
        pixels[::side] = pixels[:, ::side] = 200
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    centres = [(x, y) for y, x in ((maze.cells[walked] + 0.5) * side).tolist()]
    draw.line(centres, TRAIL, max(min(side, 3), side // 6), joint="curve")
    draw.circle(centres[-1], max(side * 0.3, 5), AGENT)
    return np.array(image)
