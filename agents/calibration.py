"""Scales for an unknown environment, from what it shows before learning starts."""

import numpy as np

from agents.replay import REWARD, TERMINATED, Replay

UNDISCOUNTED_STEPS = 1000  # how long an episode is taken to be when γ is 1


def calibrate(memory: Replay, stored: int) -> dict[str, np.ndarray]:
    """Values for the graph's `centre`, `spread` and `z`, as far as the settings leave them open."""
    settings, rows, values = memory.settings, memory.rows[:stored], {}
    if settings.normalize:
        values["centre"], values["spread"] = centre_and_spread(rows[:, memory.state_columns])
    if settings.distributional and settings.support is None:
        low, high = guess_support(rows[:, REWARD], rows[:, TERMINATED] > 0, settings.gamma)
        values["z"] = np.linspace(low, high, settings.atoms)
    return values


def return_bounds(
    step_rewards: np.ndarray, final_rewards: np.ndarray, gamma: float
) -> tuple[float, float]:
    """The lowest and the highest return, if all rewards lie among those given.

    Earning r for k steps and ending on R gives (1 − γᵏ)·r/(1 − γ) + γᵏ·R, which lies
    between r/(1 − γ) and R.
    """
    for_ever = 1 / (1 - gamma) if gamma < 1 else UNDISCOUNTED_STEPS
    extremes = np.concatenate([[0.0], np.ravel(step_rewards) * for_ever, np.ravel(final_rewards)])
    return float(extremes.min()), float(extremes.max())


def guess_support(rewards: np.ndarray, terminated: np.ndarray, gamma: float) -> tuple[float, float]:
    """The bounds that the rewards seen give, with a quarter more each way for those unseen."""
    low, high = return_bounds(rewards[~terminated], rewards[terminated], gamma)
    room = (high - low) / 4 or 1.0
    return low - room, high + room


def centre_and_spread(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each input's mean and standard deviation: [N, inputs] → [inputs] each.

    An input that rarely changes gets an eighth of its range, and a constant one gets 1.
    """
    ranges = np.ptp(states, axis=0)
    return states.mean(axis=0), np.where(ranges > 0, np.maximum(states.std(axis=0), ranges / 8), 1)
