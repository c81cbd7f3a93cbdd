"""What agents, drivers and compiled environments offer to each other."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from agents.checkpoint import State
from agents.plumbing.spaces import Encoder
from sumtree import Array

# (generator, count) → [count, width]. Each reset uses up a row, and so may each step.
DrawRandoms = Callable[[np.random.Generator, int], np.ndarray]


class Agent(Protocol):
    """A `DQN` or a `TabularAgent`."""

    encoder: Encoder
    total_loss: float  # summed over all updates

    @property
    def steps(self) -> int: ...
    @property
    def updates(self) -> int: ...
    def choose_action(self, s: Any, action_mask: Any = None) -> Any: ...
    def store_transition(
        self, s: Any, a: Any, r: float, s_next: Any, terminated: bool, truncated: bool = False,
        next_action_mask: Any = None,
    ) -> None: ...  # fmt: skip
    def learn(self) -> object: ...
    def cut_episode(self) -> None: ...
    def q_values(self, states: Any) -> np.ndarray: ...
    def greedy_actions(self, states: Any, action_masks: Any = None) -> np.ndarray: ...
    def facts(self) -> State: ...
    def get_state(self) -> State: ...
    def set_state(self, state: State) -> None: ...


class Driver(Protocol):
    """Runs the loop of an agent and an environment: act, step, store, learn."""

    name: str

    @property
    def agent(self) -> Agent: ...
    @property
    def in_mid_episode(self) -> bool:
        """Whether a Gymnasium environment is in use."""

    def run(self, steps: int) -> np.ndarray:
        """Returns the episodes that ended, as rows of step, return and length."""

    def get_state(self) -> State: ...
    def set_state(self, state: State) -> bool:
        """Returns whether the episode under way came back as it was."""


@runtime_checkable
class Simulator(Protocol):
    """An environment for a network's fused driver. It runs on NumPy or on tensors, as `xp` says.

    All its chance comes in as `randoms`, a row of what `draw_randoms` gave. If it has a
    method `watch`, that is shown the observations [steps, inputs] which the steps have led to.
    """

    time_limit: int
    steps_are_random: bool

    def draw_randoms(self, rng: np.random.Generator, count: int) -> np.ndarray: ...
    def start(self, randoms: Array, xp: Any) -> Array: ...
    def observe(self, state: Array, xp: Any) -> Array: ...
    def step(self, state: Array, action: Array, randoms: Array, xp: Any) -> tuple[Array, ...]:
        """The next state, the reward, and whether the episode has terminated."""


class TableSimulator(NamedTuple):
    """The same for a table's fused driver. Numba takes plain functions, and no module `xp`."""

    start: Any  # (model, randoms) → state, the table's row s
    step: Any  # (model, state, action, randoms) → state, s, reward, terminated
    model: Any  # the arrays that those two need
    allowed: np.ndarray  # [states, actions]
    time_limit: int
    draw_randoms: DrawRandoms  # three numbers in a row
    steps_are_random: bool
    shortest_episode: int = 1
    watch: Callable[[np.ndarray], None] | None = None  # is shown the row s′ of each step
