"""How well the defaults and presets learn, over many seeds. Prints the rows of docs/results.md.

python -m benchmarks.learning                 all groups, about two hours on 2 cores
python -m benchmarks.learning small pendulum
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from benchmarks import blackjack
from dqn_lab.runs.plan import make_plan
from dqn_lab.runs.workers import run_jobs
from dqn_lab.studies.study import measuring_steps
from dqn_lab.tasks.gym.task import GymTask
from dqn_lab.tasks.maze.task import MazeTask
from dqn_lab.tasks.pendulum.task import PendulumTask
from dqn_lab.tasks.task import Task, Values

SHARED = Path(__file__).parents[2] / "shared"
PUBLIC_MAZES, COURSE = SHARED / "mazes", SHARED / "cases" / "mazes" / "course-12x12.txt"
BLACKJACK = {"env_id": "Blackjack-v1", "agent": "q-learning"}
NETWORKS = ("dqn", "double", "prioritized", "dueling", "noisy", "c51", "rainbow")


class Row(NamedTuple):
    name: str
    task_type: type[Task]
    runs: Sequence[Values]
    describe: Callable[[list[Values]], str]


def train(task_type: type[Task], given: Values) -> Values:
    plan = make_plan(task_type, given)
    driver = plan.new_driver()
    began, episodes = time.process_time(), []
    for step in measuring_steps(plan.run.steps, plan.run.eval_every * (task_type is MazeTask)):
        episodes.append(driver.run(int(step) - driver.agent.steps))
        if task_type is MazeTask:  # for the steps until it is solved
            plan.task.evaluate(driver.agent, 1)
    seconds = time.process_time() - began
    if given.items() >= BLACKJACK.items():
        return {"exact": blackjack.expected_return(driver.agent), "seconds": seconds}
    summary = plan.task.summarize(driver.agent, plan.run.final_episodes)
    return summary | {"seconds": seconds, "last_returns": np.vstack(episodes)[-100:, 1]}


def seeds(count: int, **given: object) -> list[Values]:
    return [given | {"seed": seed} for seed in range(count)]


def solved(runs: list[Values]) -> str:
    bias = median(abs(run["value_bias"]) for run in runs)
    step = median(run["solved_step"] or np.inf for run in runs)
    first = median(run["first_goal_step"] or np.inf for run in runs)
    count = sum(run["solved"] for run in runs)
    medians = f"first goal at {first:,.0f}, solved at {step:,.0f}, bias {bias:.1g}"
    return f"{count} of {len(runs)} solved; medians: {medians}"


def regret(runs: list[Values]) -> str:
    shares = [run["regret"] / abs(run["optimal_value"]) for run in runs]
    return f"median regret {median(shares):.2%} of V* (at most {max(shares):.2%})"


def steady(runs: list[Values]) -> str:
    count = sum(run["solved"] and [2, 1] in run["greedy_path"] for run in runs)
    return f"{count} of {len(runs)} on the steady route"


def returns(runs: list[Values]) -> str:
    scores = [run["greedy_return"] for run in runs]
    text = f"median {median(scores):.4g} ({min(scores):.4g} to {max(scores):.4g})"
    return text + (
        f"; ceiling {runs[0]['ceiling_return']:.4g}" if "ceiling_return" in runs[0] else ""
    )


def training_returns(runs: list[Values]) -> str:
    scores = returns([{"greedy_return": run["last_returns"].mean()} for run in runs])
    return f"last 100 training episodes: {scores}; greedy: {returns(runs)}"


def exact_blackjack(runs: list[Values]) -> str:
    scores = returns([{"greedy_return": run["exact"]} for run in runs])
    return f"exact: {scores}; optimal {blackjack.expected_return():.4g}"


def optimal_return(env_id: str) -> float:
    """The best expected return within the time limit, from the environment's own table."""
    env: Any = gymnasium.make(env_id)
    table, v = env.unwrapped.P, np.zeros(env.observation_space.n)

    def q(outcomes: list[tuple[float, int, float, bool]]) -> float:
        return sum(p * (r + (0 if done else v[s_next])) for p, s_next, r, done in outcomes)

    for _ in range(env.spec.max_episode_steps):
        v = np.array([max(map(q, table[s].values())) for s in range(len(v))])
    return float(env.unwrapped.initial_state_distrib @ v)


def small() -> Iterator[Row]:
    for maze in ("classic", "two-pits"):
        for agent in (*NETWORKS, "qr"):
            yield Row(f"{agent} on {maze}", MazeTask, seeds(20, maze=maze, agent=agent), solved)
    for agent in ("c51", "rainbow", "qr"):
        runs = seeds(20, maze="risky", agent=agent, risk=1.0)
        yield Row(f"{agent} on risky, risk 1", MazeTask, runs, steady)


def medium() -> Iterator[Row]:
    for maze in ["dyna", "cliff"] + [str(COURSE)] * COURSE.exists():
        for agent in NETWORKS:
            runs = seeds(10, maze=maze, agent=agent)
            yield Row(f"{agent} on {Path(maze).name}", MazeTask, runs, solved)
    for agent in ("double", "prioritized") if COURSE.exists() else ():
        runs = seeds(10, maze=str(COURSE), agent=agent, rewards="sparse", eval_every=100)
        yield Row(f"{agent} on {COURSE.name}, sparse", MazeTask, runs, solved)
    yield Row("double on dyna, slip 0.2", MazeTask, seeds(10, maze="dyna", slip=0.2), regret)


def public() -> Iterator[Row]:
    ends = {
        "random-32-32-10.map": ((0, 0), (31, 31)),
        "room-32-32-4.map": ((0, 3), (31, 31)),
        "maze-32-32-2.map": ((1, 1), (31, 31)),
        "maze-25x25.csv": (None, None),
        "maze-128-128-2.map": ((1, 1), (127, 127)),
    }
    for name, (start, goal) in ends.items():
        agents = ("q-learning", "double-q") if "128" in name else ("double",)
        for agent in agents if (PUBLIC_MAZES / name).exists() else ():
            runs = seeds(5, maze=str(PUBLIC_MAZES / name), start=start, goal=goal, agent=agent)
            yield Row(f"{agent} on {name}", MazeTask, runs, solved)


def generated() -> Iterator[Row]:
    sides = np.random.default_rng(1).integers(9, 32, (20, 2))
    sides[:2] = [(9, 9), (31, 31)]
    runs = [
        {
            "maze": f"random:{rows}x{columns}",
            "seed": n,
            "pits": 0.1 * (n % 2),
            "loops": 0.1 * (n % 3 == 0),
        }
        for n, (rows, columns) in enumerate(sides)
    ]
    yield Row("double on generated mazes, 9×9 to 31×31", MazeTask, runs, solved)


def pendulum() -> Iterator[Row]:
    for preset in ("classic", "tuned"):
        yield Row(
            f"double-q on Pendulum, {preset}", PendulumTask, seeds(10, preset=preset), returns
        )


def gym() -> Iterator[Row]:
    for env_id in ("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "Pendulum-v1"):
        yield Row(
            f"rainbow on {env_id}", GymTask, seeds(5, env_id=env_id, agent="rainbow"), returns
        )
        yield Row(f"the preset on {env_id}", GymTask, seeds(5, env_id=env_id), returns)
    yield Row("qr on CartPole-v1", GymTask, seeds(5, env_id="CartPole-v1", agent="qr"), returns)


def no_preset() -> Iterator[Row]:
    for env_id in ("Taxi-v4", "FrozenLake-v1"):
        name = f"double on {env_id} (optimal: {optimal_return(env_id):.3g})"
        yield Row(name, GymTask, seeds(3, env_id=env_id), returns)
    yield Row("q-learning on Blackjack-v1", GymTask, seeds(5, **BLACKJACK), exact_blackjack)
    if find_spec("minigrid"):
        runs = seeds(5, env_id="MiniGrid-Empty-5x5-v0", wrapper=["minigrid.wrappers:ImgObsWrapper"])
        yield Row("double on MiniGrid-Empty-5x5-v0", GymTask, runs, returns)
    if (SHARED / "cases" / "envs.py").exists():
        sys.path.append(str(SHARED / "cases"))  # The workers get it too.
        for name, steps in (
            ("Inventory", {}),
            ("Board", {"steps": 2000}),
            ("Switches", {"steps": 2000}),
        ):
            runs = seeds(5, env_id=f"envs:{name}-v0", **steps)
            yield Row(f"double on {name}-v0", GymTask, runs, returns)


def lander() -> Iterator[Row]:
    yield Row("the preset on LunarLander-v3", GymTask, seeds(5, env_id="LunarLander-v3"), returns)
    runs = seeds(5, env_id="LunarLander-v3", agent="double")
    yield Row("double on LunarLander-v3", GymTask, runs, returns)


def images() -> Iterator[Row]:
    for maze in ("classic", "dyna"):
        runs = seeds(10, maze=maze, observation="image")
        yield Row(f"double on the image of {maze}", MazeTask, runs, solved)
    for game in ("Breakout", "SpaceInvaders") if find_spec("minatar") else ():
        runs = seeds(3, env_id=f"MinAtar/{game}-v0", agent="rainbow")
        yield Row(f"rainbow on MinAtar/{game}-v0", GymTask, runs, training_returns)


GROUPS = {
    group.__name__: group
    for group in (small, medium, public, generated, pendulum, gym, no_preset, lander, images)
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="*", help=", ".join(GROUPS))
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows whose name matches")
    options = parser.parse_args()
    rows = [
        row
        for name in options.groups or GROUPS
        for row in GROUPS[name]()
        if re.search(options.only, row.name)
    ]

    owners = [index for index, row in enumerate(rows) for _ in row.runs]
    jobs = [partial(train, row.task_type, given) for row in rows for given in row.runs]
    results: list[list[Values]] = [[] for _ in rows]
    print("| run | result | longest training |\n| --- | --- | --- |")
    for index, result in run_jobs(jobs, "learning", kinds=owners):
        if isinstance(result, Exception):
            raise result
        row, runs = rows[owners[index]], results[owners[index]]
        runs.append(result)
        if len(runs) == len(row.runs):
            longest = max(run["seconds"] for run in runs)
            print(f"| {row.name} | {row.describe(runs)} | {longest:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
