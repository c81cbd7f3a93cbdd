"""The flags of a Gymnasium environment."""

import ast
import json
import re
from dataclasses import dataclass
from typing import Any

from agents.plumbing.errors import SettingError
from agents.plumbing.fields import SWITCH, TEXT, Checked, Kind, Needs, setting, whole

WORDS = {"true": True, "false": False}  # in any letter case
BOX_ACTIONS = Needs("a Box action", lambda values: values["box_actions"])
SEVERAL_ENVS = Needs("--envs above 1", lambda values: values["envs"] > 1)


def read_env_args(given: str | dict[str, Any]) -> dict[str, Any]:
    """`KEY=VALUE`, where the value is a number, a truth value, a list or else text."""
    if isinstance(given, dict):
        return given
    key, text = given.split("=", 1)
    if text.strip().lower() in WORDS:
        return {key: WORDS[text.strip().lower()]}
    for read in (json.loads, ast.literal_eval):  # neither runs code
        try:
            return {key: json.loads(json.dumps(read(text)))}
        except (ValueError, SyntaxError, TypeError):
            continue
    return {key: text}


ENV_ARGS = Kind(
    "KEY=VALUE",
    lambda value: isinstance(value, dict) and all(map(str.isidentifier, value)),
    read_env_args,
    "KEY=VALUE",
    repeats=True,
)
WRAPPERS = Kind(
    "module:Name, such as gymnasium.wrappers:NormalizeObservation",
    lambda value: (
        isinstance(value, list | tuple)
        and all(re.fullmatch(r"[\w.]+:[\w.]+", str(name)) for name in value)
    ),
    lambda given: (given,) if isinstance(given, str) else tuple(given),
    "MODULE:NAME",
    repeats=True,
)


@dataclass
class GymOptions(Checked):
    env_id: str = setting(None, TEXT, "such as CartPole-v1, or module:Name-v0 for your own")
    env_arg: dict[str, Any] | None = setting(
        None, ENV_ARGS, "an argument of the environment; may be repeated"
    )
    wrapper: tuple[str, ...] | None = setting(
        None, WRAPPERS, "wrap the environment; may be repeated, the innermost first"
    )
    envs: int = setting(1, whole(1, 256), "copies of the environment, stepped together")
    processes: bool = setting(False, SWITCH, "step each copy in a process of its own", SEVERAL_ENVS)
    action_bins: int = setting(
        5, whole(2, 1000), "values that a one-dimensional Box action is cut into", BOX_ACTIONS
    )
    time_limit: int | None = setting(
        None, whole(1), "steps after which an episode is cut (the environment's own)"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.env_arg or {}).get("render_mode") == "human":
            raise SettingError(
                "env_arg", "render_mode=human needs a window; policy.gif shows the agent instead"
            )
