"""`--solve`: the exact answer alone."""

from dqn_lab.errors import tell
from dqn_lab.lazy import maze_report
from dqn_lab.runs.command import Command
from dqn_lab.runs.folder import RunFolder
from dqn_lab.runs.plan import no_effect, resolve
from dqn_lab.tasks.maze.task import MazeTask
from dqn_lab.tasks.maze.verdict import path_text
from maze_env.solver import solve

# The flags that shape the maze, its solution or its picture.
RELEVANT = {
    "maze", "legend", "start", "goal", "loops", "pits", "maze_seed", "rewards", "slip", "gamma",
    "preset", "pictures", "picture_format",
}  # fmt: skip


def solve_maze(command: Command[MazeTask]) -> None:
    given = command.given
    relevant = {name: given[name] for name in given.keys() & (RELEVANT | {"seed"})}
    plan = resolve(MazeTask, relevant, {}, {}, {})
    task = plan.task
    assert isinstance(task, MazeTask)
    for name in sorted(given.keys() - RELEVANT - ({"seed"} if task.drawn_from_seed else set())):
        tell(no_effect(name, "a run that trains, which --solve does not"))
    folder = RunFolder.new(command.out, f"{task.title}-solved")
    for notice in plan.idle_notices():
        tell(notice)
    solution = solve(task.mdp)
    length, value = solution.shortest_path_length, float(solution.v[task.maze.start_state])

    folder.write_text("maze.txt", task.files["maze.txt"])
    folder.write_json(
        "summary.json",
        {"shortest_path_length": length, "optimal_value": value, "gamma": task.mdp.gamma},
    )
    if plan.run.pictures:
        maze_report.draw_solution(
            task.maze,
            solution,
            f"{task.title}\n{task.describe(training=False)}",
            folder.report_path(plan.run.picture_format),
        )
    print(path_text(task.maze, solution.shortest_path) + task.describe(training=False))
    print(f"Shortest path: {length} moves\nOptimal value at the start: {value:.6f}")
    print(f"Run folder: {folder.path}")
