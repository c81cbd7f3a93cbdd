"""From the flags of run_study.py to a study and its folder, new or resumed."""

import argparse
import json
from pathlib import Path
from typing import Any

from agents import checkpoint
from agents.settings import Settings
from agents.tabular_settings import TabularSettings
from dqn_lab.cli.flags import Parser, reader
from dqn_lab.errors import UsageError, reading, tell
from dqn_lab.runs.command import SEEDS
from dqn_lab.runs.folder import RunFolder, versions
from dqn_lab.runs.migration import settings_from_format_1
from dqn_lab.runs.options import RunOptions
from dqn_lab.studies.catalogue import STUDIES
from dqn_lab.studies.planned import KINDS, RUN_FLAGS, PlannedStudy, code_to_name
from dqn_lab.studies.study import Study, study_flag
from dqn_lab.tasks.gym.options import GymOptions
from dqn_lab.tasks.gym.task import GymTask
from dqn_lab.tasks.maze.options import MazeOptions
from dqn_lab.tasks.task import SEED, Values, names_of


def make_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.usage = "%(prog)s NAME [options]"
    add = parser.add_argument
    add("study", nargs="?", metavar="NAME", help=", ".join(STUDIES))
    add("--out", type=Path, metavar="DIR", help="the study's folder (a new one under runs/)")
    add("--resume", type=Path, metavar="DIR", help="go on with a saved study")
    add("--seed", type=reader(SEED), metavar="N", help="the first seed (0)")
    add("--seeds", type=reader(SEEDS), metavar="N", help="runs of each thing that is compared")
    add("--scheduler", metavar="ADDRESS", help="send the runs to a Dask cluster")
    add("--pictures", action=argparse.BooleanOptionalAction, help="draw report.png")
    add("--env", dest="env_id", metavar="ENV_ID", help="ablation, sweep: in place of a maze")
    add(
        "--vary",
        action="append",
        metavar="NAME=A,B",
        help="sweep: a setting and its values; lists are parted by /, as in hidden=32/64,64",
    )
    parser.add_options("each run", RunOptions, skip=names_of(RunOptions) - RUN_FLAGS)
    parser.add_options("a maze", MazeOptions)
    parser.add_options("an environment", GymOptions, skip=["env_id"])
    parser.add_options("learning", Settings)
    parser.add_options("tables", TabularSettings)
    return parser


def open_study(flags: Values) -> tuple[Study, RunFolder]:
    name, out, resume = (flags.pop(key, None) for key in ("study", "out", "resume"))
    if not resume:
        return _begin(name, flags, out)
    if out and out.resolve() != resume.resolve():
        raise UsageError("--resume goes on in its own folder, so it takes no --out")
    folder = RunFolder(resume, resumed=True)
    return _saved_study(folder, name, flags), folder


def _begin(name: str | None, flags: Values, out: Path | None) -> tuple[Study, RunFolder]:
    if name not in STUDIES:
        problem = f"there is no study {name!r}" if name else "name a study"
        raise UsageError(f"{problem}: choose from {', '.join(STUDIES)}")
    study = STUDIES[name](flags)
    config = _config(study)  # makes the arms, so that bad flags leave no folder behind
    folder = RunFolder.new(out, study.name)
    with folder.locked():
        folder.refuse_if_used()
        folder.write_json("config.json", config)
    for notice in study.notices():
        tell(notice)
    return study, folder


def _config(study: Study) -> Values:
    return {
        "format": checkpoint.FORMAT,
        "task": "study",
        "study": study.name,
        "flags": study.flags | {"seed": study.seeds.start, "seeds": len(study.seeds)},
        "arms": {name: arm.settings for name, arm in study.arms.items()},
        "mazes": study.mazes,
        "versions": versions(),
    }


def _saved_study(folder: RunFolder, name: str | None, flags: Values) -> Study:
    config = folder.read_config()
    if config.get("task") != "study":
        raise UsageError(f"{folder.path} belongs to run_{config.get('task')}.py")
    try:
        study_type, saved = STUDIES[config["study"]], dict(config["flags"])
        mazes, saved_arms = dict(config["mazes"]), dict(config["arms"])
        if config["format"] == 1 and issubclass(study_type, PlannedStudy):
            saved_arms = {arm: settings_from_format_1(saved_arms[arm]) for arm in saved_arms}
        kinds = KINDS | {"seed": SEED, "seeds": SEEDS}
        if not all(kinds[key].accepts(saved[key]) for key in kinds.keys() & saved.keys()):
            raise ValueError
    except (KeyError, TypeError, ValueError):
        raise UsageError(f"{folder.path / 'config.json'} is cut short or corrupt") from None

    if name not in (None, study_type.name):
        raise UsageError(f"{folder.path} holds the study {study_type.name}, not {name}")
    for key, value in flags.items():
        if key != "pictures" and _as_saved(value) != saved.get(key):
            raise UsageError(f"{study_flag(key)} {value} contradicts the saved study")
    if GymTask.code_to_name(saved).keys() - flags.keys():
        raise UsageError(
            f"the saved study has {' '.join(code_to_name(saved))}, which runs code of that name: "
            "if you trust it, give it again"
        )

    with reading(folder.path / "config.json"):
        study = study_type(saved | flags, mazes, saved_arms)
        arms = _as_saved(_config(study)["arms"])
    if not isinstance(study, PlannedStudy) and arms != saved_arms:
        raise UsageError(f"{folder.path} was begun with other settings: start the study anew")
    return study


def _as_saved(value: Any) -> Any:
    return json.loads(json.dumps(value))
