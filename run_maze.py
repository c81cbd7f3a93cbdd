"""Train on a maze, and score the result against the exact answer.

python run_maze.py                           Double DQN on the classic maze
python run_maze.py --agent rainbow --maze dyna
python run_maze.py --maze my_maze.txt --solve
"""

import dqn_lab.cli.startup  # noqa: F401
from dqn_lab.cli.exits import one_line_errors
from dqn_lab.cli.flags import read_command
from dqn_lab.cli.solve import solve_maze
from dqn_lab.lazy import maze_report
from dqn_lab.runs.run import Run
from dqn_lab.runs.seeds import train_seeds
from dqn_lab.tasks.maze.task import MazeTask
from maze_env.env import MazeEnv


def train(run: Run[MazeTask]) -> None:
    """`run` holds the settings that follow from the flags, and the folder for the results."""
    plan, task = run.plan, run.task
    env = MazeEnv(task.maze, **task.env_settings)

    # This is `DQN` from agents/dqn.py or, for --agent q-learning and double-q, `TabularAgent`.
    # With no flags it gets double=True, and the settings in dqn_lab/tasks/maze/defaults.py.
    agent_type = plan.learner.agent_type
    agent = agent_type(env.observation_space, env.action_space, **plan.agent_settings)

    # A driver repeats choose_action, env.step, store_transition and learn. With --driver python
    # it is the plain loop in agents/python_driver.py. The default is the same loop, compiled.
    driver = plan.make_driver(agent, env)
    run.restore(driver)  # for --resume and --evaluate
    for steps in run.chunks():
        episodes = driver.run(steps)
        run.record(episodes)

    # The task's evaluator knows the exact solution. The agent has never seen it.
    run.write_summary(task.summarize(agent, run.options.final_episodes))
    if run.options.pictures:
        maze_report.draw_run(task, agent, run.title, run.read_logs(), run.report)


def main(arguments: list[str] | None = None) -> None:
    with one_line_errors():
        command = read_command(__doc__, MazeTask, arguments)
        if command.solve:
            return solve_maze(command)
        if command.seeds:
            return train_seeds(command, train)
        with command.open_run() as run:
            train(run)


if __name__ == "__main__":
    main()
