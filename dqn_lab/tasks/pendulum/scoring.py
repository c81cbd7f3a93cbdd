"""What a policy earns on Pendulum, and the most that any can."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import sparse

from agents.tabular import TabularAgent
from dqn_lab.tasks.pendulum.dynamics import (
    TOP_SPEED,
    Bins,
    read_observation,
    swing,
    table_row,
    torque_of,
)
from dqn_lab.tasks.pendulum.env import binned_pendulum, make_pendulum
from dqn_lab.tasks.pendulum.options import EPISODE_STEPS

GRID = 241  # points along the angle and along the speed, for the ceiling
LONGEST_ROLLOUT = 2000

Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (angles, speeds) → torques


@cache
def starts(episodes: int, first_seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The angles and speeds that Gymnasium resets to with one seed after another."""
    env = make_pendulum()
    return read_observation([env.reset(seed=first_seed + n)[0] for n in range(episodes)])


def gymnasium_return(agent: TabularAgent, bins: Bins, episodes: int) -> float:
    """The mean return of the greedy policy in Gymnasium's own environment."""
    env, actions, earned = binned_pendulum(bins), agent.table().argmax(axis=1), 0.0
    for seed in range(episodes):
        s, _ = env.reset(seed=seed)
        for _ in range(EPISODE_STEPS):
            s, r, *_ = env.step(actions[s])
            earned += float(r)
    return earned / episodes


def table_policy(actions: np.ndarray, bins: Bins) -> Policy:
    return lambda angle, speed: torque_of(actions[table_row(angle, speed, bins)], bins[2])


def rewards_of(
    policy: Policy, episodes: int, steps: int = EPISODE_STEPS, first_seed: int = 0
) -> np.ndarray:
    """[steps, episodes], from all starts at once."""
    (angle, speed), rewards = starts(episodes, first_seed), np.empty((steps, episodes))
    for step in range(steps):
        angle, speed, rewards[step] = swing(angle, speed, policy(angle, speed))
    return rewards


def estimate_and_truth(
    agent: TabularAgent, bins: Bins, episodes: int, first_seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each start: max Q, the discounted return that it estimates, and the episode's return.

    Q knows of no time limit, so the discounted return runs on until γᵗ has faded.
    """
    q, discounts = agent.table(), agent.settings.gamma ** np.arange(LONGEST_ROLLOUT)
    steps = max(EPISODE_STEPS, int((discounts > 1e-4).sum()))
    rewards = rewards_of(table_policy(q.argmax(axis=1), bins), episodes, steps, first_seed)
    learned = q[table_row(*starts(episodes, first_seed), bins)].max(axis=1)
    return learned, discounts[:steps] @ rewards, rewards[:EPISODE_STEPS].sum(axis=0)


@cache
def ceiling_return(torque_count: int, episodes: int, first_seed: int = 0) -> float:
    """The mean return of value iteration's policy, with the same torques and starts."""
    rewards = rewards_of(_best_policy(torque_count), episodes, first_seed=first_seed)
    return float(rewards.sum(axis=0).mean())


@cache
def _best_policy(torque_count: int) -> Policy:
    torques = torque_of(np.arange(torque_count), torque_count)[:, None]
    axes = np.linspace(-np.pi, np.pi, GRID), np.linspace(-TOP_SPEED, TOP_SPEED, GRID)

    def backup(angle: np.ndarray, speed: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """V on the grid → Q = r + V(s′) for these states: [torques, states]."""
        angle_next, speed_next, r = swing(angle, speed, torques)
        between = _interpolation(angle_next.ravel(), speed_next.ravel())
        return lambda v: r + (between @ v).reshape(r.shape)

    # After k sweeps, V is the best undiscounted sum of k rewards.
    q_of, v = (
        backup(*(axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))),
        np.zeros(GRID**2),
    )
    for _ in range(EPISODE_STEPS):
        v = q_of(v).max(axis=0)

    return lambda angle, speed: torques[backup(angle, speed)(v).argmax(axis=0), 0]


def _interpolation(angle: np.ndarray, speed: np.ndarray) -> sparse.csr_array:
    """The matrix that takes values on the grid to values at these states, bilinearly."""
    places = (np.stack([angle / np.pi, speed / TOP_SPEED]) + 1) / 2 * (GRID - 1)
    lower = np.clip(places.astype(np.int32), 0, GRID - 2)
    x, y = places - lower
    weights = np.stack([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y], axis=1)
    corners = (lower[0] * GRID + lower[1])[:, None] + np.array([0, 1, GRID, GRID + 1], np.int32)
    row_starts = np.arange(0, weights.size + 1, 4, dtype=np.int32)
    return sparse.csr_array((weights.ravel(), corners.ravel(), row_starts), (len(angle), GRID**2))
