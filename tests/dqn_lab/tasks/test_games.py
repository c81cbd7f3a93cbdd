"""Images from the runners: a maze, MinAtar and Atari."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from commands import (
    NETWORK,
    config_of,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    summary_of,
)
from PIL import Image

from agents import DQN
from dqn_lab.runs.plan import make_plan
from dqn_lab.tasks.gym import games
from dqn_lab.tasks.gym.task import GymTask


def needs(module):
    return pytest.mark.skipif(not find_spec(module), reason=f"{module} is not installed")


def test_a_maze_is_solved_from_its_image():
    run("maze --observation image --no-pictures --out a")
    assert summary_of("a")["solved"]
    assert "eval_net/conv_1/w" in DQN.load("a").variables.by_name


@pytest.mark.parametrize(
    ("game", "shape"),
    [
        pytest.param("MinAtar/Breakout-v0", (10, 10, 4), marks=needs("minatar")),
        pytest.param("ALE/Pong-v5", (4, 84, 84), marks=needs("ale_py")),
    ],
)
def test_a_game_resumes_exactly_and_draws_its_gif(game, shape):
    command = (
        f"gym {game} {NETWORK} --conv 2x4/4 --time-limit 70 --horizon 200 --driver python "
        "--eval-episodes 1 --final-episodes 1"
    )
    run(f"{command} --out whole")
    run(f"{command} --steps 130 --out cut")
    assert "episode's start" not in run("gym --resume cut --steps 200 --pictures").err
    whole, cut = (DQN.load(name) for name in ("whole", "cut"))
    assert (whole.variables.read_packed() == cut.variables.read_packed()).all()
    assert (whole.encoder.observation_space.shape, config_of("cut")["preset"]) == (shape, "tuned")
    with Image.open(Path("cut/policy.gif")) as film:
        assert film.n_frames > 1 and len(film.convert("RGB").getcolors(2**16)) > 2


@needs("ale_py")
def test_a_short_atari_run_spends_no_time_on_evaluations_along_the_way():
    plan = make_plan(GymTask, {"env_id": "ALE/Pong-v5", "steps": 20_000})
    assert plan.run.eval_every > 20_000 and plan.run.driver == "python"


def test_a_missing_game_says_what_to_install(monkeypatch):
    monkeypatch.setattr(games, "find_spec", lambda _: None)
    assert "pip install minatar" in refused("gym MinAtar/Breakout-v0")
    assert "pip install ale-py" in refused("gym ALE/Pong-v5")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("gym habits:Lights-v0 --conv atari", "needs a larger picture than 7x8"),
        ("gym habits:Lights-v0 --memory 100000000", "past the limit of 16 GB"),
        ("gym habits:Lights-v0 --conv 16", "--conv"),
        ("gym CartPole-v1 --device TPU:3", "TPU:3 is not there"),
        ("maze --maze random:101x101 --observation image", "5,000"),
    ],
)
def test_what_cannot_work_is_refused(command, cause):
    assert cause in refused(command)
