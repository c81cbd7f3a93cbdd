"""The programs in examples/ run, and learn."""

import runpy

import pytest


def test_double_dqn_learns_the_starts_value():
    names = runpy.run_module("examples.double_dqn_maze")
    assert names["learned"] == pytest.approx(0.9**3, abs=0.01)


def test_double_q_swings_up():
    names = runpy.run_module("examples.double_q_pendulum")
    assert names["first"] < -900 and names["last"] > -550
