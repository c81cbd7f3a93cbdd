"""What is timed against what."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from statistics import median
from typing import Any

from benchmarks.commands import OUT, Timed, time_command
from benchmarks.entrants import protocol
from benchmarks.entrants.protocol import Work
from benchmarks.laps import Bench, Entrant, Result, best_of_each, race, start
from benchmarks.report import Report, spread

Contest = Callable[[Bench, Report], None]

SEEDS, STEPS_PER_SEED, SEED_ROUNDS = 16, 20_000, 2
LENGTHS, RUNNER_ROUNDS = (10_000, 510_000), 3
EVAL_EVERY, EVAL_EPISODES, SOLVING_SEEDS = 1000, 10, 5


def ours(name: str, variant: str = "fused", **work: Any) -> Entrant:
    return Entrant(name, "lab_dqn", Work(variant=variant, **work))


def peer(folder: str, **work: Any) -> Entrant:
    name = {"sb3": "Stable-Baselines3", "tianshou": "Tianshou", "rejax": "rejax"}[folder]
    return Entrant(name, f"{folder}_dqn", Work(**work), folder, threaded=True)


def race_and_list(title: str, bench: Bench, report: Report, *entrants: Entrant) -> list[Result]:
    results = race(list(entrants), bench)
    for result in results:
        report.entrant(title, result)
    return results


def standard(bench: Bench, report: Report) -> None:
    fused, million, python, rejax, sb3 = race_and_list(
        "standard",
        bench,
        report,
        ours("fused, memory 2,000"),
        ours("fused, memory 1,000,000", memory=10**6, learn_start=10**6),
        ours("Python driver", "python"),
        peer("rejax"),
        peer("sb3"),
    )
    report.compare_rates("fused, memory 2,000", fused, rejax)
    report.compare_rates("fused, memory 2,000", fused, sb3)
    report.compare_rates("fused, memory 2,000", fused, python)
    report.compare_rates("fused, memory 1,000,000 and full", million, fused)


def standard_command(steps: int) -> str:
    work = Work()
    return (
        f"run_gym.py CartPole-v1 --agent double --preset none --hidden 64,64 --steps {steps} "
        f"--memory {work.memory} --batch-size {work.batch_size} "
        f"--learn-start 32 --learn-every 1 --no-normalize --epsilon {protocol.EPSILON} "
        f"--no-scale-rewards --eval-episodes 0 --no-pictures --out {OUT}"
    )


def runner(bench: Bench, report: Report) -> None:
    """By the outside clock. A short run's time is taken off a long one's, and start-up with it."""
    bench, result = bench._replace(clock="wall", cores=1), Result("run_gym.py", 1)
    with ExitStack() as stack:
        (rejax,) = start([peer("rejax", learn_start=32)], bench, stack)
        for _ in range(RUNNER_ROUNDS):
            short, long = (time_command(sys.executable, standard_command(n), 1) for n in LENGTHS)
            result.rates.append((LENGTHS[1] - LENGTHS[0]) / (long.seconds - short.seconds))
            rejax.lap()
    report.compare_rates("`run_gym.py`, with its logs and checkpoints", result, rejax.result)


def seeds(bench: Bench, report: Report) -> None:
    """Ours is the runner itself. Its rate is all steps over a worker's mean training time."""
    workers = min(bench.cores, SEEDS)
    bench = bench._replace(clock="wall")  # the runner reports no other
    command = f"{standard_command(STEPS_PER_SEED)} --seeds {SEEDS}"
    result = Result("run_gym.py --seeds 16", workers)
    with ExitStack() as stack:
        rivals = start([peer("rejax", seeds=SEEDS, learn_start=32)], bench, stack)
        for _ in range(SEED_ROUNDS):
            timed = time_command(sys.executable, command, bench.cores)
            steps, updates, seconds = (
                sum(summary[name] for summary in timed.summaries)
                for name in ("steps", "updates", "training_seconds")
            )
            result.rates.append(steps / (seconds / workers))
            result.steps, result.updates = steps, updates
            result.setup_seconds = timed.seconds - seconds / workers
            for rival in rivals:
                rival.lap()
    result, rejax = best_of_each([result, *(rival.result for rival in rivals)])
    report.entrant("seeds", result)
    report.entrant("seeds", rejax)
    report.compare_rates(f"fused, {SEEDS} seeds, all cores", result, rejax)


def prioritized(bench: Bench, report: Report) -> None:
    work: dict[str, Any] = {"agent": "prioritized", "memory": 50_000}
    entrants = (
        ours("fused", **work),
        ours("fused, uniform", memory=50_000),
        peer("tianshou", **work),
    )
    fused, uniform, tianshou = race_and_list("prioritized", bench, report, *entrants)
    report.compare_rates("fused, prioritized, memory 50,000", fused, uniform)
    report.compare_rates("fused, prioritized, memory 50,000", fused, tianshou)


def rainbow(bench: Bench, report: Report) -> None:
    work: dict[str, Any] = {"agent": "rainbow", "memory": 50_000}
    entrants = ours("fused", **work), ours("Python driver", "python", **work)
    fused, python, tianshou = race_and_list(
        "rainbow", bench, report, *entrants, peer("tianshou", **work)
    )
    report.compare_rates("fused, Rainbow", fused, tianshou)
    report.compare_rates("Python driver, Rainbow", python, tianshou)


def parts(bench: Bench, report: Report) -> None:
    for driver in ("fused", "python"):
        entrants = (
            ours("a user's TD loss", driver, own_loss=True),
            ours("the built-in loss", driver),
        )
        own, built_in = race_and_list(f"parts, {driver}", bench, report, *entrants)
        report.compare_rates(f"a user's TD loss, --driver {driver}", own, built_in)


def wide(bench: Bench, report: Report) -> None:
    work: dict[str, Any] = {"width": 256, "batch_size": 128, "learn_every": 4}
    lab = ours("fused", **work)._replace(threaded=True)
    fused, sb3 = race_and_list("wide", bench, report, lab, peer("sb3", **work))
    report.compare_rates("fused, 256×256, batch 128, an update every 4 steps", fused, sb3)


def acrobot(bench: Bench, report: Report) -> None:
    env = "Acrobot-v1"
    entrants = ours("Python driver", "python", env=env), ours("own loop", "own", env=env)
    python, own, sb3 = race_and_list("acrobot", bench, report, *entrants, peer("sb3", env=env))
    report.compare_rates("Python driver, Acrobot", python, sb3)
    report.compare_rates("a user's own loop, Acrobot", own, python)


def environments(bench: Bench, report: Report) -> None:
    """Those that step in Python. With 8 copies there is still an update for each step."""
    names = ["Acrobot-v1", "LunarLander-v3"] + ["envs:Inventory-v0"] * protocol.CASES.exists()
    for env in names:
        one, eight, sb3, sb3_eight = race_and_list(
            env,
            bench,
            report,
            ours("fused", env=env),
            ours("fused, 8 copies", env=env, envs=8),
            peer("sb3", env=env),
            peer("sb3", env=env, envs=8)._replace(name="Stable-Baselines3, 8 copies"),
        )
        report.compare_rates(f"fused, {env}", one, sb3)
        report.compare_rates(f"fused, {env}, 8 copies", eight, sb3)
        report.compare_rates(f"fused, {env}, 8 copies", eight, sb3_eight)


def games(bench: Bench, report: Report) -> None:
    """Each paper's network and rate of updates, on the driver that `run_gym.py` picks."""
    for env, driver, learn_every in (
        ("MinAtar/Breakout-v0", "fused", 1),
        ("ALE/Pong-v5", "python", 4),
    ):
        work: dict[str, Any] = {"env": env, "learn_every": learn_every, "learn_start": 200}
        entrants = (
            ours(f"{agent}, --driver {driver}", driver, agent=agent, **work)._replace(threaded=True)
            for agent in ("dqn", "double")
        )
        plain, double, sb3 = race_and_list(env, bench, report, *entrants, peer("sb3", **work))
        report.compare_rates(f"`{env}`, DQN", plain, sb3)
        report.compare_rates(f"`{env}`, Double DQN", double, sb3)


def tabular(bench: Bench, report: Report) -> None:
    entrants = (
        Entrant("fused", "lab_tabular", Work(variant="fused")),
        Entrant("Python driver", "lab_tabular", Work(variant="python")),
    )
    fused, python = race_and_list("tabular", bench, report, *entrants)
    report.compare_rates("fused, tabular Double Q, Pendulum", fused, python)


def sumtree(bench: Bench, report: Report) -> None:
    for size, capacity, batch_size in (("2²⁰", 2**20, 512), ("2¹⁰", 2**10, 32)):
        entrants = [
            Entrant(name, "trees", Work(memory=capacity, batch_size=batch_size, variant=kind), home)
            for name, kind, home in (
                ("SumTree, fan-out 2", "fan-out 2", ""),
                ("SumTree, fan-out 16", "fan-out 16", ""),
                ("Tianshou's tree", "tianshou", "tianshou"),
                ("np.random.choice", "choice", ""),
            )
        ]
        binary, broad, tianshou, choice = race(entrants, bench)
        work = f"capacity {size}, batch {batch_size}"
        report.compare_rates(f"`SumTree`, fan-out 16, {work}", broad, tianshou)
        for rival in (tianshou, choice):
            report.compare_rates(f"`SumTree`, fan-out 2, {work}", binary, rival)


def solve(bench: Bench, report: Report) -> None:
    """Both sides evaluate as often. A run that never scores 500 counts with its whole time."""

    def sb3(seed: int, cores: int) -> Timed:
        arguments = f"{seed} {cores} {EVAL_EVERY} {EVAL_EPISODES} {OUT}"
        command = f"-m benchmarks.entrants.sb3_to_500 {arguments}"
        return time_command(bench.python("sb3"), command, cores)

    def rainbow(seed: int) -> Timed:
        command = (
            f"run_gym.py CartPole-v1 --agent rainbow --stop-at 500 --seed {seed} --no-pictures "
            f"--eval-every {EVAL_EVERY} --eval-episodes {EVAL_EPISODES} --out {OUT}"
        )
        return time_command(sys.executable, command, bench.cores)

    trials = {cores: sb3(0, cores) for cores in {1, bench.cores}}
    best = min(
        trials, key=lambda cores: trials[cores].seconds / trials[cores].summaries[0]["steps"]
    )
    pairs = [
        (rainbow(seed), sb3(seed, best) if seed else trials[best]) for seed in range(SOLVING_SEEDS)
    ]
    figures, medians = [], []
    for runs in zip(*pairs, strict=True):
        seconds, solved = [run.seconds for run in runs], sum(run.best_score >= 500 for run in runs)
        figures.append(f"{spread(seconds, ' s')}, {solved} of {len(runs)} got there")
        medians.append(median(seconds))
    work = "whole command, until CartPole first scores 500"
    report.compare(work, figures, "Stable-Baselines3, tuned", medians[1] / medians[0])


def options(bench: Bench, report: Report) -> None:
    """The slowest runner counts."""
    for flag, status in (("--help", 0), ("--no-such-option", 2)):
        timings = [
            [time_command(sys.executable, f"{runner} {flag}", 1, status).seconds for _ in range(3)]
            for runner in ("run_maze.py", "run_pendulum.py", "run_gym.py", "run_study.py")
        ]
        report.alone(f"`{flag}`", max(timings, key=median))


def heads(bench: Bench, report: Report) -> None:
    entrants = [ours(agent, agent=agent) for agent in ("dueling", "noisy", "c51", "qr")]
    race_and_list("heads", bench, report, *entrants)


def mazes(bench: Bench, report: Report) -> None:
    entrants = [ours(f"fused, {side}×{side}", env=f"maze-{side}") for side in (5, 17, 33, 65, 129)]
    race_and_list("mazes", bench, report, *entrants)


def commands(bench: Bench, report: Report) -> None:
    """Pairs of lines show what drawing, evaluating and a run ten times as long add."""
    for command in (
        "run_maze.py",
        "run_maze.py --no-pictures",
        f"run_maze.py --no-pictures --export {OUT}/policy.onnx",
        "run_maze.py --no-pictures --observation image",
        "run_maze.py --maze random:129x129 --solve",
        "run_pendulum.py",
        "run_gym.py CartPole-v1 --preset none --steps 50000",
        "run_gym.py CartPole-v1 --preset none --steps 50000 --no-pictures",
        "run_gym.py CartPole-v1 --preset none --steps 50000 --no-pictures --eval-episodes 0",
        "run_gym.py CartPole-v1 --preset none --steps 500000 --no-pictures --eval-episodes 0",
        "run_gym.py Acrobot-v1 --preset none --steps 10000 --no-pictures --envs 8",
        "run_gym.py Acrobot-v1 --preset none --steps 100000 --no-pictures --envs 8",
        "run_study.py max-bias",
    ):
        timed = time_command(sys.executable, f"{command} --out {OUT}", bench.cores)
        report.command(command, timed.seconds, timed.megabytes)


USUAL = (
    standard,
    runner,
    seeds,
    prioritized,
    rainbow,
    parts,
    wide,
    acrobot,
    environments,
    games,
    tabular,
    solve,
    sumtree,
    options,
)
OURS_ALONE = heads, mazes, commands
CONTESTS: dict[str, Contest] = {contest.__name__: contest for contest in (*USUAL, *OURS_ALONE)}
