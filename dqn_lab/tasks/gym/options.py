"""The flags of a Gymnasium environment."""

from dataclasses import dataclass
from typing import Any

from agents.plumbing.errors import SettingError
from agents.plumbing.fields import (
    ARGUMENTS,
    CODE,
    SWITCH,
    TEXT,
    Checked,
    Kind,
    Needs,
    setting,
    whole,
)
from dqn_lab.tasks.gym.games import ATARI_STACK, family_of, shows_frames

BOX_ACTIONS = Needs("a Box action", lambda values: values["box_actions"])
A_GAME = Needs("a MinAtar or an Atari game", lambda values: family_of(values["env_id"]))
SEVERAL_ENVS = Needs("--envs above 1", lambda values: values["envs"] > 1)


WRAPPERS = Kind(
    "module:Name, such as gymnasium.wrappers:NormalizeObservation",
    lambda value: isinstance(value, list | tuple) and all(map(CODE.accepts, value)),
    lambda given: (given,) if isinstance(given, str) else tuple(given),
    "MODULE:NAME",
    repeats=True,
)


@dataclass
class GymOptions(Checked):
    env_id: str = setting(None, TEXT, "such as CartPole-v1, or module:Name-v0 for your own")
    env_arg: dict[str, Any] | None = setting(
        None, ARGUMENTS, "an argument of the environment; may be repeated"
    )
    wrapper: tuple[str, ...] | None = setting(
        None, WRAPPERS, "wrap the environment; may be repeated, the innermost first"
    )
    preprocess: bool = setting(
        True, SWITCH, "take MinAtar and Atari as papers do: Atari in grey, at 84x84", A_GAME
    )
    frame_stack: int = setting(
        None, whole(1, 32), "latest frames that an observation holds (1, or 4 for Atari)"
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
        if self.frame_stack is None:
            is_atari = shows_frames(family_of(self.env_id or ""), self.env_arg or {})
            self.frame_stack = ATARI_STACK if is_atari and self.preprocess else 1
        if (self.env_arg or {}).get("render_mode") == "human":
            raise SettingError(
                "env_arg", "render_mode=human needs a window; policy.gif shows the agent instead"
            )
