"""The tabular agent: Q-learning or Double Q-learning, one step at a time."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space

from agents.checkpoint import State
from agents.plumbing.errors import BadSpace, CheckpointError
from agents.plumbing.saving import Saveable
from agents.plumbing.spaces import Encoder, check_reward
from agents.tabular_rules import Rules, choose_action, epsilon_at, update
from agents.tabular_settings import EPSILON_RULES, MOST_ENTRIES, TabularSettings


class TableUpdate(NamedTuple):
    """What one update did."""

    learner: int  # the table that changed
    a_next: int
    target: float
    td_error: float
    step_size: float


class TabularAgent(Saveable):
    """Call `choose_action`, `store_transition` and `learn` once for each step, as with `DQN`.

    The observations are `Discrete`, or tuples and dicts of such parts.
    The keywords are the fields of `TabularSettings`.
    """

    kind = "TabularAgent"
    saved_values = ("steps", "episodes", "total_loss", "waiting")

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        *,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        self.settings: TabularSettings = TabularSettings(**settings)
        self.functions = {}
        self.encoder = Encoder(observation_space, action_space, for_table=True)
        self.shape = (1 + self.settings.double, self.encoder.states or 0, self.encoder.actions)
        if self.shape[1] * self.shape[2] > MOST_ENTRIES:
            raise BadSpace(f"the table would pass the limit of {MOST_ENTRIES:,} entries")
        numbers: dict[str, Any] = asdict(self.settings) | {"horizon": float(self.settings.horizon)}
        numbers["epsilon_rule"] = EPSILON_RULES.index(self.settings.epsilon_rule)
        self.rules = Rules(**{name: numbers[name] for name in Rules._fields})
        self.restart(seed)

    def restart(self, seed: int | None) -> None:
        """Begin again with new tables."""
        (self.rng,) = np.random.default_rng(seed).spawn(1)  # apart from the environment's
        self.tables = self.rng.uniform(*self.settings.first_values, self.shape)
        self.visits = np.zeros(self.shape, np.int64)
        self.steps = self.episodes = 0
        self.total_loss = 0.0  # squared TD errors, summed
        self.waiting: list[Any] = []  # steps that were stored and not yet learned from

    @property
    def updates(self) -> int:
        return self.steps

    def choose_action(self, s: Any, action_mask: Any = None) -> Any:
        """An ε-greedy action."""
        row = self.encoder.encode_and_keep(s)
        s, allowed = int(row[0]), self.encoder.allowed(action_mask, row)
        epsilon = epsilon_at(self.rules, self.steps, self.episodes, self.visits, s)
        action = choose_action(
            self.tables, s, allowed, epsilon, self.rng.random(), self.rng.random()
        )
        return self.encoder.action_at(action)

    def store_transition(
        self,
        s: Any,
        a: Any,
        r: float,
        s_next: Any,
        terminated: bool,
        truncated: bool = False,
        next_action_mask: Any = None,
    ) -> None:
        """Hold one step for `learn`. Only `terminated` stops bootstrapping."""
        check_reward(r)
        step = self.encoder.encode_step(s, a, s_next, terminated, truncated, next_action_mask)
        transition = (int(step.s[0]), step.a, float(r), int(step.s_next[0]), step.terminated)
        self.waiting.append((transition, step.allowed_next, step.ended))

    def learn(self) -> TableUpdate | None:
        """Update once on each step held, and forget it. Returns the last update."""
        tables, visits, rules, done = self.tables, self.visits, self.rules, None
        for step, allowed_next, ended in self.waiting:
            coin, uniform = self.rng.random(), self.rng.random()
            done = TableUpdate(
                *update(tables, visits, rules, self.steps, step, allowed_next, coin, uniform)
            )
            self.count(1, ended, self.total_loss + done.td_error * done.td_error)
        self.waiting = []
        return done

    def count(self, steps: int, episodes: int, total_loss: float) -> None:
        self.steps, self.episodes = self.steps + steps, self.episodes + episodes
        self.total_loss = total_loss

    def cut_episode(self) -> None:
        """An update looks one step ahead, so there is nothing to cut."""

    def table(self) -> np.ndarray:
        """The tables' mean: [states, actions]."""
        return self.tables.mean(axis=0)

    def q_values(self, states: Any) -> np.ndarray:
        """The tables' mean for a list or an array of observations: [len(states), actions]."""
        return self.tables[:, self.encoder.encode_each(states)[:, 0].astype(int)].mean(axis=0)

    def greedy_actions(self, states: Any, action_masks: Any = None) -> np.ndarray:
        """The action that the learned policy takes in each of `states`: the first of the best."""
        allowed = self.encoder.allowed_in_each(action_masks, self.encoder.encode_each(states))
        q = np.where(allowed, self.q_values(states), -np.inf)
        return self.encoder.action_at(q.argmax(axis=1))

    def facts(self) -> State:
        return {}

    def get_state(self) -> State:
        rng = self.rng.bit_generator.state
        return super().get_state() | {"tables": self.tables, "visits": self.visits, "rng": rng}

    def set_state(self, state: State) -> None:
        self.encoder.check_same(state["spaces"])
        if not self._is_usable(state):
            raise CheckpointError("the saved tables are corrupt")
        super().set_state(state)
        self.tables[:], self.visits[:] = state["tables"], state["visits"]
        self.waiting = [(tuple(step), mask, ended) for step, mask, ended in self.waiting]
        self.rng.bit_generator.state = state["rng"]

    def _is_usable(self, state: State) -> bool:
        """Compiled code checks no index, so nothing in a file may lead it outside the tables."""
        _, states, actions = self.shape
        return bool(np.isfinite(state["tables"]).all()) and all(
            np.isfinite(r)
            and np.shape(mask) == (actions,)
            and mask.max() > 0
            and all(index in range(states) for index in (s, s_next))
            and a in range(actions)
            for (s, a, r, s_next, _), mask, _ in state["waiting"]
        )
