"""Replay's observations, with each frame of an image stored once, in the image's own type.

A frame is known by its contents. So it makes no difference who stacked the frames, where episodes
end, or how the steps of several environments are interleaved.
"""

from hashlib import sha256
from typing import Any

import numpy as np

from agents.plumbing.images import Image, pieces
from agents.plumbing.spaces import Encoder, aligned_zeros
from sumtree import Array

SPARE = 1.05  # frames for each transition: an episode has one more than it has steps


class FramePool:
    """The frames of one image. `columns` of the short rows hold their numbers."""

    def __init__(self, image: Image, columns: slice, dtype: Any, capacity: int) -> None:
        self.image, self.columns = image, columns
        self.frames = aligned_zeros((_room_for(capacity, image), image.frame_size), dtype)
        self.used = 0  # No frame has had a number this high.
        self._numbers: dict[bytes, int] = {}  # by digest
        self._free: list[int] = []

    @property
    def is_full(self) -> bool:
        return len(self._free) + len(self.frames) - self.used < self.image.frames

    def number_of(self, frame: np.ndarray) -> int:
        digest = sha256(frame.data).digest()
        if digest not in self._numbers:
            number = self._numbers[digest] = self._free.pop() if self._free else self.used
            self.frames[number], self.used = frame, max(self.used, number + 1)
        return self._numbers[digest]

    def keep_only(self, numbers: np.ndarray, share_filled: float) -> None:
        """Free the others. If they are few, grow to what the full memory looks set to need."""
        is_kept = np.zeros(len(self.frames), bool)
        is_kept[numbers.astype(np.intp)] = True
        self._numbers = {digest: n for digest, n in self._numbers.items() if is_kept[n]}
        self._free = np.flatnonzero(~is_kept[: self.used]).tolist()
        if self.is_full or len(self._free) < self.used * (SPARE - 1) / 3:
            self._grow(int(self.used * SPARE / share_filled))

    def _grow(self, count: int) -> None:
        old = self.frames
        self.frames = aligned_zeros((_room_for(count, self.image), old.shape[1]), old.dtype)
        self.frames[: self.used] = old[: self.used]

    def restore(self, frames: np.ndarray) -> None:
        self.used = 0
        if len(frames) > len(self.frames):
            self._grow(len(frames))
        self.used, self._free = len(frames), []
        self.frames[: self.used] = frames
        self._numbers = {sha256(self.frames[n].data).digest(): n for n in range(self.used)}


def _room_for(count: int, image: Image) -> int:
    return int(count * SPARE) + 4 * image.frames


class FrameStore:
    """Turns rows into short rows, which have a number in the place of each frame, and back."""

    def __init__(self, encoder: Encoder, capacity: int) -> None:
        self.encoder, self.capacity, self._filled = encoder, capacity, 1
        self._pieces: list[tuple[slice, slice, FramePool | None]] = []  # in a row, in a short row
        width = 0
        for piece in pieces(encoder.images, encoder.inputs):
            if isinstance(piece, Image):
                short = slice(width, width + piece.frames)
                pool = FramePool(piece, short, piece.narrow_type or encoder.dtype, capacity)
                self._pieces.append((piece.columns, short, pool))
            else:
                short = slice(width, width + piece.stop - piece.start)
                self._pieces.append((piece, short, None))
            width = short.stop
        self.pools = [pool for *_, pool in self._pieces if pool]
        self.s, self.s_next = (
            FrameRows(self, aligned_zeros((capacity, width), float)) for _ in "12"
        )

    @staticmethod
    def bytes_per_transition(encoder: Encoder) -> float:
        """If each step brings one new frame."""
        usual, short, frames = np.dtype(encoder.dtype), encoder.inputs, 0
        for image in encoder.images:
            short -= image.frames * (image.frame_size - 1)
            frames += image.frame_size * (image.narrow_type or usual).itemsize
        return SPARE * frames + 2 * 8 * short

    def write(self, short_rows: np.ndarray, slot: int, row: np.ndarray) -> None:
        for columns, short, pool in self._pieces:
            values: Any = row[columns]
            if pool:
                if pool.is_full:
                    both = [rows.short[: self._filled, short] for rows in (self.s, self.s_next)]
                    pool.keep_only(np.stack(both), self._filled / self.capacity)
                frames = values.astype(pool.frames.dtype).reshape(pool.image.frames, -1)
                values = [pool.number_of(frame) for frame in frames]
            short_rows[slot, short] = values
        self._filled = max(self._filled, slot + 1)

    def restore(self, frames: list[np.ndarray], transitions: int) -> None:
        self._filled = max(transitions, 1)
        for pool, saved in zip(self.pools, frames, strict=True):
            pool.restore(saved)

    def unpack(self, short_rows: Array, frames: list[Array], xp: Any) -> Array:
        """[B, inputs], given each pool's frames as an array or as a tensor."""
        parts, of_pools = [], iter(frames)
        for columns, short, pool in self._pieces:
            values = short_rows[:, short]
            if pool:
                stacks = xp.take(next(of_pools), xp.astype(values, np.int32), axis=0)
                values = xp.reshape(stacks, (-1, columns.stop - columns.start))
            parts.append(xp.asarray(values, self.encoder.dtype))
        return xp.concatenate(parts, 1) if len(parts) > 1 else parts[0]


class FrameRows:
    """Is read and written by slot, like an array [capacity, inputs]."""

    def __init__(self, store: FrameStore, short: np.ndarray) -> None:
        self.store, self.short = store, short
        self.shape, self.dtype = (len(short), store.encoder.inputs), np.dtype(store.encoder.dtype)

    def __getitem__(self, slots: Any) -> np.ndarray:
        short, frames = self.short[slots], [pool.frames for pool in self.store.pools]
        return self.store.unpack(np.atleast_2d(short), frames, np).reshape(
            *short.shape[:-1], self.shape[1]
        )

    def __setitem__(self, slots: Any, rows: np.ndarray) -> None:
        for slot, row in zip(np.ravel(slots).tolist(), np.atleast_2d(rows), strict=True):
            self.store.write(self.short, slot, row)
