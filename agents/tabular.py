"""The tabular agent: Q-learning or Double Q-learning, one step at a time."""

from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete

from agents import checkpoint, spaces, tabular_rules
from agents.errors import BadSpace, CheckpointError
from agents.tabular_rules import Rules
from agents.tabular_settings import EPSILON_RULES, MOST_ENTRIES, TabularSettings

COUNTERS = ("steps", "episodes", "total_loss")


class TableUpdate(NamedTuple):
    """What one update did."""

    learner: int  # the table that changed
    a_next: int
    target: float
    td_error: float
    step_size: float


class TabularAgent:
    """Call `choose_action`, `store_transition` and `learn` once for each step, as with `DQN`.

    Both spaces are `Discrete`. The keywords are the fields of `TabularSettings`.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        *,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(observation_space, Discrete):
            raise BadSpace(f"a table needs Discrete observations, not {observation_space}")
        self.settings = TabularSettings(**settings)
        self.coding = spaces.Coding(observation_space, action_space)
        self.shape = (1 + self.settings.double, int(observation_space.n), self.coding.actions)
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
        self._waiting: list[tuple[tuple[int, int, float, int, bool], np.ndarray, bool]] = []

    @property
    def updates(self) -> int:
        return self.steps

    def choose_action(self, s: Any, action_mask: Any = None) -> int:
        """An ε-greedy action."""
        s, allowed = int(self.coding.remember(s)[0]), self.coding.choices(action_mask)[None]
        epsilon = tabular_rules.epsilon_at(self.rules, self.steps, self.episodes, self.visits, s)
        coin, uniform = self.rng.random(), self.rng.random()
        action = tabular_rules.choose_action(self.tables, s, allowed, 0, epsilon, coin, uniform)
        return action + self.coding.first_action

    def store_transition(
        self,
        s: Any,
        a: int,
        r: float,
        s_next: Any,
        terminated: bool,
        truncated: bool = False,
        next_action_mask: Any = None,
    ) -> None:
        """Hold one step for `learn`. Only `terminated` stops bootstrapping."""
        spaces.check_reward(r)
        coding = self.coding
        allowed_next, terminated = coding.next_choices(next_action_mask, terminated, truncated)
        a, (s, s_next) = coding.action_index(a), coding.encode_step(s, s_next)
        transition = (int(s[0]), a, float(r), int(s_next[0]), terminated)
        self._waiting.append((transition, allowed_next[None], terminated or bool(truncated)))

    def learn(self) -> TableUpdate | None:
        """Update once on each step held, and forget it. Returns the last update."""
        done = None
        for transition, allowed_next, ended in self._waiting:
            coin, tie = self.rng.random(), self.rng.random()
            done = TableUpdate(
                *tabular_rules.update(
                    self.tables,
                    self.visits,
                    self.rules,
                    self.steps,
                    transition,
                    allowed_next,
                    0,
                    coin,
                    tie,
                )
            )
            self.steps += 1
            self.episodes += ended
            self.total_loss += done.td_error * done.td_error
        self._waiting.clear()
        return done

    def cut_episode(self) -> None:
        """An update looks one step ahead, so there is nothing to cut."""

    def table(self) -> np.ndarray:
        """The tables' mean: [states, actions]."""
        return self.tables.mean(axis=0)

    def q_values(self, states: Any) -> np.ndarray:
        """The tables' mean for a list or an array of observations: [len(states), actions]."""
        return self.tables[:, self.coding.encode_each(states)[:, 0].astype(int)].mean(axis=0)

    def greedy_actions(self, states: Any, action_masks: Any = None) -> np.ndarray:
        """The action that the learned policy takes in each of `states`: the first of the best."""
        allowed = self.coding.choices_in_each(len(states), action_masks)
        q = np.where(allowed, self.q_values(states), -np.inf)
        return q.argmax(axis=1) + self.coding.first_action

    def save(self, folder: checkpoint.Folder) -> None:
        """Save all that is needed to act, or to go on learning as if never stopped."""
        checkpoint.save_agent(folder, self.get_state())

    @classmethod
    def load(cls, folder: checkpoint.Folder) -> Self:
        """The agent that `save` or a run wrote."""
        state = checkpoint.load_agent(folder, "TabularAgent")
        agent = cls(*map(spaces.rebuild, state["spaces"]), **state["settings"])
        agent.set_state(state)
        return agent

    def get_state(self) -> checkpoint.State:
        return {
            "kind": "TabularAgent",
            "spaces": self.coding.description,
            "settings": asdict(self.settings),
            "tables": self.tables,
            "visits": self.visits,
            "waiting": self._waiting,
            "rng": self.rng.bit_generator.state,
            **{name: getattr(self, name) for name in COUNTERS},
        }

    def set_state(self, state: checkpoint.State) -> None:
        self.coding.check_same(state["spaces"])
        if not self._is_usable(state):
            raise CheckpointError("the saved tables are corrupt")
        self.tables[:], self.visits[:] = state["tables"], state["visits"]
        self._waiting = [(tuple(step), mask, ended) for step, mask, ended in state["waiting"]]
        self.rng.bit_generator.state = state["rng"]
        for name in COUNTERS:
            setattr(self, name, state[name])

    def _is_usable(self, state: checkpoint.State) -> bool:
        """Compiled code checks no index, so nothing in a file may lead it outside the tables."""
        _, states, actions = self.shape
        return bool(np.isfinite(state["tables"]).all()) and all(
            np.isfinite(r)
            and np.shape(mask) == (1, actions)
            and mask.max() > 0
            and all(index in range(states) for index in (s, s_next))
            and a in range(actions)
            for (s, a, r, s_next, _), mask, _ in state["waiting"]
        )
