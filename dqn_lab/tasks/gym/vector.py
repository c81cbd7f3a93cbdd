"""`--envs N`: a vector environment whose copies can be saved and brought back."""

import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper

from agents.plumbing.episodes import EpisodeLog
from agents.plumbing.replayable import Env, Recorded, restore
from agents.plumbing.spaces import Encoder
from dqn_lab.errors import FAILURES, REFUSALS, RunFailed, describe
from dqn_lab.tasks.gym.envs import make_env
from dqn_lab.tasks.gym.options import GymOptions
from dqn_lab.tasks.gym.snapshot import Snapshots
from dqn_lab.tasks.task import Values


class EnvCopies(VectorWrapper):
    """All are made from one seed, so that they have one map. Their episodes differ."""

    def __init__(self, options: GymOptions, seed: int, encoder: Encoder, with_core: bool) -> None:
        makers = [
            partial(_make_copy, options, seed, encoder, with_core, os.getpid())
        ] * options.envs
        how: Values = {"copy": False, "autoreset_mode": AutoresetMode.SAME_STEP}
        self._in_processes = options.processes
        with self._one_line():
            super().__init__(
                AsyncVectorEnv(makers, shared_memory=False, context="spawn", **how)
                if options.processes  # TensorFlow does not survive a fork.
                else SyncVectorEnv(makers, **how)
            )

    @contextmanager
    def _one_line(self) -> Iterator[None]:
        try:
            if not self._in_processes:
                yield
                return
            with warnings.catch_warnings(action="ignore"):  # Gymnasium's hold the traceback.
                yield
        except (EOFError, ConnectionError) as error:
            raise RunFailed("the process of one of the environment's copies has died") from error
        except FAILURES + REFUSALS:
            raise
        except Exception as error:
            raise RunFailed(f"the environment's copies failed: {describe(error)}") from error

    def reset(self, **arguments: Any) -> Any:
        with self._one_line():
            return self.env.reset(**arguments)

    def step(self, actions: Any) -> Any:
        with self._one_line():
            return self.env.step(actions)

    def read(self, name: str) -> list[Any]:
        """An attribute of each `_Copy`."""
        with self._one_line():
            return list(self.env.get_attr(name))  # type: ignore[attr-defined]

    def get_state(self) -> list[Values]:
        return self.read("saved_state")

    def set_state(self, states: list[Values]) -> bool:
        with self._one_line():
            self.env.set_attr("saved_state", states)  # type: ignore[attr-defined]
        return all(self.read("is_exact"))

    def close(self, **_: Any) -> None:
        """If a copy has failed, the others' processes are stopped."""
        with warnings.catch_warnings(action="ignore"), suppress(Exception):
            self.env.close(**{"timeout": 5} if self._in_processes else {})
        for process in getattr(self.env, "processes", ()):
            process.kill()
        self.env.closed = True


class _Copy(Recorded):
    """Its state is an attribute, which a vector environment can read and set in any process."""

    def __init__(self, env: Env, encoder: Encoder, with_core: bool) -> None:
        super().__init__(env, encoder)
        self._snapshots, self._with_core = Snapshots(env), with_core
        self.is_exact = False

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        self.log = EpisodeLog()
        return super().reset(**arguments)

    @property
    def data(self) -> Any:
        return self._snapshots.take(self.env, self._with_core)

    @property
    def saved_state(self) -> Values:
        return {"episode": self.get_state(), "data": self.data}

    @saved_state.setter
    def saved_state(self, state: Values) -> None:
        put_data_back = partial(self._snapshots.put_back, self.env, state["data"], self._with_core)
        self.is_exact = restore(self, state["episode"], put_data_back)


class _Unmade(gymnasium.Env[Any, Any]):
    """Gymnasium passes on an error in `reset`, but not one in a constructor."""

    def __init__(self, encoder: Encoder, error: Exception) -> None:
        self.observation_space, self.action_space = encoder.observation_space, encoder.action_space
        self._error = error

    def reset(self, **_: Any) -> Any:
        raise RunFailed(describe(self._error))


def _make_copy(
    options: GymOptions, seed: int, encoder: Encoder, with_core: bool, parent: int
) -> Env:
    if os.getpid() == parent:
        return _Copy(make_env(options, seed), encoder, with_core)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run still needs it to save.
    try:
        return _Copy(make_env(options, seed), encoder, with_core)
    except REFUSALS as error:
        return _Unmade(encoder, error)
