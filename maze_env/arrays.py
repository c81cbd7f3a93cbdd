"""Mazes in JSON, NumPy and PNG files. Each one's size is checked before it is decoded."""

import io
import json
import math
import re
import warnings
from typing import Any

import numpy as np
from PIL import Image

from maze_env.cells import tidy
from maze_env.grid import LONGEST_SIDE, TOO_LARGE, MazeError, check_size

JSON_LISTS = re.compile(r'\s*\[\s*[\["]')
SYMBOLS_OF_TRUTH = {"True": "1", "False": "0"}


def json_cells(text: str) -> list[list[str]]:
    """A list of rows, each a list of cells or a string."""
    longest_row = re.compile(rf"\[(?:[^\[\],]*+,){{{LONGEST_SIDE}}}")
    if text.count("[") > LONGEST_SIDE + 1 or longest_row.search(text):
        raise MazeError(TOO_LARGE)
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise MazeError(f"this is not valid JSON: {error}") from None
    if not all(isinstance(row, list | str) for row in rows):
        raise MazeError("each row must be a list or a string")
    check_size(len(rows), max(map(len, rows)))
    return _as_cells(rows)


def npy_cells(name: str) -> list[list[str]]:
    try:
        array = np.load(name, mmap_mode="r", allow_pickle=False)  # This reads the header alone.
    except Exception:  # Damaged bytes can fail anywhere in NumPy.
        raise MazeError("this is no whole NumPy array of numbers or symbols") from None
    if array.ndim != 2 or not array.size:
        raise MazeError(f"the array must have rows and columns, and its shape is {array.shape}")
    check_size(*array.shape)
    symbols, places = np.unique(
        array.astype(str) if array.dtype.kind == "S" else array, return_inverse=True
    )
    return np.array(_as_cells([symbols.tolist()])[0], object)[places].tolist()


def png_cells(data: bytes) -> list[list[str]]:
    """Each pixel is the cell `dark` or `light`. A transparent one is light."""
    try:
        with warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=["PNG"])  # This reads the header alone.
        check_size(*image.size)
        colours = np.asarray(image.convert("RGBA"), np.float32) / 255
    except Image.DecompressionBombWarning, Image.DecompressionBombError:
        raise MazeError(TOO_LARGE) from None
    except (OSError, SyntaxError) as error:
        raise MazeError(f"this is no whole PNG file: {error}") from None
    if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
        colours[..., :3] = np.asarray(image)[..., None] / 65535
    shown = 1 - colours[..., 3:] * (1 - colours[..., :3])  # on white
    dark, light = shown.max(axis=2) < 0.45, shown.min(axis=2) > 0.55
    for row, column in np.argwhere(~dark & ~light)[:1]:
        raise MazeError(
            f"the pixel at {row},{column} is neither dark nor light: use black and white"
        )
    edges = [np.flatnonzero(np.diff(dark, axis=axis).any(axis=1 - axis)) + 1 for axis in (0, 1)]
    side = math.gcd(*dark.shape, *edges[0].tolist(), *edges[1].tolist())
    if side > 1 and dark.any() and light.any():
        raise MazeError(
            f"the picture is made of {side}x{side} blocks: save it with a pixel for each cell"
        )
    return np.array(["light", "dark"], object)[dark.astype(int)].tolist()


def _as_cells(rows: list[Any]) -> list[list[str]]:
    return [[tidy(SYMBOLS_OF_TRUTH.get(str(cell), str(cell))) for cell in row] for row in rows]
