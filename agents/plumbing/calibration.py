"""Fitting the agent's scales to the environment, so that learning does not depend on units.

There are three: each input's centre and spread, the unit of reward, and C51's support. They are
set when learning starts. Later they move only if what the agent sees has outgrown them.
"""

import math

import numpy as np

from agents.checkpoint import State
from agents.graph import QGraph
from agents.plumbing.images import per_plane
from agents.plumbing.transfer import OPTIMIZER
from agents.prioritized import PrioritizedReplay
from agents.replay import Replay

FEW_STEPS = 32  # too few to settle a scale on
SHORTEST_WAIT, LONGEST_WAIT = 256, 2048  # steps between two fits
UNIT_GROWTH = 4  # the reward unit changes only by this factor or more
UNDISCOUNTED_STEPS = 1000  # how long an episode is taken to be when γ is 1
SAMPLED_TARGETS = 256
VALUES_AT_ONCE = 4_000_000  # of the observations, which the memory may have to unpack
TAIL = 0.02  # of a target distribution, which may lie outside the support
NEW_ATOM_LOGIT = -6.0  # relative to the mean logit, for returns that have not occurred before
LAST_LAYERS = r"(eval|target)_net/(q|value|advantage|direct)/(sigma_)?[wb]"
HIDDEN_BIASES = r"(eval|target)_net/.*(hidden|conv).*/b"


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

    def __init__(self, net: QGraph, memory: Replay) -> None:
        self.net, self.memory, self.settings = net, memory, net.settings
        self.variables = net.variables
        self.scales = net.variables.names("centre|reward_unit|z")  # those that this graph has
        self.steps_seen, self.clipped = 0, [0.0, 0]  # a sum of shares over steps, and their count
        self.is_inherited = False  # whether the weights were learned on steps that are gone
        self.seen = {"inputs": Moments(net.encoder.inputs)} | {
            name: Moments(1) for name in ("step_rewards", "final_rewards", "nonzero_rewards")
        }

    def next_fit(self, steps: int) -> float:
        """The first count of steps after `steps` at which a fit is due."""
        if not self.scales:
            return math.inf
        start, capacity = self.settings.learn_start, self.settings.memory
        if steps < start:  # Even a tiny memory is read before it forgets anything.
            return min(start, steps + capacity - steps % capacity)
        power_of_two = 1 << max(steps.bit_length() - 1, 0)
        wait = min(power_of_two, max(SHORTEST_WAIT, power_of_two // 16), LONGEST_WAIT)
        if self.scales == ["z"] and self.settings.support:  # Only its clipping is measured.
            wait = power_of_two
        return steps + wait - steps % wait

    def fit_if_due(self, updates: int) -> None:
        steps, paid = self.memory.stored, self.seen["nonzero_rewards"]
        if steps != self.next_fit(steps - 1):
            return
        was_constant, was_unpaid = np.equal(*self._input_ranges()), paid.count == 0
        waited = steps - self.steps_seen
        self._read(steps)
        if steps < self.settings.learn_start:
            return
        # Then nothing that was learned needs keeping.
        afresh = not self.is_inherited and (updates == 0 or steps <= FEW_STEPS)
        if "centre" in self.scales:
            self._fit_inputs(afresh, was_constant)
        if "reward_unit" in self.scales and paid.count:
            self._fit_unit(afresh, was_unpaid)
        if "z" in self.scales:
            z, returns, p = self._sample_targets()
            if not afresh:
                total, count = self.clipped
                self.clipped = [total + waited * _outside(z, returns, p), count + waited]
            if paid.count and not self.settings.support:
                self._fit_support(afresh, z, returns, p)

    def facts(self) -> State:
        """The support, and the mean share of the targets that it has clipped, now included."""
        if "z" not in self.scales or not self.memory.stored:
            return {}
        (total, count), (z, returns, p) = self.clipped, self._sample_targets()
        waited = max(self.memory.stored - self.steps_seen, 1)
        clipped = (total + waited * _outside(z, returns, p)) / (count + waited)
        return {"support": z[[0, -1]].tolist(), "clipped_mass": clipped}

    def _read(self, steps: int) -> None:
        first, capacity = max(self.steps_seen, steps - self.memory.capacity), self.memory.capacity
        slots, arrays, self.steps_seen = (
            np.arange(first, steps) % capacity,
            self.memory.arrays,
            steps,
        )
        if "centre" in self.scales:
            for some in np.array_split(slots, len(slots) * arrays.s.shape[1] // VALUES_AT_ONCE + 1):
                self.seen["inputs"].add(arrays.s[some])
        r, terminated = arrays.r[slots], arrays.terminated[slots]
        self.seen["step_rewards"].add(r[~terminated])
        self.seen["final_rewards"].add(r[terminated])
        self.seen["nonzero_rewards"].add(r[r != 0])

    def _input_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        seen, images = self.seen["inputs"], self.net.encoder.images
        return per_plane(images, seen.low, np.min), per_plane(images, seen.high, np.max)

    def _fit_inputs(self, afresh: bool, was_constant: np.ndarray) -> None:
        """An input that rarely changes gets an eighth of its range, and a constant one gets 1.

        A filter must read every place of a plane alike, so a plane is scaled as one, to [0, 1].
        """
        seen, now = self.seen["inputs"], self.variables.read("centre|spread")
        images, (low, high) = self.net.encoder.images, self._input_ranges()
        is_pixel = np.zeros(len(low), bool)
        for image in images:
            is_pixel[image.columns] = True
        centre = np.where(is_pixel, low, seen.mean) if afresh else now["centre"]
        rms, reach = seen.rms(centre), np.maximum(high - centre, centre - low)
        usual = np.where(is_pixel, high - low, np.maximum(rms, (high - low) / 8))
        fitting = np.where(low < high, usual, 1)
        widened = np.maximum.reduce(
            [now["spread"], per_plane(images, rms, np.max) / 16, reach / 64]
        )
        spread = np.where(afresh | was_constant, fitting, widened)
        self.variables.write({"centre": centre, "spread": spread})
        if afresh and (low == high).all():
            # The net then sees only zeros, and with biases of 0 no ReLU would get a gradient.
            biases = self.variables.read(HIDDEN_BIASES)
            self.variables.write({name: np.where(b, b, 0.1) for name, b in biases.items()})

    def _fit_unit(self, afresh: bool, was_unpaid: bool) -> None:
        """The unit is the root mean square of the rewards that are not 0.

        When it grows, the last layers shrink to match, so that Q stays as it was (Pop-Art, van
        Hasselt et al. 2016). The optimiser's averages and the priorities are then out of date.
        """
        old = self.variables.read("reward_unit")["reward_unit"]
        unit, memory = self.seen["nonzero_rewards"].rms()[0], self.memory
        if afresh:
            self.variables.write({"reward_unit": unit})
        elif unit > UNIT_GROWTH * old or (was_unpaid and unit < old / UNIT_GROWTH):
            layers = self.variables.read(LAST_LAYERS)
            shrunk = {name: w * min(old / unit, 1) for name, w in layers.items()}
            self.variables.write(shrunk | {"reward_unit": unit})
            self.variables.reset(OPTIMIZER)
            if isinstance(memory, PrioritizedReplay):
                memory.tree.update(np.arange(min(memory.stored, memory.capacity)), 1.0)
                memory.top_priority[0] = 0

    def _sample_targets(self) -> list[np.ndarray]:
        """The atoms, and the targets' returns and masses. The last two have the extreme rewards."""
        memory, net = self.memory, self.net
        rewards = memory.arrays.r[: memory.stored]
        spread = np.linspace(0, len(rewards) - 1, SAMPLED_TARGETS).astype(int)
        slots = np.append(spread, [rewards.argmin(), rewards.argmax()])
        batch = memory.batch(memory.stored, slots, np.ones(len(slots)))
        fetches = [self.variables.by_name["z"], "q_target/returns:0", "q_target/p_next:0"]
        return net.run(fetches, net.feed(batch, np.zeros((3, net.noise_size)), lr=0))

    def _fit_support(self, afresh: bool, z: np.ndarray, returns: np.ndarray, p: np.ndarray) -> None:
        """The support begins around the returns seen, and then follows the net's own targets."""
        gamma, atoms = self.settings.gamma, self.settings.atoms
        rewards, finals = self.seen["step_rewards"], self.seen["final_rewards"].extremes()
        hoped = [self.settings.optimism] if self.settings.optimism else []
        possible = return_bounds(rewards.extremes(), finals + hoped, gamma)
        if afresh:
            usual = np.clip(_usual_returns(rewards, gamma), *possible)
            ends = [0, *usual, *rewards.extremes(), *finals, *hoped]
            return self.variables.write({"z": np.linspace(min(ends), max(ends), atoms)})

        up_to = p.cumsum(axis=1)
        ends = [returns[up_to > TAIL].min(), returns[up_to - p < 1 - TAIL].max(), *finals, *hoped]
        low, high = np.clip([min(ends), max(ends)], *possible)
        room = max(high - low, self.seen["nonzero_rewards"].rms().item()) / 4
        new_z = np.linspace(max(low - room, possible[0]), min(high + room, possible[1]), atoms)
        # While every step has paid the same, the rewards that matter are still to be found.
        can_narrow = bool(finals) or rewards.low[0] < rewards.high[0]
        is_too_wide = can_narrow and np.ptp(new_z) < np.ptp(z) / 2.5
        if is_too_wide or _is_outside(z, np.array([low, high])).any():
            layers = self.variables.read(LAST_LAYERS)
            moved = {name: _move_atoms(name, w, z, new_z) for name, w in layers.items()}
            self.variables.write(moved | {"z": new_z})

    def get_state(self) -> State:
        seen = {name: dict(vars(moments)) for name, moments in self.seen.items()}
        names = ("steps_seen", "clipped", "is_inherited")
        return {name: getattr(self, name) for name in names} | {"seen": seen}

    def set_state(self, state: State) -> None:
        self.steps_seen, self.clipped = state["steps_seen"], state["clipped"]
        self.is_inherited = state["is_inherited"]
        for name, moments in self.seen.items():
            fresh = vars(Moments(len(moments.mean)))
            vars(moments).update({key: state["seen"].get(name, fresh)[key] for key in fresh})


def steps_that_count(gamma: float) -> float:
    """1 + γ + γ² + ..."""
    return 1 / (1 - gamma) if gamma < 1 else UNDISCOUNTED_STEPS


def return_bounds(step_rewards: list, final_rewards: list, gamma: float) -> tuple[float, float]:
    """The lowest and the highest return, if all rewards lie among those given.

    Earning r for k steps and ending on R gives (1 − γᵏ)·r/(1 − γ) + γᵏ·R, which lies
    between r/(1 − γ) and R.
    """
    extremes = [0.0, *np.multiply(step_rewards, steps_that_count(gamma)), *final_rewards]
    return float(min(extremes)), float(max(extremes))


def _usual_returns(rewards: Moments, gamma: float) -> list[float]:
    """The mean return of such rewards for ever, less and plus three deviations."""
    mean = rewards.mean.item() * steps_that_count(gamma)
    deviation = math.sqrt(rewards.variance.item() * steps_that_count(gamma**2))
    return [mean - 3 * deviation, mean + 3 * deviation]


def _is_outside(z: np.ndarray, returns: np.ndarray) -> np.ndarray:
    rounding = (z[1] - z[0]) / 100
    return (returns < z[0] - rounding) | (returns > z[-1] + rounding)


def _outside(z: np.ndarray, returns: np.ndarray, p: np.ndarray) -> float:
    """The mean mass that the support clips, in the evenly sampled targets."""
    return float((p * _is_outside(z, returns))[:SAMPLED_TARGETS].sum() / SAMPLED_TARGETS)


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
