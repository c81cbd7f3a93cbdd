"""Several runs in subfolders, on all cores: `--seeds`, and Pendulum's `--compare`."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from shlex import quote

from dqn_lab.command import Command
from dqn_lab.errors import RunFailed, tell
from dqn_lab.options import CHANGEABLE
from dqn_lab.plan import Plan, make_plan
from dqn_lab.run_folder import RunFolder
from dqn_lab.task import Task, Values
from dqn_lab.training import train
from dqn_lab.workers import run_jobs


def train_seeds(command: Command, agents: tuple[str, ...] = ()) -> None:
    """One run in `seed-K/` for each seed or, given `agents`, in `AGENT/seed-K/` for each pair."""
    root = RunFolder(command.resume) if command.resume else _create_folders(command, agents)
    config = root.read_config()
    seeds = range(config["seed"], config["seed"] + config["seeds"])
    paths = {
        (agent or config["agent"], seed): root.path / agent / f"seed-{seed}"
        for agent in config["compare"] or [""]
        for seed in seeds
    }
    plan = root.saved_plan(command.task_type, command.given)  # refuses flags that contradict it
    # Each run keeps its own seed, maze and driver. What may change is the same for all.
    changes = {name: value for name, value in plan.config().items() if name in CHANGEABLE}
    if "env_id" in command.given:
        changes["env_id"] = command.given["env_id"]

    job: Callable[..., object] = _train_elsewhere if command.scheduler else _train_here
    jobs = [
        partial(
            job,
            command.task_type,
            changes,
            bool(command.resume),
            _pack(path) if command.scheduler else path,
        )
        for path in paths.values()
    ]
    with root.locked():
        root.write_config(plan, seeds=config["seeds"], compare=config["compare"])
        results, keys = {}, list(paths)
        try:
            for index, result in run_jobs(jobs, plan.title, command.scheduler):
                if isinstance(result, tuple):
                    result, files = result
                    _unpack(files, paths[keys[index]])
                results[keys[index]] = result
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"go on with --resume {quote(str(root.path))}") from None
        _report(plan, root, paths, {key: results[key] for key in keys})


def _create_folders(command: Command, agents: tuple[str, ...]) -> RunFolder:
    plan, count = make_plan(command.task_type, command.given), command.seeds or 1
    root = RunFolder.new(
        command.out, f"{plan.task.title}-{'compare' if agents else plan.run.agent}"
    )
    with root.locked():
        root.refuse_if_used()
        for agent in agents or [""]:
            for seed in range(plan.run.seed, plan.run.seed + count):
                given = command.given | {"seed": seed, "agent": agent or plan.run.agent}
                RunFolder.create(
                    root.path / agent / f"seed-{seed}", make_plan(command.task_type, given)
                )
        for name, text in plan.task.files.items():
            root.write_text(name, text)
        root.write_config(plan, seeds=count, compare=agents)
    return root


def _train_here(task_type: type[Task], changes: Values, resumed: bool, path: Path) -> Values:
    folder = RunFolder(path, resumed)
    return train(folder.saved_plan(task_type, changes), folder, quiet=True)


def _train_elsewhere(
    task_type: type[Task], changes: Values, resumed: bool, files: dict[str, bytes]
) -> tuple[Values, dict[str, bytes]]:
    """On a worker that shares no disk, the folder travels there and back."""
    with tempfile.TemporaryDirectory() as name:
        _unpack(files, Path(name))
        return _train_here(task_type, changes, resumed, Path(name)), _pack(Path(name))


def _pack(folder: Path) -> dict[str, bytes]:
    """The checkpoint comes last, so that it is unpacked after the logs that it points into."""
    paths = sorted(folder.rglob("[!.]*"), key=lambda path: path.name.startswith("checkpoint"))
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()
    }


def _unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        RunFolder((folder / name).parent).write_bytes(Path(name).name, data)


def _report(
    plan: Plan,
    root: RunFolder,
    paths: dict[tuple[str, int], Path],
    results: dict[tuple[str, int], Values | RunFailed],
) -> None:
    from dqn_lab.joint_report import write_joint_report  # SciPy and pandas are slow to import

    summaries = {key: result for key, result in results.items() if isinstance(result, dict)}
    failures = {
        str(paths[key]): str(result) for key, result in results.items() if key not in summaries
    }
    for path, cause in failures.items():
        tell(f"{path} failed: {cause}")
    if summaries:
        print(write_joint_report(plan, root, paths, summaries, failures))
    print(f"Run folder: {root.path}")
    if failures:
        raise RunFailed(f"{len(failures)} of {len(results)} runs failed")
