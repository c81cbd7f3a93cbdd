"""A maze run's result in words, with advice that follows from what happened."""

from collections.abc import Iterator
from itertools import pairwise

from agents.tabular_settings import TABULAR_VARIANTS
from dqn_lab.tasks.maze.defaults import SMALL, direct_lr, network_defaults, table_defaults
from dqn_lab.tasks.maze.evaluator import Evaluator
from dqn_lab.tasks.task import Values
from maze_env import drawing
from maze_env.defaults import default_time_limit
from maze_env.grid import GOAL, PIT, Maze
from maze_env.mdp import MazeMDP

WIDEST_PRINTED = 130  # cells


def verdict(evaluator: Evaluator, heading: str, summary: Values, config: Values) -> str:
    maze, slips = evaluator.maze, bool(evaluator.mdp.slip)
    path = [int(maze.state_at[tuple(cell)]) for cell in summary["greedy_path"]]
    ending = {GOAL: "", PIT: ", into a pit"}.get(maze.kinds[path[-1]], ", then in circles")
    moves = "1 move" if len(path) == 2 else f"{len(path) - 1} moves"
    lines = [
        path_text(maze, path) + heading,
        f"Greedy path{' without a slip' * slips}: {moves}{ending} "
        f"(shortest: {summary['shortest_path_length']})",
        f"Value at the start: {summary['learned_value']:z.4f} learned, "
        f"{summary['policy_value']:z.4f} earned (optimal: {summary['optimal_value']:.4f})",
    ]
    if slips:
        lines.append(
            f"Chance of reaching the goal: {summary['goal_chance']:.1%}; "
            f"regret: {summary['regret']:.3g}"
        )
    if "first_goal_step" in summary:
        first = summary["first_goal_step"]
        lines.append(
            f"Training first reached the goal at step {first:,}."
            if first
            else "Training never reached the goal."
        )
    lines.append(_outcome(summary))
    if not summary["nearly_solved"]:
        lines += list(_causes(evaluator, summary, config)) or [
            _more_training(evaluator.mdp, config)
        ]
    return "\n".join(lines)


def _outcome(summary: Values) -> str:
    if summary["solved"]:
        step = summary.get("solved_step")
        since = f", and has been since step {step:,}" if step and step < summary["steps"] else ""
        return f"Solved: the greedy policy is optimal from the start{since}."
    if summary["nearly_solved"]:
        share = summary["regret"] / abs(summary["optimal_value"])
        return f"Nearly optimal: the greedy policy falls short of V* by {100 * share:.2g}%."
    if summary["goal_chance"] == 0:
        return "Not solved: the greedy policy never reaches the goal."
    return "Not solved: the greedy policy can reach the goal, but not by the best way."


def _causes(evaluator: Evaluator, summary: Values, config: Values) -> Iterator[str]:
    """Whatever keeps the agent from the solution, however long it trains."""
    maze, mdp, shortest = evaluator.maze, evaluator.mdp, summary["shortest_path_length"]
    if summary.get("reached_stop_at"):
        yield "The run ended at --stop-at, which this policy earns too: raise it or leave it out."
    if summary["updates"] == 0:
        yield "No update was made: lower --learn-start or --learn-every, or raise --steps."
    if config["time_limit"] < shortest and not config["random_starts"]:
        yield (
            f"Episodes end after {config['time_limit']:,} steps, before the goal can be reached: "
            f"try --time-limit {default_time_limit(maze)}."
        )
    is_exact = config["agent"] in TABULAR_VARIANTS and not (mdp.slip or mdp.is_noisy)
    if (weight := mdp.gamma ** (shortest - 1)) < (1e-13 if is_exact else 1e-3):
        yield (
            f"From the start, the goal counts for only {weight:.1g} of its reward: "
            f"try --gamma {1 - 1 / max(maze.states, 10):.6g}."
        )
    elif mdp.slip and evaluator.arrival(evaluator.solution.policy) == 0:
        yield "With these rewards and slips it is best to stay away from the goal: lower --slip."
    if summary.get("clipped_mass", 0) > 0.01 and config["support"]:
        yield "The returns do not fit on --support: leave it out."
    if config.get("risk"):
        yield "With --risk the agent does not aim at the best mean return: leave it out."
    explores = config["epsilon"] or config["epsilon_start"] or config.get("noisy")
    if not explores and config.get("epsilon_rule", "linear") == "linear":
        yield "The agent never tries a random action: raise --epsilon."


def _more_training(mdp: MazeMDP, config: Values) -> str:
    is_table = config["agent"] in TABULAR_VARIANTS
    usual_steps = (table_defaults if is_table else network_defaults)(mdp)["steps"]
    usual_path = 0 if is_table or mdp.maze.states <= SMALL else direct_lr(mdp, config)
    ways = [f"more steps (--steps {max(2 * config['steps'], usual_steps)})"]
    if config["lr_decay"] == 1 and (not is_table or config["slip"] or config["reward_noise"]):
        ways.append("a learning rate that falls (--lr-decay 0.02)")
    if config["observation"] == "one-hot" and config.get("direct_lr") == 0 < usual_path:
        ways.append(f"the direct path (--direct-lr {usual_path:g})")
    if config["observation"] == "coords":
        ways.append("--observation one-hot")
    if not is_table and config["preset"] == "none" and config["observation"] == "one-hot":
        ways.append("a table (--agent double-q)")
    return f"Try {', or '.join(ways)}."


def path_text(maze: Maze, path: list[int]) -> str:
    """The maze with arrows along `path`, if a terminal can show it."""
    if max(maze.grid.shape) > WIDEST_PRINTED:
        return ""
    arrows = {
        s: drawing.ARROWS[maze.moves[s].tolist().index(s_next)] for s, s_next in pairwise(path[1:])
    }
    return drawing.text_with(maze, arrows)
