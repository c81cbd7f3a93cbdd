"""A grid maze as a Gymnasium environment, with its exact solution.

env = gymnasium.make("maze_env:Maze-v0", maze="classic")
"""

import gymnasium

gymnasium.register("Maze-v0", entry_point="maze_env.env:MazeEnv")
