"""The DQN agent. Double, prioritized, dueling, noisy, C51 and n-step are switches on it."""

from typing import Any

import numpy as np
from gymnasium import Space

from agents.graph import QGraph
from agents.parts import Parts
from agents.plumbing.calibration import Calibration
from agents.plumbing.draws import Draws, weights_seed
from agents.plumbing.errors import Diverged
from agents.plumbing.saving import Saveable
from agents.plumbing.spaces import Encoder, check_reward
from agents.prioritized import PrioritizedReplay
from agents.replay import Replay, Transition


class DQN(Saveable):
    """Call `choose_action`, `store_transition` and `learn` once for each step.

    The keywords are the fields of `Settings`.
    """

    kind = "DQN"
    saved_values = ("updates", "total_loss", "noise", "episode_begins")
    saved_parts = ("variables", "memory", "draws", "calibration")

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        *,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        parts = Parts(settings, observation_space)  # It sets aside any functions of the user's.
        self.settings, self.functions = parts.settings, parts.functions
        # The encoder turns observations into rows of numbers, and actions into 0, 1, 2 and so on.
        self.encoder = Encoder.for_network(observation_space, action_space, self.settings)
        self.net = QGraph(parts, self.encoder, weights_seed(seed))
        self.variables = self.net.variables
        memory_type = PrioritizedReplay if self.settings.prioritized else Replay
        self.memory = memory_type(self.settings, self.encoder, self.net.act)
        self.draws = Draws(self.settings, self.net.noise_size, seed)  # all its random numbers
        self.calibration = Calibration(self.net, self.memory)  # fits the scales to what is seen
        self.updates, self.total_loss = 0, 0.0
        self.noise = np.zeros(self.net.noise_size, np.float32)  # A noisy net acts under this.
        self.episode_begins = True

    @property
    def steps(self) -> int:
        return self.memory.stored

    def choose_action(self, s: Any, action_mask: Any = None) -> Any:
        """A random action with chance ε, and otherwise the one with the highest Q-value."""
        s = self.encoder.encode_and_keep(s)
        allowed = self.encoder.allowed(action_mask, s)
        draw = self.draws.for_acting(self.steps)
        if self.settings.renews_noise(self.episode_begins):
            self.noise = draw.noise

        if self.net.explore:
            a = self.net.explore(s, allowed, draw, self.noise)
        elif draw.explores:
            choices = np.flatnonzero(allowed)
            a = choices[int(draw.uniform * len(choices))]
        else:
            (a,) = self.net.act(s[None], allowed[None], self.noise)
        return self.encoder.action_at(a)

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
        """Remember one step. Only `terminated` stops bootstrapping; a time limit does not."""
        check_reward(r)
        step = self.encoder.encode_step(s, a, s_next, terminated, truncated, next_action_mask)
        self.memory.add(Transition(r=self.settings.reward_to_learn(r), **step._asdict()))
        self.episode_begins = step.ended
        self.calibration.fit_if_due(self.updates)

    def learn(self) -> float | None:
        """Update if `learn_start` and `learn_every` say so. Returns the loss, if it did."""
        loss = None
        for _ in range(self.settings.updates_due(self.steps)):
            loss = self.update()
        return loss

    def update(self) -> float:
        """One gradient step on a batch from memory, now. Returns the loss."""
        if self.steps == 0:
            raise ValueError("the memory is empty: store a transition first")
        draw = self.draws.for_learning(self.steps)
        slots, batch = self.memory.sample(draw.uniforms, draw.beta)

        result = self.net.train(self.net.feed(batch, draw.noises, draw.lr))

        self.count_updates([float(result.loss)])
        self.memory.reprioritize(slots, result.errors)
        if self.updates % self.settings.target_every == 0:
            self.net.run(self.net.copy_op)
        return float(result.loss)

    def count_updates(self, losses: list[float]) -> None:
        for loss in losses:
            self.updates, self.total_loss = self.updates + 1, self.total_loss + loss
        if not np.isfinite(self.total_loss):
            raise Diverged(self.net.parts.names)

    def cut_episode(self) -> None:
        """Call this if you reset the environment in mid-episode, so that no return crosses."""
        self.memory.cut_episode()
        self.episode_begins = True

    # The rest shows what was learned. It uses no noise and changes nothing.

    def q_values(self, states: Any) -> np.ndarray:
        """Q(s, a) for a list or an array of observations: [len(states), actions]."""
        return self._fetch(self.net.q, states)

    def greedy_actions(self, states: Any, action_masks: Any = None) -> np.ndarray:
        """The action that the learned policy takes in each of `states`."""
        s = self.encoder.encode_each(states)
        allowed = self.encoder.allowed_in_each(action_masks, s)
        return self.encoder.action_at(self.net.act(s, allowed))

    def distributions(self, states: Any) -> tuple[np.ndarray, np.ndarray]:
        """The atoms [atoms], and their probabilities [len(states), actions, atoms]."""
        if self.net.distribution is None:
            raise ValueError("only a distributional agent learns distributions")
        return self._fetch(self.net.distribution, states)

    def quantiles(self, states: Any) -> np.ndarray:
        """The returns at `quantile.levels`: [len(states), actions, atoms]."""
        if not self.settings.quantile:
            raise ValueError("only a quantile agent learns quantiles")
        return self._fetch(self.net.outputs, states)

    def facts(self) -> dict[str, Any]:
        return self.calibration.facts()

    def _fetch(self, tensors: Any, states: Any) -> Any:
        return self.net.run(tensors, self.net.feed_states(self.encoder.encode_each(states)))
