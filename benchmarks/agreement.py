"""Do the two drivers agree, for all 64 combinations of the six switches?

    python -m benchmarks.agreement

At points along a fused run, the Python driver takes over its state and random numbers.
Both make one step, and all that they then hold is compared. The tests run the same check
on fewer combinations.
"""

import itertools
import sys
from copy import deepcopy
from typing import Any

import numpy as np

from agents import DQN
from agents.fused.driver import FusedDriver
from agents.python_driver import PythonDriver
from agents.threads import use_one_thread
from maze_env.env import MazeEnv

TOLERANCE = 1e-5
SWITCHES = ("double", "prioritized", "dueling", "noisy", "distributional", "n_step")
POINTS, STEPS_BETWEEN = 20, 6
# Small enough that the points meet target copies, ends of episodes and a full memory.
SETTINGS = {"hidden": (16, 16), "gamma": 0.9, "memory": 70, "learn_start": 32, "target_every": 5}
MAZE: dict[str, Any] = {"slip": 0.1, "reward_noise": 0.1, "random_starts": 0.5, "time_limit": 6}


def switched(flags: tuple[int, ...]) -> dict[str, Any]:
    """The settings for one on or off for each of `SWITCHES`."""
    switches = dict(zip(SWITCHES, map(bool, flags), strict=True))
    return switches | {"n_step": 3 if switches["n_step"] else 1}


def make_drivers(observation: str = "coords", **settings: Any) -> tuple[FusedDriver, PythonDriver]:
    """Two equal agents in the same maze, one on each driver."""
    env = MazeEnv("two-pits", observation=observation, **MAZE)
    settings = {"seed": 0, "horizon": 400, **SETTINGS, **settings}
    first, second = (DQN(env.observation_space, env.action_space, **settings) for _ in range(2))
    return FusedDriver(first, env.simulator, seed=0), PythonDriver(second, env, seed=0)


def largest_gap(fused: FusedDriver, python: PythonDriver) -> float:
    """The most that one step differs. It is absolute up to 1, and relative above."""
    gaps = []
    fused.run(fused.agent.settings.learn_start)
    for _ in range(POINTS):
        _hand_over(fused, python)
        for ours, theirs in zip(_after_one_step(fused), _after_one_step(python), strict=True):
            if np.shape(ours) != np.shape(theirs):
                return np.inf
            gaps.append(np.max(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1), initial=0))
        fused.run(STEPS_BETWEEN)
    return float(np.max(gaps))


def _hand_over(fused: FusedDriver, python: PythonDriver) -> None:
    view: Any = python.env
    env, place = view.unwrapped, fused.get_state()
    assert isinstance(env, MazeEnv)
    fused.agent.total_loss = 0.0  # so that one step's loss is compared, not the sum of all
    python.agent.set_state(deepcopy(fused.agent.get_state()))
    view.log.set_state(place["log"])
    env.state, env.elapsed = int(place["state"]), view.log.length
    with view.in_use():
        env.np_random.bit_generator.state = place["rng"]
    view.observation, view.episode_has_ended = env.observe(env.state), False


def _after_one_step(driver: FusedDriver | PythonDriver) -> list[Any]:
    """The episode if it ended, both nets, the optimiser, the memory and its priorities."""
    episodes, state = driver.run(1), driver.agent.get_state()
    variables = [state["variables"][name] for name in sorted(state["variables"])]
    counters = [state[name] for name in ("steps", "updates", "total_loss")]
    memory = [*state["memory"]["arrays"], *state["memory"].get("priorities", [])]
    return [episodes, *variables, *(array.astype(float) for array in memory), *counters]


def main() -> int:
    use_one_thread()  # XLA reads its flags when it first compiles.
    agreeing = 0
    for flags in itertools.product((0, 1), repeat=len(SWITCHES)):
        gap = largest_gap(*make_drivers(**switched(flags)))
        agreeing += gap <= TOLERANCE
        print(f"{gap:.1e}  {' '.join(itertools.compress(SWITCHES, flags)) or 'dqn'}", flush=True)
    print(f"{agreeing} of 64 combinations agree to {TOLERANCE:g}")
    return 0 if agreeing == 64 else 1


if __name__ == "__main__":
    sys.exit(main())
