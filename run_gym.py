"""Train on a Gymnasium environment.

python run_gym.py CartPole-v1 --agent rainbow
python run_gym.py FrozenLake-v1 --env-arg map_name=8x8
python run_gym.py my_module:MyEnv-v0         your own, from this folder or the path
"""

import dqn_lab.cli.startup  # noqa: F401
from dqn_lab.cli.exits import one_line_errors
from dqn_lab.cli.flags import read_command
from dqn_lab.lazy import gym_report
from dqn_lab.runs.run import Run
from dqn_lab.runs.seeds import train_seeds
from dqn_lab.tasks.gym.task import GymTask


def train(run: Run[GymTask]) -> None:
    """The steps are those of run_maze.py."""
    plan, task, env = run.plan, run.task, run.task.training_env()
    agent = plan.learner.agent_type(*task.spaces(), **plan.agent_settings)

    driver = plan.make_driver(agent, env)
    run.restore(driver)
    for steps in run.chunks():
        run.record(driver.run(steps))

    run.write_summary(task.summarize(agent, run.options.final_episodes))
    if run.options.pictures:
        gym_report.draw_run(task, agent, run.title, run.read_logs(), run.report)


def main(arguments: list[str] | None = None) -> None:
    with one_line_errors():
        command = read_command(__doc__, GymTask, arguments)
        if command.seeds:
            return train_seeds(command, train)
        with command.open_run() as run:
            train(run)


if __name__ == "__main__":
    main()
