"""Fitting the agent's scales to the environment, so that learning does not depend on units.

There are three: each input's centre and spread, the unit of reward, and C51's support. They are
set when learning starts. Later they move only if what the agent sees has outgrown them.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from agents.checkpoint import State
from agents.replay import REWARD, TERMINATED, Replay
from agents.settings import Settings

if TYPE_CHECKING:
    from agents.graph import QGraph

FEW_STEPS = 32  # too few to settle a scale on
SHORTEST_WAIT, LONGEST_WAIT = 256, 2048  # steps between two fits
UNIT_GROWTH = 4  # the reward unit changes only by this factor or more
UNDISCOUNTED_STEPS = 1000  # how long an episode is taken to be when γ is 1
SAMPLED_TARGETS = 256
TAIL = 0.02  # of a target distribution, which may lie outside the support
NEW_ATOM_LOGIT = -6.0  # relative to the mean logit, for returns that have not occurred before


class Moments:
    """The count, mean, variance and range of all the rows that were added, for each column."""

    def __init__(self, columns: int) -> None:
        self.count = 0
        self.mean, self.variance = np.zeros(columns), np.zeros(columns)
        self.low, self.high = np.full(columns, np.inf), np.full(columns, -np.inf)

    def add(self, rows: np.ndarray) -> None:
        if not len(rows):
            return
        rows = rows.reshape(len(rows), -1)
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(axis=0, dtype=float) - self.mean
        self.variance = (1 - share) * (self.variance + share * shift**2)
        self.variance += share * rows.var(axis=0, dtype=float)
        self.low, self.high = np.minimum(self.low, rows.min(0)), np.maximum(self.high, rows.max(0))
        # The clip keeps a constant's mean exact.
        self.mean = np.clip(self.mean + share * shift, self.low, self.high)

    def rms(self, centre: np.ndarray | float = 0.0) -> np.ndarray:
        """The root mean square distance from `centre`."""
        return np.sqrt(self.variance + (self.mean - centre) ** 2)

    def extremes(self) -> list[float]:
        return [*self.low, *self.high] if self.count else []


class Calibration:
    """What the agent has seen so far, and the scales that follow from it."""

    def __init__(self, settings: Settings, inputs: int, standardizes: bool) -> None:
        self.settings, self.standardizes = settings, standardizes
        self.fits_support = settings.distributional and settings.support is None
        self.fits_unit = settings.scale_rewards and not settings.distributional
        self.steps_seen = 0
        self.seen = {"inputs": Moments(inputs)} | {
            name: Moments(1) for name in ("step_rewards", "final_rewards", "nonzero_rewards")
        }

    def next_fit(self, steps: int) -> float:
        """The first count of steps after `steps` at which `fit` is due."""
        if not (self.standardizes or self.fits_unit or self.fits_support):
            return math.inf
        start, capacity = self.settings.learn_start, self.settings.memory
        if steps < start:  # even a tiny memory is read before it forgets anything
            return min(start, steps + capacity - steps % capacity)
        power_of_two = 1 << max(steps.bit_length() - 1, 0)
        wait = min(power_of_two, max(SHORTEST_WAIT, power_of_two // 16), LONGEST_WAIT)
        return steps + wait - steps % wait

    def fit(self, net: "QGraph", memory: Replay, steps: int, updates: int) -> None:
        inputs, paid = self.seen["inputs"], self.seen["nonzero_rewards"]
        was_constant, was_unpaid = inputs.low == inputs.high, paid.count == 0
        self._read(memory, steps)
        if steps < self.settings.learn_start:
            return
        afresh = updates == 0 or steps <= FEW_STEPS  # nothing that was learned needs keeping
        if self.standardizes:
            self._fit_inputs(net, afresh, was_constant)
        if self.fits_unit and paid.count:
            self._fit_unit(net, memory, steps, afresh, was_unpaid)
        if self.fits_support and paid.count:
            self._fit_support(net, memory, steps, afresh)

    def _read(self, memory: Replay, steps: int) -> None:
        first = max(self.steps_seen, steps - memory.capacity)
        rows, self.steps_seen = memory.rows[np.arange(first, steps) % memory.capacity], steps
        r, terminated = rows[:, REWARD], rows[:, TERMINATED] > 0
        if self.standardizes:
            self.seen["inputs"].add(rows[:, memory.state_columns])
        self.seen["step_rewards"].add(r[~terminated])
        self.seen["final_rewards"].add(r[terminated])
        self.seen["nonzero_rewards"].add(r[r != 0])

    def _fit_inputs(self, net: "QGraph", afresh: bool, was_constant: np.ndarray) -> None:
        """An input that rarely changes gets an eighth of its range, and a constant one gets 1."""
        seen, now = self.seen["inputs"], net.read_variables("centre", "spread")
        centre = seen.mean if afresh else now["centre"]
        rms, reach = seen.rms(centre), np.maximum(seen.high - centre, centre - seen.low)
        fitting = np.where(seen.low < seen.high, np.maximum(rms, (seen.high - seen.low) / 8), 1)
        widened = np.maximum.reduce([now["spread"], rms / 4, reach / 32])
        spread = np.where(afresh | was_constant, fitting, widened)
        net.write_variables({"centre": centre, "spread": spread})

    def _fit_unit(
        self, net: "QGraph", memory: Replay, steps: int, afresh: bool, was_unpaid: bool
    ) -> None:
        """The unit is the root mean square of the rewards that are not 0.

        When it grows, the last layers shrink to match, so that Q stays as it was (Pop-Art, van
        Hasselt et al. 2016). The optimiser's averages and the priorities are then out of date.
        """
        old = net.read_variables("reward_unit")["reward_unit"]
        unit = self.seen["nonzero_rewards"].rms().item()
        if afresh:
            net.write_variables({"reward_unit": unit})
        elif unit > UNIT_GROWTH * old or (was_unpaid and unit < old / UNIT_GROWTH):
            shrunk = {name: w * min(old / unit, 1) for name, w in net.read_last_layers().items()}
            net.write_variables(shrunk | {"reward_unit": unit})
            net.restart_optimizer()
            memory.forget_priorities(steps)

    def _fit_support(self, net: "QGraph", memory: Replay, steps: int, afresh: bool) -> None:
        """The support begins around the returns seen, and then follows the net's own targets."""
        gamma, atoms = self.settings.gamma, self.settings.atoms
        rewards, finals = self.seen["step_rewards"], self.seen["final_rewards"].extremes()
        possible = return_bounds(rewards.extremes(), finals, gamma)
        if afresh:
            usual = np.clip(_usual_returns(rewards, gamma), *possible)
            ends = [0, *usual, *rewards.extremes(), *finals]
            net.write_variables({"z": np.linspace(min(ends), max(ends), atoms)})
            return

        z = net.read_variables("z")["z"]
        ends = [*_target_range(net, memory, steps), *finals]
        low, high = np.clip([min(ends), max(ends)], *possible)
        room = max(high - low, self.seen["nonzero_rewards"].rms().item()) / 4
        new_z = np.linspace(max(low - room, possible[0]), min(high + room, possible[1]), atoms)
        rounding = (z[1] - z[0]) / 100
        clips = low < z[0] - rounding or high > z[-1] + rounding
        if clips or np.ptp(new_z) < np.ptp(z) / 2.5:
            layers = net.read_last_layers()
            moved = {name: _move_atoms(name, w, z, new_z) for name, w in layers.items()}
            net.write_variables(moved | {"z": new_z})

    def get_state(self) -> State:
        seen = {name: dict(vars(moments)) for name, moments in self.seen.items()}
        return {"steps_seen": self.steps_seen, "seen": seen}

    def set_state(self, state: State) -> None:
        self.steps_seen = state["steps_seen"]
        for name, moments in self.seen.items():
            fresh = vars(Moments(len(moments.mean)))
            vars(moments).update({key: state["seen"].get(name, fresh)[key] for key in fresh})


def return_bounds(step_rewards: list, final_rewards: list, gamma: float) -> tuple[float, float]:
    """The lowest and the highest return, if all rewards lie among those given.

    Earning r for k steps and ending on R gives (1 − γᵏ)·r/(1 − γ) + γᵏ·R, which lies
    between r/(1 − γ) and R.
    """
    extremes = [0.0, *np.multiply(step_rewards, _steps_that_count(gamma)), *final_rewards]
    return float(min(extremes)), float(max(extremes))


def _steps_that_count(gamma: float) -> float:
    """1 + γ + γ² + ..."""
    return 1 / (1 - gamma) if gamma < 1 else UNDISCOUNTED_STEPS


def _usual_returns(rewards: Moments, gamma: float) -> list[float]:
    """The mean return of such rewards for ever, less and plus three deviations."""
    mean = rewards.mean.item() * _steps_that_count(gamma)
    deviation = math.sqrt(rewards.variance.item() * _steps_that_count(gamma**2))
    return [mean - 3 * deviation, mean + 3 * deviation]


def _target_range(net: "QGraph", memory: Replay, steps: int) -> tuple[float, float]:
    """Where the targets lie, for a spread of transitions and those with the extreme rewards."""
    rewards = memory.rows[:steps, REWARD]
    spread = np.linspace(0, len(rewards) - 1, SAMPLED_TARGETS).astype(int)
    slots = np.append(spread, [rewards.argmin(), rewards.argmax()])
    batch = memory.batch(steps, slots, np.ones(len(slots)))
    feed_dict = net.feed(batch, np.zeros((2, net.noise_size)), lr=0)
    returns, p = net.run(("q_target/returns:0", "q_target/p_next:0"), feed_dict)
    up_to = p.cumsum(axis=1)
    return returns[up_to > TAIL].min(), returns[up_to - p < 1 - TAIL].max()


def _move_atoms(name: str, weights: np.ndarray, z: np.ndarray, new_z: np.ndarray) -> np.ndarray:
    """A last layer's weights, such that it gives about the same distributions on new atoms.

    A new atom's logit is a mean of the old logits near it. With none near, it is their overall
    mean, less a margin.
    """
    reach = max(z[1] - z[0], new_z[1] - new_z[0])
    nearness = np.maximum(1 - np.abs(z[:, None] - new_z) / reach, 0)  # [old atoms, new atoms]
    is_new = ~nearness.any(axis=0)
    nearness[:, is_new] = 1
    moved = weights.reshape(-1, len(z)) @ (nearness / nearness.sum(axis=0))
    if name.endswith(("q/b", "value/b")):
        moved += NEW_ATOM_LOGIT * is_new
    return moved.reshape(weights.shape)
