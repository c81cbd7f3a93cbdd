"""Several runs in subfolders, on all cores: `--seeds`, and Pendulum's `--compare`."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from agents import checkpoint
from agents.plumbing.errors import CheckpointError
from agents.tabular_settings import TABULAR_VARIANTS
from dqn_lab.errors import REFUSALS, RunFailed, advice_to_resume, describe, reading, tell
from dqn_lab.lazy import seeds_report
from dqn_lab.runs.command import Command
from dqn_lab.runs.folder import RunFolder, continued_plan, refuse_lower_total
from dqn_lab.runs.logs import Logs
from dqn_lab.runs.options import CHANGEABLE
from dqn_lab.runs.plan import Plan, make_plan
from dqn_lab.runs.run import Run
from dqn_lab.runs.workers import Job, run_jobs
from dqn_lab.tasks.task import Files, Task, Values

Key = tuple[str, int]  # agent and seed
Results = dict[Key, Values | RunFailed]
Train = Callable[[Run[Any]], None]  # a runner's function for one run
CHOSEN = ("flag", "saved", "weights")  # the sources of what all runs share, even in other mazes


def train_seeds(command: Command, train: Train) -> None:
    """One run in `seed-K/` for each seed or, to compare, in `AGENT/seed-K/` for each pair."""
    plan, root = _reopen(command) if command.resume else _create(command)
    paths = _subfolders(command, plan.run.agent, plan.run.seed, root)
    with root.locked():
        with advice_to_resume(plan.code_to_name(), root.path):
            root.remove_results()
            root.write_config(plan, **_layout(command))
            results = _train_all(command, train, plan, paths)
        if done := [key for key in paths if not isinstance(results[key], RunFailed)]:
            plan.run.driver = RunFolder(paths[done[0]]).read_config(plan.task.name)["driver"]
            root.write_config(plan, **_layout(command))
        _report(plan, root, paths, {key: results[key] for key in paths})


def _layout(command: Command) -> Values:
    """What the config.json of several runs adds to that of the first."""
    return {"seeds": command.seeds, "compare": command.compare}


def _subfolders(command: Command, agent: str, seed: int, root: RunFolder) -> dict[Key, Path]:
    seeds = range(seed, seed + (command.seeds or 1))
    parents = {agent: root.path}
    if command.compare:
        parents = {agent: root.path / agent for agent in TABULAR_VARIANTS}
    return {(agent, seed): parents[agent] / f"seed-{seed}" for agent in parents for seed in seeds}


def _create(command: Command) -> tuple[Plan, RunFolder]:
    plan = make_plan(command.task_type, command.given)
    last_seed = plan.run.seed + (command.seeds or 1) - 1
    make_plan(command.task_type, command.given | {"seed": last_seed})  # it may be past the limit
    return plan, command.create_folder(plan, **_layout(command))


def _reopen(command: Command) -> tuple[Plan, RunFolder]:
    assert command.resume
    root = RunFolder(command.resume)
    saved, files, _ = root.saved_inputs(command.task_type)
    with reading(root.path):
        paths = _subfolders(command, saved["agent"], saved["seed"], root).values()
        with suppress(*REFUSALS):  # config.json may have been edited, and a checkpoint not
            first, files, _ = RunFolder(next(iter(paths))).saved_inputs(command.task_type)
            saved |= {name: first[name] for name in first.keys() - CHANGEABLE - {"sources"}}
        plan = continued_plan(command.task_type, command.given, files, saved)
    for path in paths:
        with suppress(CheckpointError, LookupError):  # such a run fails alone, and is shown
            refuse_lower_total(plan, checkpoint.read(path)["agent"]["steps"], path)
    return plan, root


def _train_all(command: Command, train: Train, plan: Plan, paths: dict[Key, Path]) -> Results:
    config, sources = plan.config(), plan.sources
    changes = {name: config[name] for name in CHANGEABLE & config.keys() if sources[name] in CHOSEN}
    changes |= {name: config[name] for name in command.task_type.code_to_name(config)}

    def job(key: Key) -> Job:
        shared = (train, command.task_type, *_inputs_of(key, plan), changes, bool(command.resume))
        if command.scheduler:
            return partial(_train_elsewhere, _pack(paths[key]), *shared)
        return partial(_train_here, paths[key], *shared)

    keys, results = list(paths), {}
    title = plan.task.title if command.compare else plan.title
    jobs, in_turn = list(map(job, keys)), plan.task.has_one_simulator()
    for index, result in run_jobs(jobs, title, command.scheduler, in_turn=in_turn):
        if isinstance(result, tuple):
            result, files = result
            _unpack(files, paths[keys[index]])
        results[keys[index]] = result
    return results


def _inputs_of(key: Key, plan: Plan) -> tuple[Values, Files]:
    """One run's settings and files, from those of the first."""
    (agent, seed), config, files = key, plan.config(), plan.task.files
    if plan.sources.get("maze_seed") == "derived":  # its own maze brings its own defaults
        config, files = {name: config[name] for name in config if plan.sources[name] in CHOSEN}, {}
    if agent != plan.run.agent:
        config |= {"agent": agent} | TABULAR_VARIANTS[agent]
    return config | {"seed": seed, "sources": plan.sources}, files


def _train_here(
    path: Path,
    train: Train,
    task_type: type[Task],
    saved: Values,
    files: Files,
    changes: Values,
    resumed: bool,
) -> Values:
    """A run makes its own folder, so an interruption can come at any time."""
    folder = RunFolder(path, resumed)
    if not ((path / "config.json").exists() or folder.checkpoint_path.exists()):
        folder.begin(make_plan(task_type, {}, files, saved))
    with Run[Any](folder.saved_plan(task_type, changes), folder, quiet=True).opened() as run:
        train(run)
    return run.summary


def _train_elsewhere(
    packed: dict[str, bytes], *arguments: Any
) -> tuple[Values | RunFailed, dict[str, bytes]]:
    """On a worker that shares no disk, the folder travels there and back, also after a failure."""
    with tempfile.TemporaryDirectory() as name:
        _unpack(packed, Path(name))
        try:
            return _train_here(Path(name), *arguments), _pack(Path(name))
        except Exception as error:
            cause = describe(error).replace(name + os.sep, "").replace(name, "its folder")
            return RunFailed(cause), _pack(Path(name))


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


def _report(plan: Plan, root: RunFolder, paths: dict[Key, Path], results: Results) -> None:
    summaries = {key: result for key, result in results.items() if isinstance(result, dict)}
    failures = {
        str(paths[key]): str(result) for key, result in results.items() if key not in summaries
    }
    for path, cause in failures.items():
        tell(f"{path} failed: {cause}")
    if summaries:
        logs = {key: Logs(paths[key], plan.task.score_names).read() for key in summaries}
        title = plan.title if len({agent for agent, _ in paths}) == 1 else None
        environments = _count_environments(plan, {key: paths[key] for key in summaries})
        report = seeds_report.JointReport(plan.task, title, summaries, logs, environments)
        root.write_text("results.csv", report.table.to_csv(index=False, lineterminator="\n"))
        root.write_json("summary.json", report.summary | {"failed": failures})
        if plan.run.pictures and len(report.table):
            picture = root.report_path(plan.run.picture_format)
            report.draw(len(failures), plan.run.eval_episodes, picture)
        print(*report.lines(), sep="\n")
    print(f"Run folder: {root.path}")
    if failures:
        raise RunFailed(f"{len(failures)} of {len(results)} runs failed; --resume tries them again")


def _count_environments(plan: Plan, paths: dict[Key, Path]) -> int:
    files = [path / name for path in paths.values() for name in plan.task.file_names]
    if files:
        return len({file.read_bytes() for file in files if file.exists()})
    return len({seed for _, seed in paths}) if plan.task.drawn_from_seed else 1
