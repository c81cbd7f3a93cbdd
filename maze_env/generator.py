"""Seeded random mazes."""

import numpy as np
import scipy

from maze_env.grid import FLOOR, GOAL, PIT, WALL, Maze, MazeError, check_size


def generate(rows: int, columns: int, seed: int, loops: float = 0, pits: float = 0) -> Maze:
    """Corridors from the top left to the bottom right, inside a wall.

    Of the walls between corridors, a share `loops` is opened, and a share `pits` of the
    rest turns into pits. Neither can block the way.
    """
    check_size(rows, columns)
    if min(rows, columns) < 5:
        raise MazeError("a random maze needs at least 5x5 cells")
    if not (0 <= loops <= 1 and 0 <= pits <= 1 and seed >= 0):
        raise MazeError("loops and pits must lie from 0 to 1, and the seed from 0 up")
    rng = np.random.default_rng(seed)

    # Rooms lie at odd places. A door is the cell halfway between two of them.
    grid = np.full((rows - 1 | 1, columns - 1 | 1), WALL, np.int8)
    rooms = np.arange(grid.size, dtype=np.int32).reshape(grid.shape)[1::2, 1::2]
    first = np.concatenate([rooms[:, :-1], rooms[:-1]], axis=None)
    second = np.concatenate([rooms[:, 1:], rooms[1:]], axis=None)
    doors = (first + second) // 2

    # A spanning tree over random weights joins all rooms, with one way between any two.
    weights = scipy.sparse.coo_array(
        (1 + rng.random(len(doors)), (first, second)), (grid.size, grid.size)
    )
    tree = scipy.sparse.csgraph.minimum_spanning_tree(weights).tocoo()
    grid.flat[doors[rng.random(len(doors)) < pits]] = PIT
    for opened in (rooms, (tree.row + tree.col) // 2, doors[rng.random(len(doors)) < loops]):
        grid.flat[opened] = FLOOR
    grid[-2, -2] = GOAL

    # An even side repeats one line of doors.
    for axis, size in enumerate((rows, columns)):
        if size % 2 == 0:
            grid = np.insert(grid, 2, grid.take(2, axis), axis)
    return Maze(grid, (1, 1))
