"""Every setting of the tabular agent."""

from dataclasses import dataclass

from agents.plumbing.errors import SettingError
from agents.plumbing.fields import (
    RANGE,
    SHARE,
    SWITCH,
    Checked,
    Needs,
    number,
    one_of,
    setting,
    whole,
)

TABULAR_VARIANTS = {"q-learning": {"double": False}, "double-q": {"double": True}}
EPSILON_RULES = ("linear", "episodes", "visits")
MOST_ENTRIES = 20_000_000  # states × actions

LINEAR_RULE = Needs("--epsilon-rule linear", lambda run: run["epsilon_rule"] == "linear")
A_SCHEDULE = Needs(
    "an epsilon or a step size that falls in time",
    lambda run: (
        (LINEAR_RULE.holds(run) and run["epsilon_start"] != run["epsilon"]) or run["lr_decay"] < 1
    ),
)


@dataclass
class TabularSettings(Checked):
    """The keyword arguments of `TabularAgent`. Each is also a flag."""

    double: bool = setting(
        False, SWITCH, "two tables: one picks the next action, the other values it"
    )
    gamma: float = setting(0.99, SHARE, "discount per step")
    lr: float = setting(0.1, number(0, 1, above=True), "step size at the start")
    lr_decay: float = setting(1.0, SHARE, "share of the step size that is left at the horizon")
    lr_power: float = setting(
        0.0, SHARE, "divide the step size by an entry's updates to this power"
    )
    horizon: int = setting(20_000, whole(1), "steps over which the schedules run", A_SCHEDULE)
    epsilon: float = setting(0.1, SHARE, "final chance of a random action")
    epsilon_start: float = setting(
        None, SHARE, "first chance of a random action (epsilon)", LINEAR_RULE
    )
    epsilon_rule: str = setting(
        "linear",
        one_of(*EPSILON_RULES),
        "fall in a line, or add 1/(episode + 1), or add 1/sqrt(the state's visits)",
    )
    first_values: tuple[float, float] = setting(
        (0.0, 0.0),
        RANGE,
        "entries start uniform on this range",
    )

    first_update = 1  # a table learns from every step

    def __post_init__(self) -> None:
        if self.epsilon_start is None:
            self.epsilon_start = self.epsilon
        super().__post_init__()
        if self.first_values[0] > self.first_values[1]:
            raise SettingError("first_values", f"needs MIN at most MAX, not {self.first_values}")
