"""The maze as a Gymnasium environment."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from maze_env.env import MazeEnv
from maze_env.grid import MazeError
from maze_env.readers import parse_maze

UP, DOWN, RIGHT, LEFT = range(4)


def walk(env, actions):
    env.reset()
    return [env.step(action)[1:4] for action in actions]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"maze": "dyna", "observation": "one-hot"},
        {"maze": "random:9x12", "slip": 0.2, "reward_noise": 1, "random_starts": 0.5},
    ],
)
def test_gymnasiums_own_check(settings):
    check_env(gymnasium.make("maze_env:Maze-v0", **settings).unwrapped)


def test_the_classic_observation_is_the_offset_from_the_goal_column_first():
    env = MazeEnv()
    assert env.reset()[0].tolist() == [-0.5, -0.5]
    seen = [env.step(action)[0].tolist() for action in (UP, RIGHT, DOWN, LEFT, LEFT)]
    assert seen == [[-0.5, -0.5], [-0.25, -0.5], [-0.25, -0.25], [-0.5, -0.25], [-0.5, -0.25]]


def test_the_goal_and_the_pit_pay_and_terminate():
    nothing = (0, False, False)
    assert walk(MazeEnv(), [DOWN, DOWN, RIGHT, RIGHT]) == [*[nothing] * 3, (1, True, False)]
    assert walk(MazeEnv(), [RIGHT, RIGHT, DOWN]) == [*[nothing] * 2, (-1, True, False)]


def test_the_time_limit_truncates_and_does_not_terminate():
    assert walk(MazeEnv(time_limit=2), [UP, UP]) == [(0, False, False), (0, False, True)]
    assert walk(MazeEnv(time_limit=3), [RIGHT, RIGHT, DOWN])[-1] == (-1, True, False)


def test_slipping_goes_to_either_side_and_never_back():
    env = MazeEnv(parse_maze("...\n.S.\n..G"), slip=0.4, observation="one-hot")
    env.reset(seed=0)
    arrivals = Counter()
    for _ in range(4000):
        env.reset()
        arrivals[env.step(UP)[0]] += 1 / 4000
    assert arrivals == pytest.approx({1: 0.6, 3: 0.2, 5: 0.2}, abs=0.04)


def test_only_the_risky_route_has_noisy_rewards():
    env = MazeEnv("risky")
    env.reset(seed=0)
    risky, steady = (
        [sum(r for r, _, _ in walk(env, route)) for _ in range(1000)]
        for route in ([UP, RIGHT, RIGHT, DOWN], [DOWN, RIGHT, RIGHT, UP])
    )
    assert set(steady) == {1}
    assert (np.mean(risky), np.std(risky)) == pytest.approx((1, 0.5), abs=0.07)


def test_random_starts_cover_the_free_cells_alone():
    env = MazeEnv(parse_maze("S.H\n.#.\n..G"), random_starts=1, observation="one-hot")
    starts = {tuple(env.maze.cells[env.reset(seed=seed)[0]]) for seed in range(100)}
    assert starts == {(0, 0), (0, 1), (1, 0), (2, 0), (2, 1)}


def test_renderings_follow_the_agent():
    text, picture = MazeEnv(render_mode="ansi"), MazeEnv(render_mode="rgb_array")
    before = picture.render()
    for env in (text, picture):
        walk(env, [DOWN])
    assert text.render() == "S...\n@.H.\n..G.\n....\n"
    assert (picture.render() != before).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"slip": 1.5}, "slip"),
        ({"reward_noise": -1}, "reward_noise"),
        ({"rewards": "dense"}, "rewards must be one of"),
        ({"observation": "pixels"}, "observation must be"),
        ({"time_limit": 0}, "time_limit"),
        ({"gamma": 1}, "gamma 1 needs a cost per step"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(MazeError, match=message):
        MazeEnv(**settings)


@pytest.mark.parametrize("action", [-1, 4, 1.5, "up"])
def test_an_unknown_action_is_refused(action):
    with pytest.raises(ValueError, match="none of 0 up"):
        walk(MazeEnv(), [action])
