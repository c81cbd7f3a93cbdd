"""Tiny agents and environments whose right values can be worked out by hand."""

import json
import zlib

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from agents import DQN

S, S_NEXT = np.eye(2, dtype=np.float32)


def table_agent(eval_net, target_net=None, **settings):
    """A DQN whose outputs at `S` and at `S_NEXT` are the two rows given for each net.

    A row holds Q for each action or, if distributional, logits [actions, atoms].
    """
    settings = {"seed": 0, "gamma": 0.9, "batch_size": 1, "memory": 100, **settings}
    agent = DQN(Box(0, 1, (2,)), Discrete(len(eval_net[0])), network=no_layers, **settings)
    tables = {"eval_net/q/w": eval_net, "target_net/q/w": target_net or eval_net}
    agent.variables.write({name: np.reshape(rows, (2, -1)) for name, rows in tables.items()})
    return agent


def no_layers(x, layers):
    return x


class Treadmill(gymnasium.Env):
    """One state and one action, which pays `reward` for ever. Time is up every 5 steps."""

    observation_space, action_space = Discrete(1), Discrete(1)

    def __init__(self, reward=1.0):
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.elapsed = 0
        return 0, {}

    def step(self, action):
        self.elapsed += 1
        return 0, self.reward, False, self.elapsed == 5, {}


def snapshot(agent):
    """All of an agent's state, in a form that compares bit for bit."""

    def digest(array):
        return [array.shape, zlib.crc32(array.tobytes())]

    return json.loads(json.dumps(agent.get_state(), default=digest))
