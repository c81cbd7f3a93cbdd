"""MinAtar and Atari: finding them by their ids, and their usual preprocessing."""

import atexit
import gc
import re
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import gymnasium
from gymnasium.wrappers import AtariPreprocessing, TimeLimit

from agents.plumbing.replayable import Env
from dqn_lab.errors import UsageError

LONGEST_GAME = 27_000  # steps: half an hour of Atari, as in Machado et al. (2018)
ATARI_FRAME_SKIP, ATARI_STACK = 4, 4


class Family(NamedTuple):
    name: str  # also that of its presets
    ids: str
    modules: tuple[str, ...]
    packages: str
    steps_per_second: int  # in a GIF


MINATAR = Family("MinAtar", r"MinAtar/.*", ("minatar",), "minatar", 10)
ATARI = Family(
    "Atari", r"ALE/.*|\w+NoFrameskip(-v\d)?", ("ale_py", "cv2"), "ale-py opencv-python-headless", 15
)


def family_of(env_id: str) -> Family | None:
    name = env_id.rpartition(":")[2]
    return next((family for family in (MINATAR, ATARI) if re.fullmatch(family.ids, name)), None)


def register(family: Family) -> None:
    if not all(map(find_spec, family.modules)):
        raise UsageError(f"{family.name} is not installed: pip install {family.packages}")
    if family is ATARI:
        ale = import_module("ale_py")
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        atexit.register(gc.unfreeze)  # Or it reports an emulator that `quick_import` has kept.
    elif not any(name.startswith("MinAtar/") for name in gymnasium.registry):
        import_module("minatar.gym").register_envs()


def shows_frames(family: Family | None, arguments: dict[str, Any]) -> bool:
    """Whether it is an Atari game that shows its screen, and not its RAM."""
    return family is ATARI and arguments.get("obs_type") != "ram"


def make_game(family: Family, env_id: str, arguments: dict[str, Any]) -> Env:
    """An episode is a whole game, and its rewards are the game's own."""
    limit = arguments["max_episode_steps"] or LONGEST_GAME
    arguments = arguments | {"max_episode_steps": None}
    if not shows_frames(family, arguments):
        return TimeLimit(SeededGame(gymnasium.make(env_id, **arguments), family), limit)
    # The wrapper skips the frames, since it needs the last two to undo flickering.
    skip, arguments["frameskip"] = arguments.get("frameskip", ATARI_FRAME_SKIP), 1
    game = SeededGame(gymnasium.make(env_id, **arguments), family)
    return TimeLimit(AtariPreprocessing(game, frame_skip=skip), limit)


class SeededGame(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Games keep generators of their own. Seeded for each episode, they can play it again."""

    def __init__(self, env: Env, family: Family) -> None:
        super().__init__(env)
        self.metadata = env.metadata | {"render_fps": family.steps_per_second}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if game := getattr(self.unwrapped, "game", None):
            game.last_action = 0  # MinAtar's sticky action would outlast the episode.
        return self.env.reset(seed=int(self.np_random.integers(2**31)), options=options)
