"""A maze's rewards, discount and time limit, from its size and kind alone."""

from maze_env.built_in import BUILT_IN
from maze_env.grid import Maze


def default_rewards(name: str) -> str:
    """A lone reward at the goal fades over a long way, so users' mazes cost 1 for each step."""
    return BUILT_IN[name].rewards if name in BUILT_IN else "cost"


def default_gamma(name: str, maze: Maze, rewards: str, slip: float) -> float:
    """No way without loops is longer than the count of states, so γ looks that far ahead."""
    built_in = BUILT_IN.get(name)
    if built_in and rewards == built_in.rewards and not (slip and built_in.gamma == 1):
        return built_in.gamma
    return 0.99 if rewards == "frozen-lake" else 1 - 1 / max(maze.states, 10)


def default_time_limit(maze: Maze) -> int:
    return max(100, 4 * maze.states)
