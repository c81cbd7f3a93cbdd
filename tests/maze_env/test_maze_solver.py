"""The exact solver and the generator, against plain methods and published values."""

from collections import deque

import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import MAPS
from hypothesis import given
from hypothesis import strategies as st

from maze_env.env import MazeEnv
from maze_env.generator import generate
from maze_env.grid import GOAL, PIT, MazeError
from maze_env.mdp import MazeMDP
from maze_env.readers import load_maze, parse_maze
from maze_env.solver import follow, policy_value, solve

STEPS = [(-1, 0), (1, 0), (0, 1), (0, -1)]  # up, down, right, left

sides, shares = st.integers(5, 10), st.sampled_from([0, 0.3, 0.7, 1])
random_mazes = st.builds(generate, sides, sides, st.integers(0, 1000), shares, shares)


def cells_of(maze):
    lines = maze.text().split()
    return {(r, c): cell for r, line in enumerate(lines) for c, cell in enumerate(line)}


def moved(cells, cell, step):
    target = (cell[0] + step[0], cell[1] + step[1])
    return cell if cells.get(target, "#") == "#" else target


def fewest_moves(maze):
    cells, distance, queue = cells_of(maze), {maze.start: 0}, deque([maze.start])
    while cells[cell := queue.popleft()] != "G":
        for target in (moved(cells, cell, step) for step in STEPS):
            if target not in distance and cells[target] != "H":
                distance[target] = distance[cell] + 1
                queue.append(target)
    return distance[cell]


def value_iteration(maze, paid, gamma, slip):
    """Q* from the maze's text alone: [states, 4]."""
    cells, states = cells_of(maze), [tuple(cell) for cell in maze.cells.tolist()]
    chances = np.zeros((len(states), 4, len(states)))
    for s, cell in enumerate(states):
        for a, (down, right) in enumerate(STEPS if cells[cell] not in "GH" else []):
            ways = {(down, right): 1 - slip, (right, down): slip / 2, (-right, -down): slip / 2}
            for step, chance in ways.items():
                chances[s, a, states.index(moved(cells, cell, step))] += chance
    r = np.array([{"G": paid.goal, "H": paid.pit}.get(cells[cell], paid.step) for cell in states])
    q = np.zeros((len(states), 4))
    for _ in range(600):
        q = chances @ (r + gamma * q.max(axis=1))
    return q


@given(
    random_mazes,
    st.sampled_from(["sparse", "cost", "frozen-lake", "cliff"]),
    st.sampled_from([0, 0.5, 0.95]),
    st.sampled_from([0, 0.2, 2 / 3]),
)
def test_the_solver_agrees_with_value_iteration(maze, rewards, gamma, slip):
    mdp = MazeMDP(maze, rewards, gamma, slip)
    solution, expected = solve(mdp), value_iteration(maze, mdp.rewards, gamma, slip)
    np.testing.assert_allclose(solution.q, expected, atol=1e-7)
    np.testing.assert_allclose(solution.v, expected.max(axis=1), atol=1e-7)
    assert solution.shortest_path_length == fewest_moves(maze)


@pytest.mark.parametrize(
    ("name", "length", "value"),
    [
        ("classic", 4, 0.729),
        ("two-pits", 6, 0.59049),
        ("risky", 4, 0.729),
        ("dyna", 14, 0.95**13),
        ("cliff", 13, -13),
    ],
)
def test_built_in_mazes_have_their_known_values(name, length, value):
    env = MazeEnv(name)
    solution = solve(env.mdp)
    assert solution.shortest_path_length == length
    assert solution.v[env.maze.start_state] == pytest.approx(value)


@pytest.mark.parametrize(("size", "value"), [("4x4", 0.542026), ("8x8", 0.414640)])
def test_slippery_frozen_lake(size, value):
    env = MazeEnv(parse_maze("\n".join(MAPS[size])), rewards="frozen-lake", slip=2 / 3)
    assert solve(env.mdp).v[env.maze.start_state] == pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "start", "goal", "free_cells", "length"),
    [
        ("empty-8-8.map", (0, 0), (7, 7), 64, 14),
        ("empty-16-16.map", (0, 0), (15, 15), 256, 30),
        ("random-32-32-10.map", (0, 0), (31, 31), 922, 62),
        ("room-32-32-4.map", (0, 3), (31, 31), 682, 59),
        ("maze-32-32-2.map", (1, 1), (31, 31), 666, 134),
        ("maze-128-128-2.map", (1, 1), (127, 127), 10_858, 1182),
        ("maze-25x25.csv", None, None, None, 96),
    ],
)
def test_public_mazes(public_mazes, name, start, goal, free_cells, length):
    env = MazeEnv(public_mazes / name, start=start, goal=goal)
    assert solve(env.mdp).shortest_path_length == length
    assert free_cells in (None, (env.maze.symbols() != "#").sum())


def test_the_value_of_a_poor_policy():
    mdp = MazeMDP(parse_maze("S.G"), "cost", 0.5)
    right, left = np.full(3, 2), np.full(3, 3)
    np.testing.assert_allclose(policy_value(mdp, right), [-1.5, -1, 0])
    np.testing.assert_allclose(policy_value(mdp, left), [-2, -2, 0])
    assert (follow(mdp.maze, right), follow(mdp.maze, left)) == ([0, 1, 2], [0])


@given(random_mazes, st.sampled_from(["cost", "cliff"]), st.sampled_from([None, 0.9, 1]))
def test_a_pit_is_never_the_cheap_way_out(maze, rewards, gamma):
    mdp = MazeEnv(maze, rewards=rewards, gamma=gamma).mdp
    q = value_iteration(maze, mdp.rewards, mdp.gamma, slip=0)
    into_pit = (maze.kinds[maze.moves] == PIT) & ~maze.terminal[:, None]
    assert (q < q.max(axis=1, keepdims=True))[into_pit].all()


def test_a_pit_beside_the_start_of_a_long_corridor_is_no_way_out():
    env = MazeEnv(parse_maze("HS" + "." * 2000 + "G"))
    assert solve(env.mdp).q[env.maze.start_state].argmax() == 2


@given(st.integers(5, 30), st.integers(5, 30), st.integers(0, 1000), shares, shares)
def test_a_random_maze_has_its_size_an_outer_wall_and_a_way(rows, columns, seed, loops, pits):
    maze = load_maze(f"random:{rows}x{columns}", seed=seed, loops=loops, pits=pits)
    symbols = maze.symbols()
    assert symbols.shape == (rows, columns)
    assert (symbols[[0, -1]] == "#").all() and (symbols[:, [0, -1]] == "#").all()
    assert (symbols[1, 1], symbols[-2, -2], (maze.grid == GOAL).sum()) == ("S", "G", 1)
    assert fewest_moves(maze) >= rows + columns - 6


def test_a_seed_gives_one_maze():
    first, again, other = (generate(21, 21, seed).text() for seed in (0, 0, 1))
    assert first == again != other


def test_loops_and_pits_take_their_share_of_the_inner_walls():
    rooms, spare_walls = 50 * 50, 49 * 49  # a tree on the rooms leaves these doors shut

    def count(symbols, **settings):
        return sum(map(generate(101, 101, 0, **settings).text().count, symbols))

    assert (count("S.G"), count("H")) == (2 * rooms - 1, 0)
    assert count("S.G", loops=0.25) - count("S.G") == pytest.approx(spare_walls / 4, rel=0.15)
    assert count("H", loops=0.5, pits=0.5) == pytest.approx(spare_walls / 4, rel=0.15)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("random:21", {}, "named like random:21x21"),
        ("random:4x21", {}, "at least 5x5"),
        ("random:99999x99999", {}, "past the limit"),
        ("random:9x9", {"loops": 2}, "from 0 to 1"),
        ("random:9x9", {"pits": float("nan")}, "from 0 to 1"),
    ],
)
def test_a_bad_random_maze(name, settings, message):
    with pytest.raises(MazeError, match=message):
        load_maze(name, **settings)
