"""The maze's own flags."""

from dataclasses import dataclass

from agents.plumbing.fields import (
    SHARE,
    TEXT,
    Checked,
    Needs,
    number,
    one_of,
    setting,
    several,
    whole,
)
from dqn_lab.tasks.task import SEED
from maze_env.built_in import BUILT_IN
from maze_env.mdp import REWARD_KINDS
from maze_env.simulator import OBSERVATIONS


def _fraction(value: str | float) -> float:
    above, _, below = str(value).partition("/")
    return float(above) / float(below or 1)


CELL = several(whole(0), "ROW,COL", 2, 2)
GENERATED = Needs(
    "a generated maze, such as --maze random:21x21",
    lambda run: run["maze"].startswith("random:"),
)
A_FILE = Needs("a maze file", lambda run: not (run["maze"] in BUILT_IN or GENERATED.holds(run)))
TIME_TO_CUT = Needs(
    "a budget of at least that many steps", lambda run: run["time_limit"] <= run["steps"]
)


@dataclass
class MazeOptions(Checked):
    maze: str = setting(
        "classic",
        TEXT._replace(metavar="NAME|FILE"),
        "classic, two-pits, risky, dyna, cliff, random:21x21 or a file",
    )
    legend: str | None = setting(
        None,
        TEXT._replace(metavar="KIND=SYMBOL,..."),
        "what the file's symbols mean, as in wall=X,floor=O; also start, goal and pit",
        A_FILE,
    )
    start: tuple[int, int] | None = setting(None, CELL, "the start, counted from 0 at the top left")
    goal: tuple[int, int] | None = setting(None, CELL, "the goal, in place of those that are drawn")
    loops: float = setting(0.0, SHARE, "share of the inner walls that are opened", GENERATED)
    pits: float = setting(0.0, SHARE, "share of the inner walls that are pits", GENERATED)
    maze_seed: int | None = setting(None, SEED, "the maze's own seed (--seed)", GENERATED)
    rewards: str = setting(
        None,
        one_of(*REWARD_KINDS),
        "sparse: goal +1, pit -1; cost: -1 a step; frozen-lake: goal +1; cliff: cost, pit -100",
    )
    slip: float = setting(
        0.0,
        SHARE._replace(convert=_fraction),
        "chance of moving at a right angle; FrozenLake's is 2/3",
    )
    reward_noise: float = setting(
        0.0, number(0, 1e6), "standard deviation of the noise on each reward"
    )
    observation: str = setting(
        None, one_of(*OBSERVATIONS), "how the agent's place is shown to the network"
    )
    time_limit: int = setting(
        None, whole(1), "steps after which a training episode is cut", TIME_TO_CUT
    )
    random_starts: float = setting(
        0.0, SHARE, "share of training episodes that begin on a random cell"
    )
