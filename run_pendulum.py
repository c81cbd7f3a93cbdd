"""Tabular Q-learning and Double Q-learning on Pendulum, beside the best that a policy can do.

python run_pendulum.py                       Double Q with the classic settings
python run_pendulum.py --preset tuned
python run_pendulum.py --compare             both learners, on the same seeds
"""

import dqn_lab.startup  # noqa: F401
from agents.tabular_settings import TabularSettings
from dqn_lab.command import make_parser, read_command
from dqn_lab.errors import one_line_errors
from dqn_lab.pendulum.task import PendulumTask
from dqn_lab.seeds import train_seeds
from dqn_lab.training import evaluate_saved, train


def main(arguments: list[str] | None = None) -> None:
    with one_line_errors():
        parser = make_parser(__doc__, PendulumTask, TabularSettings, skip=("steps",))
        parser.add_argument(
            "--compare", action="store_true", help="train both learners and draw them together"
        )
        command = read_command(PendulumTask, parser.read(arguments))

        if command.evaluate:
            evaluate_saved(command)
        elif command.seeds:
            train_seeds(command)
        else:
            plan, folder = command.open_run()
            train(plan, folder, command.explain)


if __name__ == "__main__":
    main()
