"""Pendulum's own flags."""

from dataclasses import dataclass

from agents.plumbing.fields import MOST_STEPS, Checked, setting, whole

EPISODE_STEPS = 200


@dataclass
class PendulumOptions(Checked):
    episodes: int = setting(
        5000, whole(1, MOST_STEPS // EPISODE_STEPS), "the budget, in episodes of 200 steps"
    )
    angle_bins: int = setting(20, whole(1), "equal parts of the circle")
    speed_bins: int = setting(30, whole(1), "equal parts of the speeds from -8 to 8")
    torques: int = setting(5, whole(2, 51), "actions, spread evenly from -2 to 2")

    @property
    def bins(self) -> tuple[int, int, int]:
        return self.angle_bins, self.speed_bins, self.torques
