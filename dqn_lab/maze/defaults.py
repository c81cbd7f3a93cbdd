"""Settings that follow from a maze's size and kind, never from its solution."""

import numpy as np

from agents.calibration import return_bounds
from dqn_lab.task import Values
from maze_env.mdp import MazeMDP

SMALL = 16  # states


def network_defaults(mdp: MazeMDP) -> Values:
    states = mdp.maze.states
    shared = {"observation": "one-hot", "support": support(mdp), "lr_decay": 0.0}
    if states <= SMALL:
        return shared | {
            "steps": 20_000,
            "hidden": (20,),
            "memory": 2000,
            "lr": 0.005,
            "target_every": 100,
            "epsilon": 0.2,
            "random_starts": 0.5,
            "time_limit": 20,
        }
    steps = int(np.clip(round(400 * states, -4), 30_000, 1_000_000))
    return shared | {
        "steps": steps,
        "memory": min(steps, 100 * states),
        "lr": 0.002,
        "target_every": 200,
        "epsilon": 0.5,
        "random_starts": 1.0,
        "time_limit": 10,
    }


def table_defaults(mdp: MazeMDP) -> Values:
    """Random moves from random starts try everything, and Q-learning is off-policy."""
    states, is_exact = mdp.maze.states, not (mdp.slip or mdp.is_noisy)
    return {
        "observation": "one-hot",
        "steps": int(np.clip(round(200 * states**1.5, -4), 100_000, 2_000_000_000)),
        "lr": 1.0,
        "lr_power": 0.0 if is_exact else 0.7,
        "epsilon": 0.5,
        "random_starts": 1.0,
        "time_limit": max(20, states // 10),
    }


def support(mdp: MazeMDP) -> tuple[float, float]:
    """C51's range of returns, from γ and the rewards, with three deviations of their noise."""
    terminal = mdp.maze.terminal
    low, high = return_bounds(mdp.reward[~terminal], mdp.reward[terminal], mdp.gamma)
    if mdp.gamma == 1:
        low = min(-mdp.maze.states, mdp.reward.min())
    noise_of_all_steps = mdp.reward_noise / np.sqrt(max(1 - mdp.gamma**2, 1 / mdp.maze.states))
    margin = 3 * max(noise_of_all_steps, mdp.noise.max())
    return float(low - margin), float(high + margin)
