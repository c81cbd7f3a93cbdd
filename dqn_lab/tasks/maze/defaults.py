"""Settings that follow from a maze's size and kind, never from its solution."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dqn_lab.tasks.task import Values
from maze_env.grid import PIT
from maze_env.mdp import MazeMDP

SMALL = 16  # states
MOST_PAID = 1.0  # No maze has a higher return, so values that begin here are optimistic.


def network_defaults(mdp: MazeMDP, as_image: bool = False) -> Values:
    # A maze's inputs and rewards are of a handy size as they are.
    shared = {"observation": "one-hot", "normalize": False, "scale_rewards": False}
    shared |= {"optimism": MOST_PAID, "watkins_cut": True, "lr_decay": 0.02}
    is_large = mdp.maze.states > SMALL or mdp.rewards.step != 0
    by_size = _for_large_maze(mdp) if is_large else _for_small_maze(mdp)
    if as_image and is_large:  # With no direct path, values take longer to settle.
        by_size |= {"steps": 2 * by_size["steps"], "batch_size": 64}
    return shared | by_size | (_for_image(mdp) if as_image else {})


def _for_image(mdp: MazeMDP) -> Values:
    """MinAtar's network, also on a large maze, in which a stride would blur the cells."""
    return {"conv": f"16x{min(3, *mdp.maze.grid.shape)}", "hidden": (128,), "lr": 0.001}


def _for_small_maze(mdp: MazeMDP) -> Values:
    """Random moves find everything here. Weight noise fades too soon without a direct path."""
    return {
        "steps": 10_000,
        "hidden": (20,),
        "memory": 2000,
        "direct_lr": lambda values: direct_lr(mdp, values) if values["noisy"] else 0.0,
        "lr": _by_path(0.001, 0.005),
        "learn_every": _by_path(2, 1),
        "target_every": _by_path(20, 200),
        "epsilon": 0.2,
    }


def _for_large_maze(mdp: MazeMDP) -> Values:
    """Each value must sink, move by move, to its distance from the goal: states² moves in all.

    Beside the direct path, the hidden layers learn slowly, so that untried moves keep their
    values. Without it, the eval net needs long to fit its targets between two copies. If it lags,
    it overshoots, the max hands that on, and with γ near 1 nothing damps it.
    """
    states = mdp.maze.states
    steps = int(np.clip(round(1.5 * states**2 + 200 * states, -3), 20_000, 3_000_000))
    # How much one more move lowers a value. Weight noise must not drown that.
    gap = abs(mdp.rewards.step) or 1 - mdp.gamma
    return {
        "steps": steps * (3 if mdp.slip or mdp.is_noisy else 1),
        "hidden": (32, 32),
        "direct_lr": partial(direct_lr, mdp),
        "lr": _by_path(3e-5, 0.003),
        "loss": _by_path("mse", "huber"),  # In a shared weight, a pit's error drowns a step's.
        "target_every": _by_path(10, int(np.clip(round(1.2 * states, -1), 150, 2000))),
        "batch_size": 128,
        "learn_every": 4,
        "memory": int(np.clip(100 * states, 10_000, 1_000_000)),
        "epsilon": 0.2,
        "explore_share": 0.02,
        "sigma": lambda values: 1.0 if values["distributional"] else 0.5 * gap,
    }


def direct_lr(mdp: MazeMDP, values: Values) -> float:
    """At ½, a value goes all the way to its target. Shorter steps average out chance."""
    if values["observation"] != "one-hot":
        return 0.0
    if values["distributional"]:
        return 4.0  # Logits need longer steps.
    share = 0.2 if mdp.slip or mdp.is_noisy else 1.0
    return share if values["quantile"] else share / 2


def _by_path(with_direct_path: object, without: object) -> Callable[[Values], object]:
    def rule(values: Values) -> object:
        has_path = values["direct_lr"] and values["observation"] == "one-hot"
        return with_direct_path if has_path else without

    return rule


def table_defaults(mdp: MazeMDP) -> Values:
    """Values sink from above until they are exact, and random moves keep the two tables close."""
    states = mdp.maze.states
    steps = max(1.6 * states**2, min(100 * states**2, 100_000_000))  # ample, while that is quick
    shared: Values = {
        "observation": "one-hot",
        "steps": int(np.clip(round(steps, -4), 20_000, 500_000_000)),
        "first_values": (MOST_PAID, MOST_PAID),
        "epsilon": 0.6 if PIT in mdp.maze.kinds else 0.5,  # A fall makes a good way look bad.
    }
    if mdp.slip or mdp.is_noisy:
        return shared | {"steps": max(shared["steps"], 5_000_000), "lr": 0.3, "lr_decay": 0.001}
    # With no chance involved, a step size of 1 is exact. But two tables then drift apart, and each
    # values the other's stale choices, an error that adds up along the way.
    short_step = float(np.clip(round(states / 30_000, 2), 0.07, 0.35))
    return shared | {"lr": lambda values: short_step if values["double"] else 1.0}
