"""Write the tables of docs/flags.md from the commands' parsers: python -m docs.tools.flags"""

import argparse
from dataclasses import fields
from typing import Any

from agents.settings import Settings
from agents.tabular_settings import TabularSettings
from docs.tools.pages import ROOT
from dqn_lab.cli import flags, study_command
from dqn_lab.tasks.gym.task import GymTask
from dqn_lab.tasks.maze.task import MazeTask
from dqn_lab.tasks.pendulum.task import PendulumTask

PAGE = ROOT / "docs" / "flags.md"
INTRODUCTION = """# Flags

<!-- Written by python -m docs.tools.flags. Change the parsers, not this page. -->

Every on-off flag also has a `--no-` form, such as `--no-dueling`. A flag that has no effect on a
run is named in one line. [The reference](reference.md#settings) says where a run's defaults
come from.
"""
KEYWORDS = "These are also the keywords of `{}`, with `_` in place of `-`."

Flags = dict[str, argparse.Action]


def page() -> str:
    maze, pendulum, gym = (
        _flags(flags.make_parser(None, task)) for task in (MazeTask, PendulumTask, GymTask)
    )
    study = _flags(study_command.make_parser(None))
    learning = _of_settings(Settings) | _of_settings(TabularSettings)
    shared = {name: maze[name] for name in maze if name in pendulum and name in gym}
    shared = _without(shared, learning)
    sections = [
        _section("The three runners", shared),
        _section("`run_maze.py`", _without(maze, shared | learning)),
        _section("`run_pendulum.py`", _without(pendulum, shared | learning)),
        _section("`run_gym.py ENV_ID`", _without(gym, shared | learning)),
        _section("Networks", _of_settings(Settings), KEYWORDS.format("DQN"), Settings()),
        _section(
            "Tables",
            _of_settings(TabularSettings),
            KEYWORDS.format("TabularAgent"),
            TabularSettings(),
        ),
        _section(
            "`run_study.py NAME`",
            _without(study, maze | gym),
            "[A study](studies.md) also takes those of the flags above that apply to it.",
        ),
    ]
    return "\n".join([INTRODUCTION, *sections])


def _flags(parser: argparse.ArgumentParser) -> Flags:
    actions = parser._actions  # argparse has no public list
    return {each.dest: each for each in actions if each.option_strings and each.dest != "help"}


def _of_settings(settings_type: Any) -> Flags:
    parser = flags.Parser(None)
    parser.add_options("", settings_type)
    return {field.name: _flags(parser)[field.name] for field in fields(settings_type)}


def _without(some: Flags, others: Flags) -> Flags:
    return {name: action for name, action in some.items() if name not in others}


def _section(title: str, shown: Flags, text: str = "", defaults: Any = None) -> str:
    head = ["flag", "meaning", *["default in Python"] * bool(defaults)]
    rows = [head, ["---"] * len(head)]
    for name, action in shown.items():
        spellings = (flag for flag in action.option_strings if not flag.startswith("--no-"))
        usage = f"{', '.join(spellings)} {action.metavar or ''}".strip()
        meaning = (action.help or "").replace("*", r"\*")
        rows.append([f"`{usage}`", meaning, _text(getattr(defaults, name, None))][: len(head)])
    table = "".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows
    )
    return f"## {title}\n\n" + f"{text}\n\n" * bool(text) + table


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else "" if value is None else str(value)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
