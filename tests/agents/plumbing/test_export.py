"""An exported policy, run by ONNX Runtime in a process without TensorFlow."""

import json

import numpy as np
import pytest
from commands import (
    NETWORK,
    in_empty_folder,  # noqa: F401
    refused,
    run,
)
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten

import agents
from agents import DQN, TabularAgent
from agents.settings import VARIANTS

pytest.importorskip("tf2onnx")
pytest.importorskip("onnxruntime")

RUN_MODEL = """
import json, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession("policy.onnx")
outputs = session.run(None, {"observations": numpy.load("observations.npy")})
assert "tensorflow" not in sys.modules
facts = session.get_modelmeta().custom_metadata_map
print(json.dumps([*(each.tolist() for each in outputs), {k: json.loads(facts[k]) for k in facts}]))
"""
MASKED = Dict(action_mask=MultiBinary(5), day=Discrete(3), stock=Box(200, 300, (2,)))


def as_floats(space, picture):
    return picture


@pytest.fixture
def run_model(fresh_python, tmp_path):
    def run_model(observations):
        np.save("observations.npy", observations)
        return json.loads(fresh_python(RUN_MODEL, tmp_path))

    return run_model


@pytest.mark.parametrize(
    ("agent_type", "space", "actions", "settings", "as_row"),
    [
        (DQN, Box(200, 300, (2, 3)), Discrete(3, start=5), VARIANTS["rainbow"] | {"risk": 1}, None),
        (DQN, Box(1e9, 1e9 + 9, (2,), np.float64), Discrete(3), {}, None),
        (DQN, Box(0, 255, (6, 6, 2), np.uint8), Discrete(3), {"hidden": [8]}, as_floats),
        (DQN, MASKED, MultiDiscrete([3, 2]), {}, flatten),
        (TabularAgent, Tuple([Discrete(3, start=1), Discrete(4)]), Discrete(2), {}, None),
    ],
)
def test_the_model_gives_the_agents_values_and_actions(
    run_model, agent_type, space, actions, settings, as_row
):
    space.seed(0)
    states, agent = (
        [space.sample() for _ in range(120)],
        agent_type(space, actions, seed=0, **settings),
    )
    for s in states if space is MASKED else ():
        s["action_mask"][[1, 4]] = 1
    for step, s in enumerate(states):
        agent.store_transition(s, agent.choose_action(s), 50.0 * (step % 3), s, step % 5 == 0)
        agent.learn()
    agents.export_onnx(agent, "policy.onnx")
    q, chosen, facts = run_model(
        np.float32([as_row(space, s) for s in states]) if as_row else states
    )
    assert np.array(q) == pytest.approx(agent.q_values(states), rel=1e-4, abs=1e-4)
    assert chosen == agent.greedy_actions(states).tolist()
    if space is MASKED:
        assert [(part["part"], part["columns"], part["one_hot"]) for part in facts["layout"]][
            1:
        ] == [
            ("observation['day']", [5, 8], True),
            ("observation['stock']", [8, 10], False),
        ]


def test_a_run_and_an_evaluation_export(run_model):
    run(f"maze {NETWORK} --maze dyna --driver python --out a --export a/last.onnx")
    run("maze --evaluate a/best --no-pictures --export policy.onnx")
    q, _, facts = run_model(np.arange(47))
    assert np.array(q) == pytest.approx(DQN.load("a/best").q_values(range(47)), abs=1e-5)
    assert (facts["action_names"][0], facts["cells"][1]) == ("up", [0, 1])
    assert "no folder" in refused("maze --export b/policy.onnx")
    assert "--seeds" in refused("maze --export policy.onnx --seeds 2")
