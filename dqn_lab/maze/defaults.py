"""Settings that follow from a maze's size and kind, never from its solution."""

import numpy as np

from agents.calibration import return_bounds
from dqn_lab.task import Values
from maze_env.mdp import MazeMDP

SMALL = 16  # states


def network_defaults(mdp: MazeMDP, noisy: bool) -> Values:
    shared = {"observation": "one-hot", "support": support(mdp), "lr_decay": 0.02}
    if mdp.maze.states > SMALL or mdp.rewards.step != 0:
        return shared | _for_large_maze(mdp.maze.states)
    # Weight noise fades as the loss does, so it needs help to find a route's rivals.
    help_for_noise = {"sigma": 2.0, "learn_start": 1000, "random_starts": 0.9, "time_limit": 4}
    return shared | _for_small_maze() | (help_for_noise if noisy else {})


def _for_small_maze() -> Values:
    return {
        "steps": 10_000,
        "hidden": (20,),
        "memory": 2000,
        "lr": 0.005,
        "target_every": 200,
        "epsilon": 0.2,
        "random_starts": 0.5,
        "time_limit": 20,
    }


def _for_large_maze(states: int) -> Values:
    """Each copy to the target net carries values one cell further, so long ways need many.

    The eval net must fit its targets between two copies. If it lags, it overshoots, the max
    hands that on, and with γ near 1 nothing damps it. So copies are rarer in larger mazes.
    """
    target_every = int(np.clip(round(1.2 * states, -1), 150, 2000))
    copies = np.clip(1.5 * states, 100, 400)
    steps = int(round(2 * target_every * copies, -3))
    return {
        "steps": steps,
        "hidden": (32, 32),
        "loss": "huber",  # a pit's large errors must not drown a step's small ones
        "lr": 0.003,
        "batch_size": 128,
        "learn_every": 2,
        "learn_start": min(3 * states, 30_000),
        "memory": int(np.clip(75 * states, 10_000, 1_000_000)),
        "target_every": target_every,
        "epsilon": 0.3,
        "explore_share": 0.02,
        # Very short episodes from random starts spread the memory evenly over the cells.
        "random_starts": 1.0,
        "time_limit": 2,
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
        "time_limit": int(np.clip(states // 30, 30, 1000)),
    }
    if mdp.slip or mdp.is_noisy:
        return shared | {"steps": max(shared["steps"], 5_000_000), "lr": 0.3, "lr_decay": 0.001}
    # With no chance involved, a step size of 1 is exact. From below, values only ever rise.
    lowest, _ = support(mdp)
    return shared | {"lr": 1.0, "first_values": (lowest, lowest)}


def support(mdp: MazeMDP) -> tuple[float, float]:
    """C51's range of returns, from γ and the rewards, with three deviations of their noise."""
    terminal = mdp.maze.terminal
    low, high = return_bounds(mdp.reward[~terminal], mdp.reward[terminal], mdp.gamma)
    if mdp.gamma == 1:
        low = min(-mdp.maze.states, mdp.reward.min())
    noise_of_all_steps = mdp.reward_noise / np.sqrt(max(1 - mdp.gamma**2, 1 / mdp.maze.states))
    margin = 3 * max(noise_of_all_steps, mdp.noise.max())
    return float(low - margin), float(high + margin)
