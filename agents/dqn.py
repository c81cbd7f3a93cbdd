"""The DQN agent. Double, prioritized, dueling, noisy, C51 and n-step are switches on it."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from gymnasium import Space

from agents import checkpoint, networks, replay, spaces, targets
from agents.calibration import Calibration
from agents.draws import Draws
from agents.errors import CheckpointError, Diverged
from agents.graph import QGraph
from agents.settings import Settings
from agents.tf1 import Tensor

COUNTERS = ("steps", "updates", "total_loss", "total_clipped", "episode_begins")


class DQN:
    """Call `choose_action`, `store_transition` and `learn` once for each step.

    The keywords are the fields of `Settings`. `network` and `target` take a user's own
    functions in place of `networks.perceptron` and `targets.dqn_target`.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        *,
        seed: int | None = None,
        network: networks.Network | None = None,
        target: targets.Target | None = None,
        **settings: Any,
    ) -> None:
        # A user's own network may rely on the observations' values, so it gets them unchanged.
        settings.setdefault("normalize", network is None)
        self.settings = Settings(**settings)
        if target and self.settings.distributional:
            raise ValueError("a target function gives numbers, so it cannot be distributional")
        self.coding = spaces.Coding(observation_space, action_space)
        self.own_functions = {"network": bool(network), "target": bool(target)}
        usual_target = targets.double_target if self.settings.double else targets.dqn_target
        self.functions = (network or networks.perceptron, target or usual_target)
        self.restart(seed)

    def restart(self, seed: int | None) -> None:
        """Begin again with new weights and an empty memory, on the graph already built."""
        if self.own_functions["network"] or not hasattr(self, "net"):
            graph_seed = int(np.random.default_rng(seed).integers(2**31))
            self.net = QGraph(self.settings, self.coding, *self.functions, graph_seed)
        standardizes = self.settings.normalize and not self.coding.states
        self.calibration = Calibration(self.settings, self.coding.inputs, standardizes)
        self._memory = replay.Replay(self.settings, self.coding.inputs, self.coding.actions)
        self.fetch_memory: Callable[[], list[np.ndarray]] | None = None
        self.draws = Draws(self.settings, self.net.noise_size, seed)
        self.net.initialize(self.draws.weights_seed())
        self.steps = self.updates = 0
        self.total_loss = self.total_clipped = 0.0  # summed over all updates
        self.noise = np.zeros(self.net.noise_size, np.float32)  # what acting uses now
        self.episode_begins = True

    def choose_action(self, s: Any, action_mask: Any = None) -> int:
        """An action that explores: ε-greedy, or greedy under weight noise."""
        row, allowed = self.coding.remember(s), self.coding.choices(action_mask)
        draw = self.draws.acting(np.array([self.steps]))
        if self.settings.noise_per == "step" or self.episode_begins:
            self.noise = draw.noise[0]

        if draw.explores[0]:
            choices = np.flatnonzero(allowed)
            action = choices[int(draw.uniform[0] * len(choices))]
        else:
            feed_dict = {self.net.s: row[None]}
            if action_mask is not None:
                feed_dict[self.net.allowed] = allowed[None]
            if self.settings.noisy:
                feed_dict[self.net.noise] = self.noise
            action = self.net.run(self.net.action, feed_dict)[0]
        return int(action) + self.coding.first_action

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
        """Remember one step. Only `terminated` stops bootstrapping; a time limit does not."""
        spaces.check_reward(r)
        coding, ended = self.coding, bool(terminated or truncated)
        allowed_next, terminated = coding.next_choices(next_action_mask, terminated, truncated)
        a, (s, s_next) = coding.action_index(a), coding.encode_step(s, s_next)
        self.memory.add(self.steps, s, a, r, s_next, terminated, ended, allowed_next)
        self.steps += 1
        self.episode_begins = ended
        self.calibrate_if_due()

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
        draw = self.draws.learning(np.array([self.steps]))
        slots, batch = self.memory.sample(self.steps, draw.uniforms[0], draw.beta[0])

        result = self.net.train(self.net.feed(batch, draw.noises[0], draw.lr[0]))

        self.count_updates([float(result.loss)], [float(result.clipped)])
        self.memory.reprioritize(slots, result.errors)
        if self.updates % self.settings.target_every == 0:
            self.net.run(self.net.copy_op, {})
        return float(result.loss)

    def count_updates(self, losses: list[float], clipped_masses: list[float]) -> None:
        for loss, clipped in zip(losses, clipped_masses, strict=True):
            self.total_loss += loss
            self.total_clipped += clipped
        self.updates += len(losses)
        if not math.isfinite(self.total_loss):
            raise Diverged

    def calibrate_if_due(self) -> None:
        """Now and then, fit the scales of inputs and rewards to what has been seen."""
        if self.steps == self.calibration.next_fit(self.steps - 1):
            self.calibration.fit(self.net, self.memory, self.steps, self.updates)

    def cut_episode(self) -> None:
        """Call this if you reset the environment in mid-episode, so that no return crosses."""
        self.memory.cut_episode(self.steps)
        self.episode_begins = True

    @property
    def memory(self) -> replay.Replay:
        """The replay memory, fetched back first if the fused driver has been filling it."""
        if self.fetch_memory:
            self._memory.fill(self.fetch_memory())
            self.fetch_memory = None
        return self._memory

    # Looking at the agent. These use no noise and change nothing.

    def q_values(self, states: Any) -> np.ndarray:
        """Q(s, a) for a list or an array of observations: [len(states), actions]."""
        return self.net.run(self.net.q, self._quiet_feed(states))

    def greedy_actions(self, states: Any, action_masks: Any = None) -> np.ndarray:
        """The action that the learned policy takes in each of `states`."""
        feed_dict = self._quiet_feed(states)
        feed_dict[self.net.allowed] = self.coding.choices_in_each(len(states), action_masks)
        return self.net.run(self.net.action, feed_dict) + self.coding.first_action

    def distributions(self, states: Any) -> tuple[np.ndarray, np.ndarray]:
        """The atoms [atoms], and their probabilities [len(states), actions, atoms]."""
        if not self.settings.distributional:
            raise ValueError("only a distributional agent learns distributions")
        return self.net.run((self.net.z, self.net.probabilities), self._quiet_feed(states))

    def _quiet_feed(self, states: Any) -> dict[Tensor, np.ndarray]:
        rows = self.coding.encode_each(states)
        return {self.net.s: rows, self.net.noise: np.zeros_like(self.noise)}

    # Saving and loading.

    def save(self, folder: checkpoint.Folder) -> None:
        """Save all that is needed to act, or to go on learning as if never stopped."""
        checkpoint.save_agent(folder, self.get_state())

    @classmethod
    def load(cls, folder: checkpoint.Folder, **functions: Any) -> Self:
        """The agent that `save` or a run wrote. Pass its `network` and `target` again."""
        state = checkpoint.load_agent(folder, "DQN")
        for name, was_given in state["own_functions"].items():
            if was_given and name not in functions:
                raise CheckpointError(f"this agent has its own {name} function: pass {name}=")
        observation_space, action_space = map(spaces.rebuild, state["spaces"])
        agent = cls(observation_space, action_space, **state["settings"], **functions)
        agent.set_state(state)
        return agent

    def get_state(self) -> checkpoint.State:
        return {
            "kind": "DQN",
            "spaces": self.coding.description,
            "settings": asdict(self.settings),
            "own_functions": self.own_functions,
            "variables": self.net.read_variables(),
            "memory": self.memory.contents(self.steps),
            "calibration": self.calibration.get_state(),
            "rngs": checkpoint.rng_states(self.draws.rngs),
            "noise": self.noise,
            **{name: getattr(self, name) for name in COUNTERS},
        }

    def set_state(self, state: checkpoint.State) -> None:
        self.coding.check_same(state["spaces"])
        self.net.write_variables(state["variables"])
        self.memory.fill(state["memory"])
        self.calibration.set_state(state["calibration"])
        checkpoint.restore_rngs(self.draws.rngs, state["rngs"])
        for name in (*COUNTERS, "noise"):
            setattr(self, name, state[name])
