"""Pendulum's own flags."""

from dataclasses import dataclass

from agents.plumbing.errors import BadSpace
from agents.plumbing.fields import MOST_STEPS, Checked, setting, whole
from agents.plumbing.spaces import MOST_INPUTS
from agents.tabular_settings import MOST_ENTRIES

EPISODE_STEPS = 200


@dataclass
class PendulumOptions(Checked):
    episodes: int = setting(
        5000, whole(1, MOST_STEPS // EPISODE_STEPS), "the budget, in episodes of 200 steps"
    )
    angle_bins: int = setting(20, whole(1), "equal parts of the circle")
    speed_bins: int = setting(30, whole(1), "equal parts of the speeds from -8 to 8")
    torques: int = setting(5, whole(2, 51), "actions, spread evenly from -2 to 2")

    def __post_init__(self) -> None:
        super().__post_init__()
        states = self.angle_bins * self.speed_bins
        if states > MOST_INPUTS or states * self.torques > MOST_ENTRIES:
            raise BadSpace(
                f"a table of {states:,} states and {self.torques} torques is past the limit of "
                f"{MOST_INPUTS:,} states and {MOST_ENTRIES:,} entries"
            )

    @property
    def bins(self) -> tuple[int, int, int]:
        return self.angle_bins, self.speed_bins, self.torques
