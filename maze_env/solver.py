"""The exact answer: Q*, V* and the shortest path. It scores learners, and none reads it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve

from maze_env.grid import GOAL, Maze
from maze_env.mdp import MazeMDP


class Solution(NamedTuple):
    q: np.ndarray  # [states, actions]  Q*
    v: np.ndarray  # [states]  V*, 0 where the episode has ended
    shortest_path: list[int]  # its states, from the start to a goal

    @property
    def shortest_path_length(self) -> int:
        return len(self.shortest_path) - 1


def solve(mdp: MazeMDP) -> Solution:
    """Start from the shortest ways to a goal. Without slipping, they are the best policy."""
    maze = mdp.maze
    distances = distances_to_goal(maze)
    policy = distances[maze.moves].argmin(axis=1)
    shortest_path = follow(maze, policy)
    v = _policy_iteration(mdp, policy) if mdp.slip else _value_of_walks(mdp, distances)
    return Solution(look_ahead(mdp, v), v, shortest_path)


def distances_to_goal(maze: Maze) -> np.ndarray:
    """The fewest moves from each state, by breadth-first search. From a pit: infinity."""
    backwards = _matrix(maze.moves, np.ones(4)).T
    goals = np.flatnonzero(maze.kinds == GOAL)
    return dijkstra(backwards, indices=goals, unweighted=True, min_only=True)


def follow(maze: Maze, policy: np.ndarray) -> list[int]:
    """The states that `policy` visits without slipping, until it ends or would repeat one."""
    leads_to = maze.moves[np.arange(maze.states), policy]
    path = {maze.start_state: None}  # an ordered set
    state = int(leads_to[maze.start_state])
    while state not in path:
        path[state] = None
        state = int(leads_to[state])
    return list(path)


def look_ahead(mdp: MazeMDP, v: np.ndarray) -> np.ndarray:
    """Q(s, a) = Σ P(s′ | s, a)·(r + γV(s′)): [states] → [states, actions]."""
    q = (mdp.reward + mdp.gamma * v)[mdp.next_states] @ mdp.chances
    q[mdp.maze.terminal] = 0
    return q


def policy_value(mdp: MazeMDP, policy: np.ndarray) -> np.ndarray:
    """V of a policy, from (I − γP)V = r. It needs γ below 1."""
    going_on = ~mdp.maze.terminal
    next_states = mdp.next_states[np.arange(len(policy)), policy]
    chances = sparse.diags_array(going_on.astype(float)) @ _matrix(next_states, mdp.chances)
    system = sparse.eye_array(len(policy)) - mdp.gamma * chances
    return spsolve(system.tocsc(), chances @ mdp.reward)


def _value_of_walks(mdp: MazeMDP, distances: np.ndarray) -> np.ndarray:
    """d moves pay step·(1 + γ + ... + γᵈ⁻²) + γᵈ⁻¹·goal."""
    gamma, terminal = mdp.gamma, mdp.maze.terminal
    steps = np.where(terminal, 0, distances - 1)
    discounted_steps = (1 - gamma**steps) / (1 - gamma) if gamma < 1 else steps
    v = mdp.rewards.step * discounted_steps + gamma**steps * mdp.rewards.goal
    return np.where(terminal, 0.0, v)


def _policy_iteration(mdp: MazeMDP, policy: np.ndarray) -> np.ndarray:
    while True:
        v = policy_value(mdp, policy)
        q = look_ahead(mdp, v)
        improves = q.max(axis=1) > v + 1e-11 * np.abs(v).max()
        if not improves.any():
            return v
        policy = np.where(improves, q.argmax(axis=1), policy)


def _matrix(next_states: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """Row s holds `weights` in the columns `next_states[s]`."""
    states, count = next_states.shape
    row_starts = np.arange(0, states * count + 1, count, dtype=np.int32)
    return sparse.csr_array(
        (np.tile(weights, states), next_states.flatten(), row_starts), (states, states)
    )
