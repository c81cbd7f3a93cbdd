"""Every setting of the DQN agent, and the schedules that follow from them."""

from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from agents.plumbing.errors import SettingError
from agents.plumbing.fields import (
    ARGUMENTS,
    CODE,
    DEVICE,
    RANGE,
    SHARE,
    SWITCH,
    Checked,
    Needs,
    number,
    one_of,
    setting,
    several,
    whole,
)
from agents.plumbing.images import CONV
from agents.plumbing.naming import named_parts

SWITCHES = ("double", "prioritized", "dueling", "noisy", "distributional", "quantile", "n_step")

# The members of the family, as switches on the one agent. Each paper after Double DQN builds on
# that, but here each is DQN plus one switch. Sizes and rates are ours.
VARIANTS: dict[str, dict[str, Any]] = {
    "dqn": {},
    "double": {"double": True},
    "prioritized": {"prioritized": True},
    "dueling": {"dueling": True},
    "noisy": {"noisy": True},
    "c51": {"distributional": True},
    "qr": {"quantile": True, "atoms": 32},
    "rainbow": {
        "double": True,
        "prioritized": True,
        "dueling": True,
        "noisy": True,
        "distributional": True,
        "n_step": 3,
        "alpha": 0.5,
    },
}

LR_PAST_HORIZON = 0.02  # the share that is used there, if the schedule ends on 0

PRIORITIZED, DUELING, NOISY, C51 = (
    Needs(f"--{name}", itemgetter(name))
    for name in ("prioritized", "dueling", "noisy", "distributional")
)
WEIGHTS = Needs("--prioritized and an --alpha", lambda run: run["prioritized"] and run["alpha"])
NOT_C51 = Needs("an agent that is not distributional", lambda run: not run["distributional"])
QUANTILE = Needs("--quantile", itemgetter("quantile"))
DISTRIBUTION = Needs(
    "--distributional or --quantile", lambda run: run["distributional"] or run["quantile"]
)
PLAIN_HEAD = Needs("an agent that learns no distribution", lambda run: not DISTRIBUTION.holds(run))
OWN_PART = Needs("a part of your own, such as --loss module:name", named_parts)
LOSS = CODE._replace(
    wanted="mse, huber or module:name",
    accepts=lambda value: value in ("mse", "huber") or CODE.accepts(value),
    metavar="mse|huber|MODULE:NAME",
)
PICTURES = Needs("an observation that is a picture", itemgetter("has_sides"))
NUMBERS = Needs("observations that are not Discrete", lambda run: not run["discrete"])
STATES = Needs("Discrete observations, such as one-hot cells", itemgetter("discrete"))
N_STEP = Needs("an --n-step above 1", lambda run: run["n_step"] > 1)
FALLING_EPSILON = Needs(
    "an --epsilon-start that differs from --epsilon",
    lambda run: run["epsilon_start"] != run["epsilon"],
)
TIME_TO_FALL = Needs("an --explore-share above 0", lambda run: run["explore_share"])
A_SCHEDULE = Needs(
    "an epsilon, a learning rate or a beta that changes",
    lambda run: (
        (FALLING_EPSILON.holds(run) and TIME_TO_FALL.holds(run))
        or run["lr_decay"] < 1
        or (WEIGHTS.holds(run) and run["beta"] < 1)
    ),
)


@dataclass
class Settings(Checked):
    """The keyword arguments of `DQN`. Each is also a flag: `n_step` is `--n-step`."""

    # The switches.
    double: bool = setting(
        False, SWITCH, "the eval net picks the next action, the target net values it"
    )
    prioritized: bool = setting(False, SWITCH, "replay transitions in proportion to their errors")
    dueling: bool = setting(
        False, SWITCH, "split Q into a state's value and its actions' advantages"
    )
    noisy: bool = setting(False, SWITCH, "explore with weight noise in place of epsilon")
    distributional: bool = setting(False, SWITCH, "learn the distribution of returns (C51)")
    quantile: bool = setting(False, SWITCH, "learn its quantiles instead (QR-DQN)")
    n_step: int = setting(1, whole(1, 32), "rewards added up before bootstrapping")

    # The network and its training.
    hidden: tuple[int, ...] = setting(
        (64, 64), several(whole(1, 4096), "N,N", 1, 8), "units in each hidden layer"
    )
    conv: str = setting("auto", CONV, "the convolutions that come before those", PICTURES)
    init: str = setting(
        "scaled",
        one_of("scaled", "classic"),
        "first weights: scaled to the layer, or N(0, 0.3^2) with biases 0.1",
    )
    normalize: bool = setting(True, SWITCH, "standardise each input by the values seen", NUMBERS)
    scale_rewards: bool = setting(
        True, SWITCH, "measure TD errors in units of a typical reward", NOT_C51
    )
    clip_rewards: bool = setting(False, SWITCH, "learn from rewards clipped to -1 and 1")
    gamma: float = setting(0.99, SHARE, "discount per step")
    loss: str = setting("mse", LOSS, "loss on the TD error, or your own", PLAIN_HEAD)
    optimizer: str = setting("adam", one_of("adam", "rmsprop"), "the optimiser")
    lr: float = setting(1e-3, number(0, above=True), "learning rate at the start")
    lr_decay: float = setting(1.0, SHARE, "share of the learning rate that is left at the horizon")
    clip_norm: float = setting(0.0, number(0), "largest gradient norm (0: no clipping)")
    device: str | None = setting(None, DEVICE, "where TensorFlow runs the network (CPU:0)")

    # When to learn, and from what.
    memory: int = setting(50_000, whole(1, 100_000_000), "transitions that replay holds")
    batch_size: int = setting(32, whole(1, 8192), "transitions in an update")
    learn_start: int = setting(100, whole(0), "steps before the first update")
    learn_every: int = setting(1, whole(1), "steps between rounds of updates")
    learn_repeats: int = setting(1, whole(1, 1024), "updates in a round")
    target_every: int = setting(
        None, whole(1), "updates between copies to the target net (200, or 1 with a tau)"
    )
    tau: float = setting(
        1.0, number(0, 1, above=True), "share of the way that a copy moves the target net"
    )
    horizon: int = setting(20_000, whole(1), "steps over which the schedules run", A_SCHEDULE)

    # Exploration.
    epsilon: float = setting(None, SHARE, "final chance of a random action (0.05, or 0 if noisy)")
    epsilon_start: float = setting(
        None, SHARE, "first chance of a random action (1, or epsilon if noisy)", TIME_TO_FALL
    )
    explore_share: float = setting(
        0.2, SHARE, "share of the horizon over which epsilon falls", FALLING_EPSILON
    )

    optimism: float = setting(
        0.0, number(), "the value that every Q begins near, so that untried actions look good"
    )
    direct_lr: float = setting(
        0.0, number(0), "step size of a weight for each state and action (0: none)", STATES
    )

    # Details of single switches.
    watkins_cut: bool = setting(
        False, SWITCH, "end an n-step return before an action that is not greedy", N_STEP
    )
    alpha: float = setting(0.6, SHARE, "priority = (|error| + 0.01)^alpha", PRIORITIZED)
    beta: float = setting(
        0.4, SHARE, "first exponent of the importance weights; it rises to 1", WEIGHTS
    )
    centred: bool = setting(True, SWITCH, "subtract the mean advantage", DUELING)
    streams: bool = setting(
        True, SWITCH, "V and A each have the last hidden layer for themselves", DUELING
    )
    sigma: float = setting(0.5, number(0), "first size of the weight noise", NOISY)
    noise_per: str = setting(
        "step", one_of("step", "episode"), "how long acting keeps one draw of noise", NOISY
    )
    atoms: int = setting(51, whole(2, 501), "points on the support, or quantiles", DISTRIBUTION)
    support: tuple[float, float] | None = setting(
        None,
        RANGE,
        "lowest and highest return (fitted to the returns as they occur)",
        C51,
    )
    risk: float = setting(0.0, number(), "act on mean - risk * std", DISTRIBUTION)
    kappa: float = setting(
        1.0,
        number(1e-6),
        "errors below this count as squares; less gives truer quantiles",
        QUANTILE,
    )

    # A user's own parts. `DQN` takes each as a function too, and keeps none in its settings.
    network: str | None = setting(None, CODE, "your own network")
    target: str | None = setting(None, CODE, "your own target")
    explore: str | None = setting(None, CODE, "your own exploration rule")
    head: str | None = setting(None, CODE, "your own head")
    part_arg: dict[str, Any] | None = setting(
        None, ARGUMENTS, "an argument of your own parts; may be repeated", OWN_PART
    )

    def __post_init__(self) -> None:
        if self.target_every is None:
            self.target_every = 200 if self.tau == 1 else 1
        if self.epsilon is None:
            self.epsilon = 0.0 if self.noisy else 0.05
        if self.epsilon_start is None:
            self.epsilon_start = self.epsilon if self.noisy else 1.0
        super().__post_init__()
        if self.support and self.support[0] >= self.support[1]:
            raise SettingError("support", f"needs MIN below MAX, not {self.support}")
        if self.risk and not (self.distributional or self.quantile):
            raise SettingError("risk", "needs a distributional agent, such as c51, qr or rainbow")
        if self.quantile and self.distributional:
            raise SettingError("quantile", "takes the place of C51, so switch distributional off")

    @property
    def shared_layers(self) -> tuple[int, ...]:
        """Those of `hidden` that come before the head."""
        return self.hidden[:-1] if self.dueling and self.streams else self.hidden

    @property
    def first_update(self) -> int:
        """The count of steps that it follows."""
        return (self.learn_start // self.learn_every + 1) * self.learn_every

    def renews_noise(self, episode_begins: Any) -> Any:
        """Whether a noisy net acts under a new draw."""
        return episode_begins | (self.noise_per == "step")

    def reward_to_learn(self, r: Any, xp: Any = np) -> Any:
        """Scores are always the environment's own."""
        return xp.clip(r, -1, 1) if self.clip_rewards else r

    # The schedules take a count of steps, or an array of counts.

    def epsilon_at(self, steps: Any) -> Any:
        return _linear(self.epsilon_start, self.epsilon, steps, self.explore_share * self.horizon)

    def beta_at(self, steps: Any) -> Any:
        return _linear(self.beta, 1.0, steps, self.horizon)

    def lr_at(self, steps: Any) -> Any:
        lr = _linear(self.lr, self.lr * self.lr_decay, steps, self.horizon)
        return np.where((lr == 0) & (steps > self.horizon), self.lr * LR_PAST_HORIZON, lr)

    def updates_due(self, steps: Any) -> Any:
        """How many updates follow the step that brings the count to `steps`."""
        return ((steps > self.learn_start) & (steps % self.learn_every == 0)) * self.learn_repeats


def _linear(start: float, end: float, steps: Any, duration: float) -> Any:
    """From `start` to `end` over `duration` steps, then `end` for good."""
    return end + (start - end) * np.maximum(duration - steps, 0) / max(duration, 1)
