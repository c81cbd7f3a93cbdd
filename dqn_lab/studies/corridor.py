"""The corridor of Wang et al. (2016), with a fixed policy whose values are to be learned."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from agents.dqn import DQN
from agents.replay import Batch
from agents.tf1 import Tensor, tf
from maze_env import solver
from maze_env.grid import Maze
from maze_env.mdp import MazeMDP, take_step
from maze_env.readers import parse_maze

# 10 cells up, 50 to the right and 10 up again.
ROWS = ["#" * 49 + "G", *["#" * 49 + "."] * 9, "." * 50, *["." + "#" * 49] * 9, "S" + "#" * 49]
MOVES = 4
SWEEPS = 1000  # of iterative policy evaluation


class PaddedMDP(MazeMDP):
    """After the four moves come actions that do nothing."""

    def __init__(self, maze: Maze, gamma: float, actions: int) -> None:
        super().__init__(maze, "sparse", gamma)
        self.actions = actions

    @cached_property
    def next_states(self) -> np.ndarray:
        stays = np.tile(np.arange(self.maze.states)[:, None], self.actions - MOVES)
        return np.hstack([self.maze.moves, stays])[:, :, None]


class Corridor:
    """The policy heads for the goal, but takes a random action with chance ε."""

    def __init__(self, actions: int, gamma: float, epsilon: float) -> None:
        maze = parse_maze("\n".join(ROWS))
        self.mdp = PaddedMDP(maze, gamma, actions)
        onwards = solver.distances_to_goal(maze)[maze.moves].argmin(axis=1)
        self.policy = (1 - epsilon) * np.eye(actions)[onwards] + epsilon / actions  # π(a | s)
        self.cells = solver.follow(maze, onwards)[:-1]  # their states, from the start on

    def exact_q(self) -> np.ndarray:
        """The policy's own: [cells, actions]."""
        q = np.zeros_like(self.policy)
        for _ in range(SWEEPS):
            q = solver.look_ahead(self.mdp, (self.policy * q).sum(axis=1))
        return q[self.cells]

    def make_agent(self, settings: dict[str, Any], seed: int) -> DQN:
        """Its memory is full of the policy's steps, each from a random cell."""
        states, actions = self.policy.shape
        settings = settings | {"scale_rewards": False}  # V is then in the units of Q.
        agent = DQN(Discrete(states), Discrete(actions), seed=seed, target=self.target, **settings)
        rng = np.random.default_rng(seed)
        starts = rng.choice(self.cells, agent.settings.memory)
        chosen = rng.multinomial(1, self.policy[starts]).argmax(axis=1)
        for s, a in zip(starts, chosen, strict=True):
            s_next, r, terminated = take_step(self.mdp.outcomes, s, a, way=0, noise=0)
            agent.store_transition(s, a, r, int(s_next), terminated, truncated=True)
        return agent

    def target(self, batch: Batch, q_eval_next: Tensor, q_next: Tensor) -> Tensor:
        """y = r + γ(1 − done)·Σₐ π(a | s′)·Q_target(s′, a). There is no max: π is given."""
        chances = tf.gather(self.policy.astype(np.float32), tf.cast(batch.s_next[:, 0], tf.int32))
        return batch.r + batch.discount * tf.reduce_sum(chances * q_next, axis=1)

    def value_stream(self, agent: DQN) -> np.ndarray:
        """V(s) as a dueling network's own stream gives it: [cells]."""
        feed_dict = {"s:0": agent.encoder.encode_each(self.cells)}
        return agent.net.run("eval_net/value_out:0", feed_dict)[:, 0]
