"""Settings check themselves, and their schedules run the right way."""

from dataclasses import fields

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from agents import Settings
from agents.plumbing.errors import SettingError
from agents.plumbing.spaces import Encoder
from agents.replay import Replay
from agents.tabular_settings import TabularSettings


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Settings, "gamma", 1.01),
        (Settings, "lr", 0),
        (Settings, "epsilon", -0.1),
        (Settings, "batch_size", 0),
        (Settings, "memory", 2.5),
        (Settings, "n_step", 0),
        (Settings, "hidden", ()),
        (Settings, "hidden", (64, 0)),
        (Settings, "optimizer", "sgd"),
        (Settings, "support", (1, 1)),
        (Settings, "support", (0, np.inf)),
        (Settings, "atoms", 1),
        (Settings, "risk", 1),  # without a distribution
        (TabularSettings, "lr", 1.5),
        (TabularSettings, "gamma", -1),
        (TabularSettings, "first_values", (2, -2)),
    ],
)
def test_a_value_out_of_range_names_its_setting(kind, name, value):
    with pytest.raises(SettingError, match=f"^{name} (must be|needs)"):
        kind(**{name: value})


@pytest.mark.parametrize("kind", [Settings, TabularSettings])
@pytest.mark.parametrize("nonsense", ["many", np.nan, {1: 2}])
def test_every_setting_refuses_nonsense(kind, nonsense):
    for field in fields(kind):
        with pytest.raises(SettingError, match=f"^{field.name} must be"):
            kind(**{field.name: nonsense})


def test_a_misspelt_setting_is_not_ignored():
    with pytest.raises(TypeError, match="prioritised"):
        Settings(prioritised=True)


def test_a_memory_too_large_is_refused_before_it_is_made():
    with pytest.raises(SettingError, match=r"memory of 100,000,000 would take 802\.2 GB"):
        Replay(Settings(memory=10**8), Encoder(Box(0, 1, (1000,)), Discrete(2)))


def test_numpy_numbers_become_plain_ones():
    settings = Settings(memory=np.int64(5), gamma=np.float32(0.5), hidden=[np.int32(3)])
    assert repr((settings.memory, settings.gamma, settings.hidden)) == "(5, 0.5, (3,))"


def test_fault_17_epsilon_and_the_learning_rate_fall_and_beta_rises():
    settings = Settings(horizon=1000, explore_share=0.5, epsilon=0.2, lr=1, lr_decay=0.2)
    steps = np.array([0, 250, 500, 1000, 9000])
    assert settings.epsilon_at(steps) == pytest.approx([1, 0.6, 0.2, 0.2, 0.2])
    assert settings.lr_at(steps) == pytest.approx([1, 0.8, 0.6, 0.2, 0.2])
    assert settings.beta_at(steps) == pytest.approx([0.4, 0.55, 0.7, 1, 1])


def test_weight_noise_takes_the_place_of_epsilon():
    assert Settings(noisy=True).epsilon_at(0) == 0
    assert Settings(noisy=True, epsilon=0.1).epsilon_at(0) == 0.1
