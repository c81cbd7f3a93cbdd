"""Tabular Q-learning and Double Q-learning on Pendulum, beside the best that a policy can do.

python run_pendulum.py                       Double Q with the classic settings
python run_pendulum.py --preset tuned
python run_pendulum.py --compare             both learners, on the same seeds
"""

import dqn_lab.cli.startup  # noqa: F401

# isort: split
import agents
from dqn_lab.cli.exits import one_line_errors
from dqn_lab.cli.flags import read_command
from dqn_lab.lazy import pendulum_env, pendulum_report
from dqn_lab.runs.run import Run
from dqn_lab.runs.seeds import train_seeds
from dqn_lab.tasks.pendulum.task import PendulumTask


def train(run: Run[PendulumTask]) -> None:
    """`run` holds the settings that follow from the flags, and the folder for the results."""
    plan, bins = run.plan, run.task.options.bins
    env = pendulum_env.binned_pendulum(bins)  # A table needs numbered states and actions.

    agent = agents.TabularAgent(env.observation_space, env.action_space, **plan.agent_settings)

    # A driver repeats choose_action, env.step, store_transition and learn. With --driver python
    # it is the plain loop in agents/python_driver.py. The default is the same loop, compiled.
    driver = plan.make_driver(agent, env)
    run.restore(driver)  # for --resume and --evaluate
    for steps in run.chunks():
        episodes = driver.run(steps)
        run.record(episodes)

    run.write_summary(run.task.summarize(agent, run.options.final_episodes))
    if run.options.pictures:
        logs, played = run.read_logs(), run.options.eval_episodes
        pendulum_report.draw_run(run.task, agent, run.title, logs, played, run.report)


def main(arguments: list[str] | None = None) -> None:
    with one_line_errors():
        command = read_command(__doc__, PendulumTask, arguments)
        if command.seeds:
            return train_seeds(command, train)
        with command.open_run() as run:
            train(run)


if __name__ == "__main__":
    main()
