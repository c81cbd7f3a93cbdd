"""The exact answer: Q*, V* and the shortest path. It scores learners, and none reads it."""

from typing import NamedTuple

import numpy as np
import scipy

from maze_env.grid import GOAL, Maze
from maze_env.mdp import MazeMDP


class Solution(NamedTuple):
    q: np.ndarray  # [states, actions]  Q*
    v: np.ndarray  # [states]  V*, 0 where the episode has ended
    shortest_path: list[int]  # its states, from the start to a goal
    policy: np.ndarray  # [states]  an optimal action

    @property
    def shortest_path_length(self) -> int:
        return len(self.shortest_path) - 1


def solve(mdp: MazeMDP) -> Solution:
    """Start from the shortest ways to a goal. Without slipping, they are the best policy."""
    maze = mdp.maze
    distances = distances_to_goal(maze)
    policy = distances[maze.moves].argmin(axis=1)
    shortest_path = follow(maze, policy)
    if mdp.slip:
        v, policy = _policy_iteration(mdp, policy)
    else:
        v = _value_of_walks(mdp, distances)
    return Solution(look_ahead(mdp, v), v, shortest_path, policy)


def distances_to_goal(maze: Maze) -> np.ndarray:
    """The fewest moves from each state, by breadth-first search. From a pit: infinity."""
    backwards = _matrix(maze.moves, np.ones(4)).T
    goals = np.flatnonzero(maze.kinds == GOAL)
    return scipy.sparse.csgraph.dijkstra(backwards, indices=goals, unweighted=True, min_only=True)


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


def policy_value(mdp: MazeMDP, policy: np.ndarray, reward: np.ndarray | None = None) -> np.ndarray:
    """V of a policy, from (I − γP)V = r. It needs γ below 1.

    `reward` [states] is paid on arrival, in place of the maze's own.
    """
    chances = _chances(mdp, policy)
    system = scipy.sparse.eye_array(len(policy)) - mdp.gamma * chances
    return scipy.sparse.linalg.spsolve(
        system.tocsc(), chances @ (mdp.reward if reward is None else reward)
    )


def expected_return(mdp: MazeMDP, policy: np.ndarray, time_limit: int, stages: int) -> float:
    """The mean undiscounted return of an episode from the start.

    The chances of being in each state are carried forward in `stages`. With one for each step,
    that is exact. With fewer, each stage ends at random, so that one solve covers all its steps:
    the time limit then holds on average, give or take 1/√stages of it.
    """
    chances, stages = _chances(mdp, policy), min(stages, time_limit)
    backwards, ends = chances.T.tocsc(), stages / time_limit
    system = scipy.sparse.eye_array(len(policy), format="csc") - (1 - ends) * backwards
    time_spent = scipy.sparse.linalg.factorized(system)
    where, arrivals = np.zeros((2, len(policy)))
    where[mdp.maze.start_state] = 1
    for _ in range(stages):
        arrived = backwards @ time_spent(where)
        where, arrivals = ends * arrived, arrivals + arrived
        if where.sum() < 1e-12:
            break
    return float(arrivals @ mdp.reward)


def goal_chance(mdp: MazeMDP, policy: np.ndarray) -> np.ndarray:
    """The chance that a policy ever reaches a goal, from each state."""
    chances = _chances(mdp, policy)
    can_win = _leads_to(chances, mdp.maze.kinds == GOAL)
    can_lose = _leads_to(chances, ~can_win)
    chance, unsure = (~can_lose).astype(float), np.flatnonzero(can_win & can_lose)
    if len(unsure):
        # The tiny loss at each step keeps the system solvable where a way out takes aeons.
        system = scipy.sparse.eye_array(len(unsure)) - (1 - 1e-14) * chances[unsure][:, unsure]
        chance[unsure] = scipy.sparse.linalg.spsolve(system.tocsc(), chances[unsure] @ chance)
    return chance.clip(0, 1)


def _chances(mdp: MazeMDP, policy: np.ndarray) -> scipy.sparse.csr_array:
    """P(s′ | s) under a policy. Nothing follows a goal or a pit."""
    going_on = scipy.sparse.diags_array((~mdp.maze.terminal).astype(float))
    chances = going_on @ _matrix(mdp.next_states[np.arange(len(policy)), policy], mdp.chances)
    chances.eliminate_zeros()
    return chances


def _leads_to(chances: scipy.sparse.csr_array, ends: np.ndarray) -> np.ndarray:
    """Whether each state has some chance of reaching one of `ends`: [states] → [states]."""
    if not ends.any():
        return ends
    return np.isfinite(
        scipy.sparse.csgraph.dijkstra(chances.T, indices=np.flatnonzero(ends), min_only=True)
    )


def _value_of_walks(mdp: MazeMDP, distances: np.ndarray) -> np.ndarray:
    """d moves pay step·(1 + γ + ... + γᵈ⁻²) + γᵈ⁻¹·goal."""
    gamma, terminal = mdp.gamma, mdp.maze.terminal
    steps = np.where(terminal, 0, distances - 1)
    discounted_steps = (1 - gamma**steps) / (1 - gamma) if gamma < 1 else steps
    v = mdp.rewards.step * discounted_steps + gamma**steps * mdp.rewards.goal
    return np.where(terminal, 0.0, v)


def _policy_iteration(mdp: MazeMDP, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    while True:
        v = policy_value(mdp, policy)
        q = look_ahead(mdp, v)
        improves = q.max(axis=1) > v + 1e-11 * np.abs(v).max()
        if not improves.any():
            return v, policy
        policy = np.where(improves, q.argmax(axis=1), policy)


def _matrix(next_states: np.ndarray, weights: np.ndarray) -> scipy.sparse.csr_array:
    """Row s holds `weights` in the columns `next_states[s]`."""
    states, count = next_states.shape
    row_starts = np.arange(0, states * count + 1, count, dtype=np.int32)
    return scipy.sparse.csr_array(
        (np.tile(weights, states), next_states.flatten(), row_starts), (states, states)
    )
