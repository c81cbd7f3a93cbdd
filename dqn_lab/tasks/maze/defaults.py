"""Settings that follow from a maze's size and kind, never from its solution."""

from collections.abc import Callable

import numpy as np

from dqn_lab.tasks.task import Values
from maze_env.defaults import default_time_limit
from maze_env.mdp import MazeMDP

SMALL = 16  # states


def network_defaults(mdp: MazeMDP) -> Values:
    # A maze's inputs and rewards are of a handy size as they are.
    shared = {"observation": "one-hot", "normalize": False, "scale_rewards": False}
    if mdp.maze.states > SMALL or mdp.rewards.step != 0:
        return shared | _for_large_maze(mdp)
    return shared | _for_small_maze()


def _for_small_maze() -> Values:
    """Weight noise fades as the loss does, so it gets help to find a route's rivals."""
    return {
        "steps": 10_000,
        "hidden": (20,),
        "memory": 2000,
        "lr": 0.005,
        "lr_decay": 0.02,
        "target_every": 200,
        "epsilon": 0.2,
        "sigma": 2.0,
        "learn_start": lambda values: min(values["steps"] // 10, 1000 if values["noisy"] else 100),
        "random_starts": lambda values: 0.9 if values["noisy"] else 0.5,
        "time_limit": lambda values: 4 if values["noisy"] and values["random_starts"] > 0.8 else 20,
    }


def _time_limit(mdp: MazeMDP, from_random_cells: int) -> Callable[[Values], int]:
    """An episode that begins on the start needs the time to reach the goal."""
    from_start = default_time_limit(mdp.maze)
    return lambda values: from_random_cells if values["random_starts"] == 1 else from_start


def _for_large_maze(mdp: MazeMDP) -> Values:
    """Each copy to the target net carries values one cell further, so long ways need many.

    The eval net must fit its targets between two copies. If it lags, it overshoots, the max
    hands that on, and with γ near 1 nothing damps it. So copies are rarer in larger mazes.
    """
    states = mdp.maze.states
    target_every = int(np.clip(round(1.2 * states, -1), 150, 2000))
    copies = np.clip(1.5 * states, 100, 400)
    steps = int(round(2 * target_every * copies, -3))
    return {
        "steps": steps,
        "hidden": (32, 32),
        "loss": "huber",  # a pit's large errors must not drown a step's small ones
        "lr": 0.003,
        "lr_decay": 0.02,
        "batch_size": 128,
        "learn_every": 2,
        "learn_start": lambda values: min(3 * states, 30_000, values["steps"] // 10),
        "memory": int(np.clip(75 * states, 10_000, 1_000_000)),
        "target_every": target_every,
        "epsilon": 0.3,
        "explore_share": 0.02,
        # Very short episodes from random starts spread the memory evenly over the cells.
        "random_starts": 1.0,
        "time_limit": _time_limit(mdp, 2),
    }


def table_defaults(mdp: MazeMDP) -> Values:
    """Random moves from random starts try everything, and Q-learning is off-policy."""
    states = mdp.maze.states
    shared: Values = {
        "observation": "one-hot",
        # Values spread by about one cell in each 10 × states steps.
        "steps": int(np.clip(round(10 * states * min(states, 2000), -4), 20_000, 500_000_000)),
        "epsilon_start": 1.0,
        "epsilon": 0.3 if states < 1000 else 1.0,
        "random_starts": 1.0,
        "time_limit": _time_limit(mdp, int(np.clip(states // 30, 30, 1000))),
    }
    if mdp.slip or mdp.is_noisy:
        return shared | {"steps": max(shared["steps"], 5_000_000), "lr": 0.3, "lr_decay": 0.001}
    # With no chance involved, a step size of 1 is exact. From below, values only ever rise.
    for_ever = mdp.rewards.step * (1 / (1 - mdp.gamma) if mdp.gamma < 1 else states)
    lowest = min(for_ever, float(mdp.reward.min()))
    return shared | {"lr": 1.0, "first_values": (lowest, lowest)}
