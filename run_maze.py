"""Train on a maze, and score the result against the exact answer.

python run_maze.py                           Double DQN on the classic maze
python run_maze.py --agent rainbow --maze dyna
python run_maze.py --maze my_maze.txt --solve
"""

import dqn_lab.startup  # noqa: F401
from agents.settings import Settings
from agents.tabular_settings import TabularSettings
from dqn_lab.command import make_parser, read_command
from dqn_lab.errors import one_line_errors
from dqn_lab.maze.solving import solve_maze
from dqn_lab.maze.task import MazeTask
from dqn_lab.seeds import train_seeds
from dqn_lab.training import evaluate_saved, train


def main(arguments: list[str] | None = None) -> None:
    with one_line_errors():
        parser = make_parser(__doc__, MazeTask, Settings, TabularSettings)
        parser.add_argument("--solve", action="store_true", help="solve exactly, train nothing")
        flags = parser.read(arguments)
        solve_only = flags.pop("solve", False)
        command = read_command(MazeTask, flags)

        if solve_only:
            solve_maze(command)
        elif command.evaluate:
            evaluate_saved(command)
        elif command.seeds:
            train_seeds(command)
        else:
            plan, folder = command.open_run()
            train(plan, folder, command.explain)


if __name__ == "__main__":
    main()
