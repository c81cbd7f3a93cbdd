"""A Gymnasium run's pictures."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pandas import DataFrame

from agents.interfaces import Agent
from agents.plumbing.replayable import Env
from dqn_lab.errors import describe, tell
from dqn_lab.reports import plots
from dqn_lab.tasks.gym.scoring import Episode, one_by_one
from dqn_lab.tasks.gym.task import GymTask

GIF_STEPS, STEPS_PER_FAST_FRAME = 200, 2


def draw_run(
    task: GymTask, agent: Agent, title: str, logs: dict[str, DataFrame], report: Path
) -> None:
    distributional = plots.has_distributions(agent)
    figure, axes = plots.panels(title, *((2, 2) if distributional else (1, 3)))
    plots.returns(axes[0], logs)
    plots.evaluations(
        axes[1], logs, "Greedy return", "mean return of an episode", {"greedy_return": "greedy"}
    )
    plots.loss(axes[2], logs)
    if distributional:
        names = [str(agent.encoder.action_at(index)) for index in range(agent.encoder.actions)]
        with task.spare_env() as env:
            plots.distributions(axes[3], agent, Episode.begin(env).s, names)
    plots.save(figure, report)
    if task.renders:
        _draw_gif(task, agent, report.parent)


def _draw_gif(task: GymTask, agent: Agent, folder: Path) -> None:
    """The start of the first evaluation episode."""
    try:
        env = task.reopen_to_render()
        rate = env.metadata.get("render_fps", 30)
        steps_per_frame = STEPS_PER_FAST_FRAME if rate >= 30 else 1
        plots.save_gif(_frames(agent, env, steps_per_frame), folder, steps_per_frame / rate)
    except OSError:
        raise
    except Exception as error:  # the results stand, even if the environment cannot draw itself
        tell(f"no policy.gif, since rendering failed: {describe(error)}")


def _frames(agent: Agent, env: Env, steps_per_frame: int) -> Iterator[np.ndarray]:
    episode = Episode.begin(env)
    while not episode.ended and episode.length < GIF_STEPS:
        if episode.length % steps_per_frame == 0:
            yield np.asarray(env.render())
        episode.step(*one_by_one(agent.greedy_actions([episode.s], [episode.mask])))
    yield np.asarray(env.render())
