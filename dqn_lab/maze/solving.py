"""`--solve`: the exact answer alone."""

from dqn_lab.command import Command
from dqn_lab.errors import UsageError
from dqn_lab.maze.task import MazeTask
from dqn_lab.run_folder import RunFolder


def solve_maze(command: Command) -> None:
    from dqn_lab.maze.scoring import path_text  # SciPy is slow to import
    from maze_env.solver import solve

    if command.resume or command.evaluate or command.seeds or command.explain:
        raise UsageError(
            "--solve trains nothing, so it takes no --resume, --evaluate, --seeds or --explain"
        )
    task = MazeTask(command.given, {})
    folder = RunFolder.new(command.out, f"{task.title}-solved")
    solution = solve(task.mdp)
    length, value = solution.shortest_path_length, float(solution.v[task.maze.start_state])

    folder.write_text("maze.txt", task.files["maze.txt"])
    folder.write_json(
        "summary.json",
        {"shortest_path_length": length, "optimal_value": value, "gamma": task.mdp.gamma},
    )
    if command.given.get("pictures", True):
        from dqn_lab.maze.report import draw_solution

        draw_solution(task.maze, solution, f"{task.title}\n{task.describe()}", folder.path)
    print(path_text(task.maze, solution.shortest_path) + task.describe())
    print(f"Shortest path: {length} moves\nOptimal value at the start: {value:.6f}")
    print(f"Run folder: {folder.path}")
