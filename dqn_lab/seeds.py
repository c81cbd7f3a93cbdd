"""Several runs in subfolders, on all cores: `--seeds`, and Pendulum's `--compare`."""

import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from agents import checkpoint
from agents.errors import CheckpointError
from agents.tabular_settings import TABULAR_VARIANTS
from dqn_lab.command import Command
from dqn_lab.errors import RunFailed, tell
from dqn_lab.options import CHANGEABLE
from dqn_lab.plan import Plan, make_plan
from dqn_lab.run_folder import RunFolder, refuse_lower_total
from dqn_lab.task import Task, Values
from dqn_lab.training import advice_to_resume, train
from dqn_lab.workers import Job, run_jobs

Key = tuple[str, int]  # agent and seed


def train_seeds(command: Command) -> None:
    """One run in `seed-K/` for each seed or, to compare, in `AGENT/seed-K/` for each pair."""
    plan, root = _reopen(command) if command.resume else _create(command)
    paths = _subfolders(command, plan, root)
    with root.locked():
        with advice_to_resume(root):
            root.write_config(plan, **_layout(command))
            results = _train_all(command, plan, paths)
        if done := [key for key in paths if not isinstance(results[key], RunFailed)]:
            plan.run.driver = RunFolder(paths[done[0]]).read_config()["driver"]  # the one that ran
            root.write_config(plan, **_layout(command))
        _report(plan, root, paths, {key: results[key] for key in paths})


def _layout(command: Command) -> Values:
    """What the config.json of several runs adds to that of the first."""
    return {"seeds": command.seeds, "compare": command.compare}


def _subfolders(command: Command, plan: Plan, root: RunFolder) -> dict[Key, Path]:
    seeds = range(plan.run.seed, plan.run.seed + (command.seeds or 1))
    parents = {plan.run.agent: root.path}
    if command.compare:
        parents = {agent: root.path / agent for agent in TABULAR_VARIANTS}
    return {(agent, seed): parents[agent] / f"seed-{seed}" for agent in parents for seed in seeds}


def _create(command: Command) -> tuple[Plan, RunFolder]:
    plan = make_plan(command.task_type, command.given)
    last_seed = plan.run.seed + (command.seeds or 1) - 1
    make_plan(command.task_type, command.given | {"seed": last_seed})  # it may be past the limit
    root = RunFolder.create(command.out, plan, **_layout(command))
    for (agent, seed), path in _subfolders(command, plan, root).items():
        given = command.given | {"agent": agent, "seed": seed}
        RunFolder.create(path, make_plan(command.task_type, given))
    return plan, root


def _reopen(command: Command) -> tuple[Plan, RunFolder]:
    assert command.resume
    root = RunFolder(command.resume)
    plan = root.saved_plan(command.task_type, command.given)
    for path in _subfolders(command, plan, root).values():
        with suppress(CheckpointError, LookupError):  # such a run fails alone, and is shown
            refuse_lower_total(plan, checkpoint.read(path)["agent"]["steps"])
    return plan, root


def _train_all(
    command: Command, plan: Plan, paths: dict[Key, Path]
) -> dict[Key, Values | RunFailed]:
    # Each run keeps its own seed, maze and driver. What may change is the same for all.
    changes = {name: value for name, value in plan.config().items() if name in CHANGEABLE}
    changes |= {name: command.given[name] for name in command.given.keys() & {"env_id", "env_arg"}}

    def job(path: Path) -> Job:
        shared = (command.task_type, changes, bool(command.resume))
        if command.scheduler:
            return partial(_train_elsewhere, *shared, _pack(path))
        return partial(_train_here, *shared, path)

    keys, results = list(paths), {}
    title = plan.task.title if command.compare else plan.title
    for index, result in run_jobs([job(path) for path in paths.values()], title, command.scheduler):
        if isinstance(result, tuple):
            result, files = result
            _unpack(files, paths[keys[index]])
        results[keys[index]] = result
    return results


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
    paths: dict[Key, Path],
    results: dict[Key, Values | RunFailed],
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
