"""Observations, actions and masks of every supported kind, and those that are refused."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from probes import snapshot

from agents import DQN, TabularAgent
from agents.plumbing.errors import BadSpace, BadStep
from agents.plumbing.spaces import Encoder

both_learners = pytest.mark.parametrize("learner", [DQN, TabularAgent])


@both_learners
def test_fault_23_actions_and_states_need_not_start_at_zero(learner):
    quick = {"learn_start": 0, "lr": 0.01} if learner is DQN else {}
    agent = learner(Discrete(2, start=5), Discrete(3, start=-1), seed=0, epsilon=1, **quick)
    chosen = set()
    for s in [5, 6] * 100:
        chosen.add(a := agent.choose_action(s))
        agent.store_transition(s, a, float(a == {5: -1, 6: 1}[s]), s, True)
        agent.learn()
    assert chosen == {-1, 0, 1}
    assert agent.greedy_actions([5, 6]).tolist() == [-1, 1]


@both_learners
@pytest.mark.parametrize("epsilon", [0, 1])
def test_a_masked_action_is_never_chosen(learner, epsilon):
    agent = learner(Discrete(1), Discrete(4), seed=0, epsilon=epsilon, epsilon_start=epsilon)
    for mask in np.int8([[1, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 1]]):
        chosen, allowed = {agent.choose_action(0, mask) for _ in range(50)}, {*mask.nonzero()[0]}
        assert chosen == allowed if epsilon else chosen <= allowed
        assert agent.greedy_actions([0], [mask])[0] in allowed


@pytest.mark.parametrize(
    "space",
    [
        Box(0, 255, (2, 3), np.uint8),
        Box(-1, 1, ()),
        MultiBinary(3),
        MultiDiscrete([2, 3], start=[-1, 4]),
        Tuple([Discrete(3, start=1), Box(-1, 1, (2,))]),
        Dict([("z", Discrete(2)), ("a", Tuple([Box(0, 1, (1,)), MultiBinary(2)]))]),
        Dict({2: Discrete(2), 1: Box(0, 1, (2,))}),
    ],
    ids=["image", "scalar", "binary", "multi-discrete", "tuple", "nested dict", "number keys"],
)
def test_observations_are_flattened_as_gymnasium_does_also_after_loading(space, tmp_path):
    space.seed(0)
    agent = DQN(space, Discrete(2), seed=0, hidden=(8,), memory=10)
    states = [space.sample() for _ in range(5)]
    for s in states:
        assert agent.encoder.encode(s).tolist() == spaces.flatten(space, s).tolist()
        agent.store_transition(s, agent.choose_action(s), 1.0, s, False)
    assert agent.update() > 0
    agent.save(tmp_path)
    assert DQN.load(tmp_path).q_values(states).tolist() == agent.q_values(states).tolist()


@pytest.mark.parametrize(
    ("learner", "observations", "actions", "message"),
    [
        (DQN, Discrete(2), Box(-1, 1, (1,)), "actions must be Discrete"),
        (DQN, spaces.Text(5), Discrete(2), "Text observations are not supported"),
        (DQN, Tuple([spaces.Sequence(Discrete(2))]), Discrete(2), "Sequence observations"),
        (DQN, Discrete(10**8), Discrete(2), "past the limit"),
        (TabularAgent, Box(0, 1, (2,)), Discrete(2), "a table needs Discrete"),
        (TabularAgent, Discrete(10**6), Discrete(100), "limit"),
    ],
)
def test_an_unsupported_space_is_named(learner, observations, actions, message):
    with pytest.raises(BadSpace, match=message):
        learner(observations, actions)


@both_learners
def test_a_bad_step_is_named_and_not_stored(learner):
    agent = learner(Discrete(2), Discrete(2), seed=0)
    good, before = {"s": 0, "a": 0, "r": 0.0, "s_next": 1, "terminated": False}, snapshot(agent)
    for change, message in [
        ({"s": 2}, "observation 2 is not in"),
        ({"s_next": 0.5}, "observation 0.5 is not in"),
        ({"a": -1}, "action -1 is not in"),
        ({"r": np.nan}, "reward is nan"),
        ({"r": 1e39}, "reward is 1e"),
        ({"r": None}, "reward is None"),
        ({"r": np.ones(2)}, "reward is"),
        ({"next_action_mask": [0, 0]}, "allows no action"),
        ({"next_action_mask": [1, 1, 1]}, "mask has shape"),
    ]:
        with pytest.raises(BadStep, match=message):
            agent.store_transition(**good | change)
    assert snapshot(agent) == before


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (Box(0, 1, (2,)), [0, np.nan], "NaN"),
        (Box(0, 1, (2,)), [0, 0, 0], r"shape \(3,\)"),
        (Box(0, 1, (2,)), (np.zeros(2), {}), "does not fit"),  # all that reset() returned
        (Box(0, 1, (2, 3)), np.zeros((3, 2)), r"shape \(3, 2\)"),
        (Dict({"a": Discrete(2)}), {"b": 0}, "does not fit"),
        (Tuple([Discrete(2), Discrete(2)]), (0, 2), "is not in"),
        (Tuple([Discrete(2), Discrete(2)]), (0, -1), "is not in"),
        (Tuple([Discrete(2), Discrete(2)]), (0, 1, 1), "does not fit"),
        (MultiDiscrete([2, 2]), np.array([2, 0]), "does not fit"),
    ],
)
def test_an_observation_that_does_not_fit_is_named(space, observation, message):
    with pytest.raises(BadStep, match=message):
        Encoder(space, Discrete(2)).encode(observation)
