"""Scoring an agent against a maze's exact answer."""

from itertools import pairwise
from typing import Any

import numpy as np

from dqn_lab.task import Values
from maze_env import drawing, solver
from maze_env.env import MazeEnv
from maze_env.grid import GOAL, PIT, Maze

EVALUATION_SEED = 1_000_000
WIDEST_PRINTED = 130  # cells


class Judge:
    """`env` starts on the maze's start. Only the judge holds the solution."""

    def __init__(self, env: MazeEnv) -> None:
        self.env, self.mdp, self.maze = env, env.mdp, env.maze
        self.solution = solver.solve(env.mdp)
        self.optimal_value = float(self.solution.v[env.maze.start_state])
        self.observations = [env.observe(state) for state in range(env.maze.states)]

    def look_at(self, agent: Any) -> tuple[np.ndarray, np.ndarray]:
        """The agent's greedy action and its max Q, in every state."""
        values = agent.q_values(self.observations).max(axis=1)
        return agent.greedy_actions(self.observations), values

    def scores(self, agent: Any, episodes: int) -> dict[str, float]:
        policy, values = self.look_at(agent)
        start, free = self.maze.start_state, ~self.maze.terminal
        return {
            "greedy_return": self.mean_return(policy, episodes) if episodes else np.nan,
            "learned_value": float(values[start]),
            "optimal_value": self.optimal_value,
            "value_bias": float(values[start]) - self.optimal_value,
            "value_error": float(np.abs(values - self.solution.v)[free].mean()),
            "solved": float(self._is_optimal(policy)),
        }

    def summary(self, agent: Any, episodes: int) -> Values:
        scores, policy = self.scores(agent, episodes), agent.greedy_actions(self.observations)
        return scores | {
            "greedy_return": scores["greedy_return"] if episodes else None,
            "solved": bool(scores["solved"]),
            "policy_value": self._policy_value(policy),
            "shortest_path_length": self.solution.shortest_path_length,
            "greedy_path": self.maze.cells[solver.follow(self.maze, policy)].tolist(),
        }

    def verdict(self, summary: Values, setting: str) -> str:
        path = [int(self.maze.state_at[tuple(cell)]) for cell in summary["greedy_path"]]
        ending = {GOAL: "", PIT: ", into a pit"}.get(self.maze.kinds[path[-1]], ", then in circles")
        moves = "1 move" if len(path) == 2 else f"{len(path) - 1} moves"
        shortest = summary["shortest_path_length"]
        lines = [
            path_text(self.maze, path) + setting,
            f"Greedy path: {moves}{ending} (shortest: {shortest})",
            f"Value at the start: {summary['learned_value']:z.4f} learned, "
            f"{summary['policy_value']:z.4f} earned (optimal: {summary['optimal_value']:.4f})",
        ]
        if summary["solved"]:
            return "\n".join([*lines, "Solved: the greedy policy is optimal from the start."])
        advice = [f"more steps (--steps {2 * summary['steps']})", "another --seed"]
        advice += ["--observation one-hot"] * (not self.env.simulator.one_hot)
        advice += ["a table (--agent double-q)"]
        return "\n".join(
            [
                *lines,
                "Not solved: the greedy policy is not optimal from the start.",
                f"Try {', or '.join(advice)}.",
            ]
        )

    def _is_optimal(self, policy: np.ndarray) -> bool:
        if self.mdp.slip:
            return self._policy_value(policy) >= self.optimal_value - 1e-6 * abs(self.optimal_value)
        path = solver.follow(self.maze, policy)
        return self.maze.kinds[path[-1]] == GOAL and len(path) == len(self.solution.shortest_path)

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

    def mean_return(self, policy: np.ndarray, episodes: int) -> float:
        if not self.env.simulator.steps_need_luck:
            return self._return_of_walk(policy)  # every episode is the same
        return float(np.mean([self.play(policy, EVALUATION_SEED + n)[1] for n in range(episodes)]))

    def play(self, policy: np.ndarray, seed: int = EVALUATION_SEED) -> tuple[list[int], float]:
        """One episode's states and return."""
        self.env.reset(seed=seed)
        states, earned, ended = [self.env.state], 0.0, False
        while not ended:
            _, r, terminated, truncated, _ = self.env.step(policy[self.env.state])
            states.append(self.env.state)
            earned, ended = earned + r, terminated or truncated
        return states, earned


def path_text(maze: Maze, path: list[int]) -> str:
    """The maze with arrows along `path`, if a terminal can show it."""
    if max(maze.grid.shape) > WIDEST_PRINTED:
        return ""
    arrows = {
        s: drawing.ARROWS[maze.moves[s].tolist().index(s_next)] for s, s_next in pairwise(path[1:])
    }
    return drawing.text_with(maze, arrows)
