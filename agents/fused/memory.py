"""The agent's replay memory as the compiled loop sees it.

The agent's own arrays are fed in and only read, so they are never copied. The steps of one
chunk go into a table of their own, which the agent takes over when the chunk ends.
"""

from typing import Any

import numpy as np

from agents.fused import tensor_ops
from agents.plumbing.spaces import Encoder
from agents.prioritized import PrioritizedReplay
from agents.replay import Replay, Transition
from agents.settings import Settings
from agents.tf1 import Tensor, tf


class TensorReplay(Replay):
    """`sample` and `batch` are the agent's. Only where a transition is kept differs."""

    xp = tensor_ops
    recent: Tensor

    def __init__(self, settings: Settings, encoder: Encoder, act: Any = None) -> None:
        super().__init__(settings, encoder, act)
        self.fed_arrays = Transition(*(tf.placeholder(a.dtype, a.shape) for a in self.plain_arrays))
        # A pool may grow, and XLA then compiles again.
        self.fed_frames = [
            tf.placeholder(pool.frames.dtype, [None, pool.image.frame_size]) for pool in self.pools
        ]
        self.stored_before = tf.placeholder(tf.int32, [])

    @property
    def priorities(self) -> list[tensor_ops.Array]:
        return []

    @property
    def width(self) -> int:
        """Of a row of `recent`. float64 holds every field exactly, and one write is quick."""
        return sum(_widths(self.arrays))

    def write(self, slots: Tensor, transitions: Transition) -> None:
        (row,) = tf.unstack(_pack([tf.expand_dims(part, 0) for part in transitions], tf.float64))
        step = self.stored - self.stored_before
        self.recent = tf.tensor_scatter_nd_update(self.recent, [[step]], [row])

    def read(self, slots: Tensor) -> Transition:
        age = (self.stored - 1 - slots) % self.capacity
        step = self.stored - self.stored_before - 1 - age  # below 0 if it is from an earlier chunk
        recent = self.unpack(tf.gather(self.recent, tf.maximum(step, 0)))
        recent = recent._replace(r=self.settings.reward_to_learn(recent.r, tensor_ops))
        earlier = Transition(*(tf.gather(array, slots) for array in self.fed_arrays))
        if store := self.frame_store:
            short_rows = {"s": earlier.s, "s_next": earlier.s_next}
            rows = {k: store.unpack(v, self.fed_frames, tensor_ops) for k, v in short_rows.items()}
            earlier = earlier._replace(**rows)

        def newest(array: Tensor, values: Tensor) -> Tensor:
            is_recent = tf.reshape(step >= 0, [-1] + [1] * (array.shape.rank - 1))
            dtype = array.dtype if array.dtype.is_floating else tf.float32
            both = tf.cast(values, dtype), tf.cast(array, dtype)
            return tf.cast(tensor_ops.computed_once(tf.where_v2(is_recent, *both)), array.dtype)

        return Transition(*map(newest, earlier, recent, strict=True))

    def unpack(self, rows: Tensor) -> Transition:
        return columns_of(rows, self.arrays)


def columns_of(rows: Any, arrays: Transition) -> Transition:
    """The fields in rows of `recent`, as tensors or as views. `arrays` has their shapes."""
    widths = _widths(arrays)
    return Transition(
        *(
            rows[:, end - width : end] if len(array.shape) == 2 else rows[:, end - 1]
            for array, width, end in zip(arrays, widths, np.cumsum(widths).tolist(), strict=True)
        )
    )


def _widths(arrays: Transition) -> list[int]:
    return [int(np.prod(array.shape[1:])) for array in arrays]


def _pack(fields: list[Tensor], dtype: tf.DType) -> Tensor:
    """[B] or [B, width] each → [B, all the widths]."""
    return tf.concat([tf.reshape(tf.cast(part, dtype), [part.shape[0], -1]) for part in fields], 1)


class PrioritizedTensorReplay(PrioritizedReplay, TensorReplay):
    pass
