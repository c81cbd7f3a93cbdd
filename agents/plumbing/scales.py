"""The graph's side of the scales that `Calibration` fits."""

from typing import Any

import numpy as np

from agents.plumbing.spaces import Encoder
from agents.settings import Settings
from agents.tf1 import Tensor, tf

INPUT_LIMIT = 100.0  # in spreads; it guards the net until the next calibration


def scale_variable(name: str, value: Any, dtype: Any = np.float32) -> tf.Variable:
    return tf.Variable(value, trainable=False, name=name, dtype=dtype, use_resource=True)


class InputScale:
    """Encoded observations [B, inputs] → what the network takes: state numbers, or floats."""

    def __init__(self, settings: Settings, encoder: Encoder) -> None:
        self.is_discrete = bool(encoder.states)
        self.dtype = dtype = encoder.float_type
        self.standardizes = settings.normalize and not self.is_discrete
        if self.standardizes:
            self.centre = scale_variable("centre", np.zeros(encoder.inputs), dtype)
            self.spread = scale_variable("spread", np.ones(encoder.inputs), dtype)
            self.limit = scale_variable("input_limit", INPUT_LIMIT, dtype)

    def __call__(self, s: Tensor) -> Tensor:
        if self.standardizes:
            s = (tf.cast(s, self.dtype) - self.centre) / self.spread
            s = tf.clip_by_value(s, -self.limit, self.limit)
        return tf.cast(s[:, 0], tf.int32) if self.is_discrete else tf.cast(s, tf.float32)
