"""Which parts of an observation are images, and which convolutions each of them gets.

docs/pixels.md states the rules. This needs no TensorFlow.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from agents.plumbing.errors import BadStep, SettingError
from agents.plumbing.fields import Kind

FEWEST_PIXELS = 5  # along a side. A smaller array may as well be a table of numbers.
FEWEST_FLOAT_PIXELS = 32  # likewise, for one plane of floats
MOST_COLOURS = 4
LARGE_SIDE = 36  # the least that Atari's convolutions can take

NETWORKS = {"minatar": "16x3", "atari": "32x8/4,64x4/2,64x3"}
LAYER = r"([1-9]\d{0,3})x([1-9]\d{0,3})(?:/([1-9]\d{0,3}))?"
CONV = Kind(
    "auto, none, minatar, atari or up to 8 layers FILTERSxSIDE/STRIDE, such as 32x8/4,64x3",
    lambda value: (
        value in ("auto", "none", *NETWORKS)
        or (isinstance(value, str) and bool(re.fullmatch(f"{LAYER}([,+]{LAYER}){{0,7}}", value)))
    ),
    str,
    "SPEC",
)


class Conv(NamedTuple):
    """One layer, with the size of the picture that it gives."""

    filters: int
    side: int
    stride: int
    height: int
    width: int


class Image(NamedTuple):
    """A stack of frames, each [height, width, channels], somewhere in a flat row."""

    first: int  # column
    frames: int
    height: int
    width: int
    channels: int
    narrow_type: np.dtype[Any] | None  # its own, if that is of whole numbers in 8 or 16 bits

    @property
    def frame_size(self) -> int:
        return self.height * self.width * self.channels

    @property
    def columns(self) -> slice:
        return slice(self.first, self.first + self.frames * self.frame_size)

    @property
    def is_large(self) -> bool:
        return min(self.height, self.width) >= LARGE_SIDE

    def convs(self, conv: str) -> list[Conv]:
        if conv == "auto":
            conv = "atari" if self.is_large else f"16x{min(3, self.height, self.width)}"
        layers: list[Conv] = []
        height, width = self.height, self.width
        for numbers in re.findall(LAYER, NETWORKS.get(conv, conv)):
            filters, side, stride = (int(number or 1) for number in numbers)
            if side > min(height, width):
                raise SettingError(
                    "conv",
                    f"{conv} needs a larger picture than {self.height}x{self.width}: its layer "
                    f"{len(layers) + 1} has {side}x{side} filters, for {height}x{width} pixels",
                )
            height, width = (height - side) // stride + 1, (width - side) // stride + 1
            layers.append(Conv(filters, side, stride, height, width))
        return layers

    def check_values(self, rows: np.ndarray) -> None:
        """Replay would store other values than the agent saw."""
        if self.narrow_type is None or np.can_cast(rows.dtype, self.narrow_type):
            return
        values = rows[..., self.columns]
        with np.errstate(invalid="ignore"):
            misfits = values[values.astype(self.narrow_type) != values]
        if misfits.size:
            raise BadStep(
                f"the image holds {misfits[0]:g}, which is not of its space's dtype: "
                "declare the space with the dtype that the observations have"
            )


def layout(shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Frames, height, width and channels. Of three axes, either the first or the last is planes."""
    if len(shape) == 3:
        first, second, last = shape
        looks_like_planes = first < min(second, last) or first != second == last
        shape = (*shape, 1) if last > MOST_COLOURS and looks_like_planes else (1, *shape)
    frames, height, width, channels = (1, *shape, 1) if len(shape) == 2 else shape
    return frames, height, width, channels


def has_sides(space: spaces.Space[Any]) -> bool:
    is_array = isinstance(space, spaces.Box | spaces.MultiBinary)
    return is_array and 2 <= len(space.shape or ()) <= 4 and spaces.flatdim(space) > 0


def looks_like_image(space: Any) -> bool:
    if not has_sides(space):
        return False
    side, is_whole = min(layout(space.shape)[1:3]), space.dtype.kind in "biu"
    if len(space.shape) > 2:
        return is_whole or side >= FEWEST_PIXELS
    if is_whole:
        return side >= FEWEST_PIXELS
    has_one_range = space.is_bounded() and np.ptp(space.low) == np.ptp(space.high) == 0
    return side >= FEWEST_FLOAT_PIXELS and has_one_range


def find_images(parts: list[Any], conv: str) -> list[Image]:
    """Among a space's leaves. A `conv` that names its layers also takes an array in doubt."""
    chosen = [conv != "none" and looks_like_image(part) for part in parts]
    if conv not in ("auto", "none") and not any(chosen):
        chosen = list(map(has_sides, parts))
    sizes = list(map(spaces.flatdim, parts))
    return [
        Image(sum(sizes[:place]), *layout(part.shape), _narrow_type(part))
        for place, part in enumerate(parts)
        if chosen[place]
    ]


def _narrow_type(part: Any) -> np.dtype[Any] | None:
    own = np.dtype(np.uint8 if part.dtype == bool else part.dtype)
    return own if looks_like_image(part) and own.kind in "iu" and own.itemsize <= 2 else None


def usual_hidden(images: list[Image], conv: str) -> dict[str, Any]:
    """The dense layer that follows the convolutions in the papers, as a setting."""
    is_atari = conv == "atari" or (conv != "minatar" and any(image.is_large for image in images))
    return {"hidden": (512 if is_atari else 128,)} if images else {}


def pieces(images: list[Image], inputs: int) -> list[Image | slice]:
    """A row from left to right: its images, and the columns between them."""
    found: list[Image | slice] = []
    end = 0
    for image in images:
        found += [slice(end, image.first), image] if image.first > end else [image]
        end = image.columns.stop
    return found + [slice(end, inputs)] * (end < inputs)


def per_plane(images: list[Image], row: np.ndarray, pool: Callable[..., Any]) -> np.ndarray:
    """`row`, where each pixel has the `pool`, such as the maximum, of its whole plane."""
    row = row.copy()
    for image in images:
        planes = row[image.columns].reshape(image.frames, -1, image.channels)
        planes[:] = pool(planes, axis=1, keepdims=True)
    return row
