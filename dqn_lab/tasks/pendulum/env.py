"""Gymnasium's own Pendulum, seen through bins."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TransformAction, TransformObservation

from dqn_lab.tasks.pendulum.dynamics import Bins, read_observation, table_row, torque_of


def make_pendulum() -> gymnasium.Env[Any, Any]:
    return gymnasium.make("Pendulum-v1", disable_env_checker=True)


def binned_pendulum(bins: Bins) -> gymnasium.Env[Any, Any]:
    """Observations are rows of the table, and actions are numbered torques."""
    torques = torque_of(np.arange(bins[2]), bins[2]).astype(np.float32)[:, None]
    env = TransformAction(make_pendulum(), torques.__getitem__, Discrete(bins[2]))
    return TransformObservation(
        env, lambda seen: table_row(*read_observation(seen), bins), Discrete(bins[0] * bins[1])
    )
