"""Small environments with the habits of real ones. Commands name them as `habits:Quiz-v0`."""

import collections
import multiprocessing
import os
import random

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from gymnasium.wrappers import NormalizeObservation


class Quiz(gymnasium.Env):
    """Five questions. The first input gives the answer away, and the second is beside the point."""

    action_space = Discrete(3)

    def __init__(self, pay=1.0, second=0.0, unit=1.0, offset=0.0, wide=False):
        self.pay, self.second, self.unit, self.offset = pay, second, unit, offset
        self.observation_space = Box(-np.inf, np.inf, (2,), np.float64 if wide else np.float32)

    def ask(self):
        self.answer = int(self.np_random.integers(3))
        seen = [self.offset + self.unit * self.answer, self.second]
        return np.array(seen, self.observation_space.dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.asked = 0
        return self.ask(), {}

    def step(self, action):
        r, self.asked = self.pay if action == self.answer else 0.0, self.asked + 1
        return self.ask(), r, self.asked == 5, False, {}


class Jackpot(gymnasium.Env):
    """One step, which pays 1. From episode `after` on, every tenth is in state 1 and pays more."""

    observation_space = action_space = Discrete(2)

    def __init__(self, prize=100.0, after=600):
        self.prize, self.after, self.played = prize, after, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.played += 1
        self.state = int(self.played > self.after and self.played % 10 == 0)
        return self.state, {}

    def step(self, action):
        return self.state, self.prize if self.state else 1.0, True, False, {}


class Salary(gymnasium.Env):
    """Never ends, and pays N(500, 10²) at each step."""

    observation_space = action_space = Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.np_random.normal(500, 10), False, False, {}


class Rig(gymnasium.Env):
    """Every instance works the same machine, for 12 steps that pay 1 each."""

    observation_space, action_space = Discrete(1), Discrete(2)
    machine = {"ticks": 0, "owner": None}  # noqa: RUF012

    def __init__(self, locked=False, copyable=True, steps=12):
        self.steps = steps
        if locked and self.machine["owner"]:
            raise OSError("the machine is taken")
        self.machine["owner"] = True
        self.handle = None if copyable else (tick for tick in ())

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.machine["ticks"] = 0
        return int(self.np_random.integers(1)), {}

    def step(self, action):
        self.machine["ticks"] += 1
        self.np_random.random()
        return 0, 1.0, self.machine["ticks"] >= self.steps, False, {}

    def close(self):
        self.machine["owner"] = None


class Dice(gymnasium.Env):
    """Seven throws, from every kind of generator. It does not pass its seed on."""

    observation_space, action_space = Discrete(6), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.throws, self.rng = 0, np.random.default_rng()
        return random.randrange(6), {}

    def step(self, action):
        self.throws += 1
        r = action + np.random.rand() + self.rng.random() + self.np_random.random()
        return random.randrange(6), r, self.throws == 7, False, {}


class Doors(gymnasium.Env):
    """The constructor picks the one door of eight that pays."""

    observation_space, action_space = Discrete(1), Discrete(8)

    def __init__(self, by="numpy"):
        generators = {"python": random.Random, "system": random.SystemRandom}
        self.door = (
            np.random.default_rng().integers(8) if by == "numpy" else generators[by]().randrange(8)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float(action == self.door), True, False, {}


class OneArray(gymnasium.Env):
    """0 → 1 → the end, which pays 1. It returns the same array every time."""

    observation_space, action_space = Box(0, 2, (1,)), Discrete(1)

    def __init__(self):
        self.place = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.place[0] = 0
        return self.place, {}

    def step(self, action):
        self.place += 1
        return self.place, float(self.place[0] == 2), self.place[0] == 2, False, {}


class Shifting(gymnasium.Wrapper):
    """Pays a bonus that fades with each action's count, and moves the door once."""

    def __init__(self, env):
        super().__init__(env)
        self.counts = collections.Counter()

    def step(self, action):
        s, r, *rest = self.env.step(action)
        self.counts[action, "times"] += 1
        if self.counts.total() == 50:
            self.unwrapped.door = (self.unwrapped.door + 1) % 8
        return s, r + 0.1 / self.counts[action, "times"], *rest


class Switches(gymnasium.Env):
    """One step, which pays each switch's setting. The observation forbids the first one's 2."""

    observation_space = Dict(action_mask=MultiBinary(5), lamp=Discrete(2))
    action_space = MultiDiscrete([3, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = {"action_mask": np.int8([1, 1, 0, 1, 1]), "lamp": 1}
        return self.seen, {}

    def step(self, action):
        assert action in self.action_space and action[0] != 2
        return self.seen, float(action.sum()), True, False, {}


class Brittle(Quiz):
    """In a process of its own, it dies after 60 steps, or with `crash` off it raises."""

    def __init__(self, crash=True):
        super().__init__()
        self.crash, self.steps = crash, 0

    def step(self, action):
        self.steps += 1
        if self.steps > 60 and multiprocessing.parent_process() and os.path.exists("fragile"):
            os._exit(1) if self.crash else 1 / 0
        return super().step(action)


class Slide(gymnasium.Env):
    """A puck that is pushed left or right. With a `slip`, its simulator is wrong."""

    observation_space, action_space = Box(-np.inf, np.inf, (1,)), Discrete(2)

    def __init__(self, slip=0.0):
        self.simulator = SlideSimulator(slip)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return np.float32([self.x]), {}

    def step(self, action):
        self.x += 0.2 * action - 0.1
        return np.float32([self.x]), -abs(self.x), abs(self.x) > 1.5, False, {}


class SlideSimulator:
    time_limit, steps_are_random = 1000, False

    def __init__(self, slip):
        self.slip = slip

    def draw_randoms(self, rng, count):
        return rng.uniform(-1, 1, (count, 1))

    def start(self, randoms, xp):
        return randoms

    def observe(self, state, xp):
        return state

    def step(self, state, action, randoms, xp):
        state = state + 0.2 * xp.asarray(action, np.float64) - 0.1 + self.slip
        return state, -xp.abs(state[0]), xp.abs(state[0]) > 1.5


class Lights(gymnasium.Env):
    """A lamp lights up on the left or the right of a picture. Naming its side pays 5."""

    action_space = Discrete(2)

    def __init__(self, in_dict=False):
        self.in_dict, image = in_dict, Box(0, 255, (7, 8, 3), np.uint8)
        self.observation_space = Dict(clock=Box(0, 9, (1,)), image=image) if in_dict else image

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.show(), {}

    def step(self, action):
        reward, self.t = 5.0 * (action == self.side), self.t + 1
        return self.show(), reward, self.t == 4, False, {}

    def show(self):
        image, (row, column) = np.zeros((7, 8, 3), np.uint8), self.np_random.integers((7, 8))
        image[row, column], self.side = (255, 200, 0), column // 4
        return {"clock": np.float32([self.t]), "image": image} if self.in_dict else image


def broken_wrapper(env):
    raise ValueError("no such key")


gymnasium.register("Switches-v0", Switches)
gymnasium.register("Lights-v0", Lights)
gymnasium.register("Brittle-v0", Brittle)
gymnasium.register("Slide-v0", Slide, max_episode_steps=25)
gymnasium.register("Shifting-v0", lambda: Shifting(Doors()))
for kind in (Quiz, Jackpot, Rig, Dice, Doors):
    gymnasium.register(f"{kind.__name__}-v0", kind)
gymnasium.register("Salary-v0", Salary, max_episode_steps=20)
gymnasium.register("Normalized-v0", lambda: NormalizeObservation(Quiz(unit=20, offset=300)))
