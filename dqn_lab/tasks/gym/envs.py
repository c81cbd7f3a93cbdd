"""Making a Gymnasium environment, the user's own included, fit for the agents."""

import inspect
import os
import pkgutil
import re
import warnings
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import FrameStackObservation, TransformAction

from agents.plumbing.errors import BadSpace, BadStep, SettingError
from agents.plumbing.naming import search_current_folder
from agents.plumbing.observations import leaves
from agents.plumbing.replayable import Env
from agents.plumbing.spaces import Encoder, check_reward
from dqn_lab.errors import RunFailed, UsageError, describe
from dqn_lab.tasks.gym import games
from dqn_lab.tasks.gym.options import GymOptions
from dqn_lab.tasks.gym.seeding import Seeded, seeded

OLD_INTERFACE = (
    "the environment has the old Gym interface: it must subclass gymnasium.Env, "
    "reset(*, seed=None, options=None) must return (observation, info), "
    "and step must return (observation, reward, terminated, truncated, info)"
)


def make_env(options: GymOptions, seed: int, **more_arguments: Any) -> Env:
    """One seed gives one environment, also if its constructor draws a map."""
    # Rendering needs no screen and no sound card.
    for name, value in {
        "SDL_VIDEODRIVER": "dummy",
        "SDL_AUDIODRIVER": "dummy",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    }.items():
        os.environ.setdefault(name, value)
    module, _, _ = options.env_id.rpartition(":")
    if module or options.wrapper:
        search_current_folder()
    arguments: dict[str, Any] = {
        "max_episode_steps": options.time_limit,
        "disable_env_checker": True,
    } | (options.env_arg or {})
    arguments |= more_arguments
    try:
        with warnings.catch_warnings(action="ignore"):
            # Importing a wrapper may be what registers the environment.
            wrappers = [(name, _find_wrapper(name)) for name in options.wrapper or ()]
            if module:
                with seeded(0):
                    import_module(module)
            if family := games.family_of(options.env_id):
                games.register(family)
            with seeded(seed):
                if family and options.preprocess:
                    env = games.make_game(family, options.env_id, arguments)
                else:
                    env = gymnasium.make(options.env_id, **arguments)
                for name, wrapper in wrappers:
                    env = _wrap(env, name, wrapper)
        actions, _ = env.action_space, env.observation_space
    except UsageError:
        raise
    except Exception as error:  # the user's module may raise anything
        if "must inherit from the gymnasium.Env" in str(error) or "`gym.Env`" in str(error):
            raise UsageError(OLD_INTERFACE) from error
        raise UsageError(f"cannot make {options.env_id}: {describe(error)}") from error
    env = Seeded(_Reporting(_stacked(env, options.frame_stack)))
    return _with_binned_actions(env, options.action_bins) if isinstance(actions, Box) else env


def check_arguments(env: Env, arguments: dict[str, Any]) -> None:
    """Any text counts as true, so `is_slippery=no` would do the opposite of what it says."""
    for name, parameter in inspect.signature(type(env.unwrapped).__init__).parameters.items():
        if isinstance(parameter.default, bool) and isinstance(arguments.get(name), str):
            raise UsageError(f"--env-arg {name} must be true or false, not {arguments[name]!r}")


def try_one_step(env: Env, encoder: Encoder) -> None:
    """Most faults of an environment show at once, and then no run folder need be made."""
    s, info = env.reset(seed=0)
    allowed = encoder.allowed(info.get("action_mask"), encoder.encode(s))
    encoder.encode(env.step(encoder.action_at(allowed.argmax()))[0])


def _find_wrapper(name: str) -> Any:
    try:
        with seeded(0):
            return pkgutil.resolve_name(name)
    except Exception as error:
        raise UsageError(f"cannot import --wrapper {name}: {describe(error)}") from error


def _wrap(env: Env, name: str, wrapper: Any) -> Env:
    try:
        wrapped = wrapper(env)
    except Exception as error:
        raise UsageError(f"--wrapper {name} failed: {describe(error)}") from error
    if not isinstance(wrapped, gymnasium.Env):
        raise UsageError(f"--wrapper {name} gave a {type(wrapped).__name__}, not an environment")
    return wrapped


def _stacked(env: Env, frames: int) -> Env:
    if frames == 1:
        return env
    if "['action_mask']" in dict(leaves(env.observation_space)):
        raise SettingError("frame_stack", "would stack the observation's action_mask too")
    return FrameStackObservation(env, frames)


def _with_binned_actions(env: Env, bins: int) -> Env:
    space = env.action_space
    if not (isinstance(space, Box) and space.low.size == 1 and space.is_bounded()):
        raise BadSpace(f"a Box of actions must be one bounded number, not {space}")
    values = np.linspace(space.low, space.high, bins).astype(space.dtype)
    return TransformAction(env, lambda action: values[action].copy(), Discrete(bins))


class _Reporting(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Turns whatever the environment raises into one line."""

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        try:
            result = self.env.reset(**arguments)
        except Exception as error:
            if re.search("unexpected keyword argument '(seed|options)'", str(error)):
                raise UsageError(OLD_INTERFACE) from error
            raise RunFailed(f"the environment's reset failed: {describe(error)}") from error
        match result:
            case (s, Mapping() as info):
                return s, _mask_in(info)
        raise UsageError(OLD_INTERFACE)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            s, r, terminated, truncated, info = self.env.step(action)
            rest = bool(terminated), bool(truncated), _mask_in(info)
        except Exception as error:
            if "(expected 5, got 4)" in str(error):  # here, or in one of Gymnasium's wrappers
                raise UsageError(OLD_INTERFACE) from error
            raise RunFailed(f"the environment's step failed: {describe(error)}") from error
        try:
            reward = float(np.asarray(r).item())
        except TypeError, ValueError:
            raise BadStep(f"the reward is {r!r}, not one number") from None
        check_reward(reward)
        return s, reward, *rest

    def close(self) -> None:
        try:
            self.env.close()
        except Exception as error:
            raise RunFailed(f"the environment's close failed: {describe(error)}") from error


def _mask_in(info: Mapping[str, Any]) -> dict[str, Any]:
    return {} if info.get("action_mask") is None else {"action_mask": info["action_mask"]}
