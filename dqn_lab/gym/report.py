"""A Gymnasium run's pictures."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from agents.replayable import Env
from dqn_lab import plots
from dqn_lab.errors import describe, tell
from dqn_lab.gym.scoring import Episode

GIF_STEPS, STEPS_PER_FAST_FRAME = 200, 2


def draw_report(agent: Any, env: Env, title: str, logs: dict[str, DataFrame], folder: Path) -> None:
    distributional = getattr(agent.settings, "distributional", False)
    figure, axes = plots.panels(title, *((2, 2) if distributional else (1, 3)))
    plots.returns(axes[0], logs)
    plots.evaluations(
        axes[1], logs, "Greedy return", "mean return of an episode", {"greedy_return": "greedy"}
    )
    plots.loss(axes[2], logs)
    if distributional:
        names = [str(agent.coding.first_action + index) for index in range(agent.coding.actions)]
        plots.distributions(axes[3], agent, Episode.begin(env, 0).s, names)
    plots.save(figure, folder)


def draw_gif(agent: Any, make_env: Callable[[], Env], folder: Path) -> None:
    """The start of the first evaluation episode."""
    try:
        with make_env() as env:
            rate = env.metadata.get("render_fps", 30)
            steps_per_frame = STEPS_PER_FAST_FRAME if rate >= 30 else 1
            plots.save_gif(_frames(agent, env, steps_per_frame), folder, steps_per_frame / rate)
    except OSError:
        raise
    except Exception as error:  # the results stand, even if the environment cannot draw itself
        tell(f"no policy.gif, since rendering failed: {describe(error)}")


def _frames(agent: Any, env: Env, steps_per_frame: int) -> Iterator[np.ndarray]:
    episode = Episode.begin(env, 0)
    while not episode.ended and episode.length < GIF_STEPS:
        if episode.length % steps_per_frame == 0:
            yield np.asarray(env.render())
        episode.step(int(agent.greedy_actions([episode.s], [episode.mask])[0]))
    yield np.asarray(env.render())
