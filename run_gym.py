"""Train on a Gymnasium environment.

python run_gym.py CartPole-v1 --agent rainbow
python run_gym.py FrozenLake-v1 --env-arg map_name=8x8
python run_gym.py my_module:MyEnv-v0         your own, from this folder or the path
"""

import dqn_lab.startup  # noqa: F401
from agents.settings import Settings
from agents.tabular_settings import TabularSettings
from dqn_lab.command import make_parser, read_command
from dqn_lab.errors import one_line_errors
from dqn_lab.gym.task import GymTask
from dqn_lab.seeds import train_seeds
from dqn_lab.training import evaluate_saved, train


def main(arguments: list[str] | None = None) -> None:
    with one_line_errors():
        parser = make_parser(__doc__, GymTask, Settings, TabularSettings, skip=("env_id",))
        parser.usage = "%(prog)s ENV_ID [options]"
        parser.add_argument("env_id", nargs="?", metavar="ENV_ID", help="such as CartPole-v1")
        command = read_command(GymTask, parser.read(arguments))

        if command.evaluate:
            evaluate_saved(command)
        elif command.seeds:
            train_seeds(command)
        else:
            plan, folder = command.open_run()
            train(plan, folder, command.explain)


if __name__ == "__main__":
    main()
