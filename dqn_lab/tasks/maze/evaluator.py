"""Scoring an agent against a maze's exact answer."""

import numpy as np

from agents.interfaces import Agent
from dqn_lab.tasks.task import Values
from maze_env import solver
from maze_env.env import MazeEnv
from maze_env.grid import GOAL

EVALUATION_SEED = 1_000_000
OPTIMAL, NEARLY_OPTIMAL = 1e-6, 0.02  # the most regret, as a share of V*
FEWEST_STAGES, MOST_STAGES = 30, 200  # of `solver.expected_return`


class Evaluator:
    """`env` starts on the maze's start. Only the evaluator holds the solution."""

    def __init__(self, env: MazeEnv) -> None:
        self.env, self.mdp, self.maze = env, env.mdp, env.maze
        self.solution = solver.solve(env.mdp)
        self.optimal_value = float(self.solution.v[env.maze.start_state])
        self.observations = env.observe(np.arange(env.maze.states))

    def policy_and_values(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """The agent's greedy action and its max Q, in every state."""
        values = agent.q_values(self.observations).max(axis=1)
        return agent.greedy_actions(self.observations), values

    def scores(self, policy: np.ndarray, values: np.ndarray) -> dict[str, float]:
        start, free = self.maze.start_state, ~self.maze.terminal
        return {
            "greedy_return": self.mean_return(policy),
            "learned_value": float(values[start]),
            "optimal_value": self.optimal_value,
            "value_bias": float(values[start]) - self.optimal_value,
            "value_error": float(np.abs(values - self.solution.v)[free].mean()),
            "solved": float(self._is_within(OPTIMAL, policy)),
        }

    def summary(self, policy: np.ndarray, values: np.ndarray) -> Values:
        scores = self.scores(policy, values)
        return scores | {
            "solved": bool(scores["solved"]),
            "nearly_solved": self._is_within(NEARLY_OPTIMAL, policy),
            "policy_value": (earned := self._policy_value(policy)),
            "regret": 0.0 if scores["solved"] else max(self.optimal_value - earned, 0.0),
            "goal_chance": float(solver.goal_chance(self.mdp, policy)[self.maze.start_state]),
            "shortest_path_length": self.solution.shortest_path_length,
            "greedy_path": self.maze.cells[solver.follow(self.maze, policy)].tolist(),
        }

    def _is_within(self, share: float, policy: np.ndarray) -> bool:
        """Whether the policy reaches the goal as the best one does, and earns as much to `share`.

        The return alone cannot tell: under a low γ, all policies earn the same far from the goal.
        """
        if not self.mdp.slip:
            path = solver.follow(self.maze, policy)
            arrives = self.maze.kinds[path[-1]] == GOAL
            return bool(arrives) and len(path) == len(self.solution.shortest_path)
        if self.optimal_value - self._policy_value(policy) > share * abs(self.optimal_value):
            return False
        return self.arrival(policy) > 0.9 * self.arrival(self.solution.policy) > 0

    def arrival(self, policy: np.ndarray) -> float:
        """The discounted chance of reaching a goal."""
        paid = (self.maze.kinds == GOAL).astype(float)
        return float(solver.policy_value(self.mdp, policy, paid)[self.maze.start_state])

    def _policy_value(self, policy: np.ndarray) -> float:
        """What the policy really earns from the start, discounted."""
        if self.mdp.gamma == 1:
            return self._return_of_walk(policy)
        return float(solver.policy_value(self.mdp, policy)[self.maze.start_state])

    def _return_of_walk(self, policy: np.ndarray) -> float:
        path = solver.follow(self.maze, policy)
        if self.maze.terminal[path[-1]]:
            return float(self.mdp.reward[path[1:]].sum())
        return self.mdp.rewards.step * self.env.simulator.time_limit

    def mean_return(self, policy: np.ndarray) -> float:
        """What the policy earns in an episode from the start, undiscounted."""
        if not self.mdp.slip:
            return self._return_of_walk(policy)
        stages = int(np.clip(200_000 // self.maze.states, FEWEST_STAGES, MOST_STAGES))
        return solver.expected_return(self.mdp, policy, self.env.simulator.time_limit, stages)

    def play(self, policy: np.ndarray) -> list[int]:
        """One episode's states."""
        self.env.reset(seed=EVALUATION_SEED)
        states, ended = [self.env.state], False
        while not ended:
            ended = any(self.env.step(policy[self.env.state])[2:4])
            states.append(self.env.state)
        return states
