"""Making a Gymnasium environment, the user's own included, fit for the agents."""

import os
import sys
import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TransformAction

from agents.errors import BadSpace, BadStep
from agents.spaces import Coding, check_reward
from dqn_lab.errors import RunFailed, UsageError, describe
from dqn_lab.gym.options import GymOptions

Env = gymnasium.Env[Any, Any]


def make_env(options: GymOptions, **more_arguments: Any) -> Env:
    # Rendering needs no screen and no sound card.
    for name, value in {
        "SDL_VIDEODRIVER": "dummy",
        "SDL_AUDIODRIVER": "dummy",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    }.items():
        os.environ.setdefault(name, value)
    if ":" in options.env_id and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    arguments: dict[str, Any] = {
        "max_episode_steps": options.time_limit,
        "disable_env_checker": True,
    }
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(
                options.env_id, **arguments | (options.env_arg or {}) | more_arguments
            )
        actions, _ = env.action_space, env.observation_space
    except Exception as error:  # the user's module may raise anything
        raise UsageError(f"cannot make {options.env_id}: {describe(error)}") from error
    env = _Reporting(env)
    return env if isinstance(actions, Discrete) else _with_binned_actions(env, options.action_bins)


def try_one_step(env: Env, coding: Coding) -> None:
    """Most faults of an environment show at once, and then no run folder need be made."""
    s, info = env.reset(seed=0)
    coding.encode(s)
    first_allowed = coding.first_action + int(coding.choices(info["action_mask"]).argmax())
    coding.encode(env.step(first_allowed)[0])


def _with_binned_actions(env: Env, bins: int) -> Env:
    space = env.action_space
    if not (isinstance(space, Box) and space.low.size == 1 and space.is_bounded()):
        raise BadSpace(f"actions must be Discrete or one bounded number, not {space}")
    values = np.linspace(space.low, space.high, bins).astype(space.dtype)
    return TransformAction(env, lambda action: values[action].copy(), Discrete(bins))


class _Reporting(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Turns whatever the environment raises into one line."""

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        try:
            s, info = self.env.reset(**arguments)
            return s, {"action_mask": info.get("action_mask")}
        except Exception as error:
            raise RunFailed(f"the environment's reset failed: {describe(error)}") from error

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            s, r, terminated, truncated, info = self.env.step(action)
            rest = bool(terminated), bool(truncated), {"action_mask": info.get("action_mask")}
        except Exception as error:
            raise RunFailed(f"the environment's step failed: {describe(error)}") from error
        try:
            reward = float(np.asarray(r).item())
        except (TypeError, ValueError):
            raise BadStep(f"the reward is {r!r}, not one number") from None
        check_reward(reward)
        return s, reward, *rest

    def close(self) -> None:
        try:
            self.env.close()
        except Exception as error:
            raise RunFailed(f"the environment's close failed: {describe(error)}") from error
