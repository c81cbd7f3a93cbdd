"""From the flags of run_study.py to a study and its folder, new or resumed."""

import argparse
import json
from pathlib import Path

from agents import checkpoint
from agents.plumbing.fields import one_of
from agents.settings import Settings
from agents.tabular_settings import TabularSettings
from dqn_lab.cli.flags import Parser, reader
from dqn_lab.errors import UsageError, reading, tell
from dqn_lab.runs.command import SEEDS
from dqn_lab.runs.folder import RunFolder, refuse_contradictions, versions
from dqn_lab.runs.migration import settings_from
from dqn_lab.runs.options import PICTURE_FORMATS, RunOptions
from dqn_lab.studies.catalogue import STUDIES
from dqn_lab.studies.planned import KINDS, RUN_FLAGS, PlannedStudy
from dqn_lab.studies.study import FIGURE_FLAGS, Study
from dqn_lab.tasks.gym.options import GymOptions
from dqn_lab.tasks.gym.task import GymTask
from dqn_lab.tasks.maze.options import MazeOptions
from dqn_lab.tasks.task import SEED, Values, names_of


def make_parser(description: str | None) -> Parser:
    parser = Parser(description)
    parser.usage = "%(prog)s NAME [options]"
    add = parser.add_argument
    add("study", nargs="?", metavar="NAME", help=", ".join(STUDIES))
    add("--seed", type=reader(SEED), metavar="N", help="the first seed (0)")
    add("--seeds", type=reader(SEEDS), metavar="N", help="runs of each thing that is compared")
    add("--pictures", action=argparse.BooleanOptionalAction, help="draw the report")
    add("--picture-format", choices=PICTURE_FORMATS, help="of the report (png)")
    add("--title", metavar="TEXT", help="above the figure, in place of the finding")
    add("--label", action="append", metavar="TEXT", help="sweep: a name for each combination")
    add("--env", dest="env_id", metavar="ENV_ID", help="ablation, sweep: in place of a maze")
    vary = "sweep: a setting and its values; lists are parted by /, as in hidden=32/64,64"
    add("--vary", action="append", metavar="NAME=A,B", help=vary)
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
    folder = RunFolder.to_resume(resume, out)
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
    config = folder.read_config("study")
    with reading(folder.path / "config.json"):
        study_type, saved, saved_arms = STUDIES[config["study"]], config["flags"], config["arms"]
        is_planned, kinds = (
            issubclass(study_type, PlannedStudy),
            KINDS | {"seed": SEED, "seeds": SEEDS, "picture_format": one_of(*PICTURE_FORMATS)},
        )
        if is_planned:
            saved_arms = {
                arm: settings_from(config["format"], saved_arms[arm]) for arm in saved_arms
            }
        if not all(kinds[key].accepts(saved[key]) for key in kinds.keys() & saved.keys()):
            raise ValueError("a flag has a bad value")
        if name not in (None, study_type.name):
            raise UsageError(f"{folder.path} holds the study {study_type.name}, not {name}")
        refuse_contradictions(GymTask, saved, flags, FIGURE_FLAGS)

        study = study_type(saved | flags, dict(config["mazes"]), saved_arms)
        if json.loads(json.dumps(_config(study)["arms"])) != saved_arms and not is_planned:
            raise UsageError(f"{folder.path} was begun with other settings: start the study anew")
    return study
