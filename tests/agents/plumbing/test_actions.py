"""Actions of several parts, masks inside observations, and tables on tuples."""

from itertools import product

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from hypothesis import given
from hypothesis import strategies as st

from agents import DQN, TabularAgent
from agents.plumbing.actions import actions_of
from agents.plumbing.errors import BadSpace, BadStep


@given(
    st.lists(st.tuples(st.integers(1, 4), st.integers(-2, 2)), min_size=1, max_size=3), st.data()
)
def test_each_combination_has_one_index_and_is_allowed_if_all_its_parts_are(parts, data):
    sizes, starts = zip(*parts, strict=True)
    actions = actions_of(MultiDiscrete(sizes, start=starts))
    combinations = list(product(*(range(start, start + size) for size, start in parts)))
    assert list(map(tuple, actions.at(np.arange(actions.count)))) == combinations
    assert list(map(actions.index_of, combinations)) == list(range(actions.count))
    masks = tuple(data.draw(st.lists(st.booleans(), min_size=n, max_size=n)) for n in sizes)
    assert actions.allowed(masks).tolist() == list(map(all, product(*masks)))


def test_bad_joint_actions_are_refused():
    with pytest.raises(BadSpace, match="8,192 combinations"):
        actions_of(MultiBinary(13))
    with pytest.raises(BadStep, match="is not in"):
        actions_of(MultiBinary(2)).index_of([0, 2])


@pytest.mark.parametrize("agent_type", [DQN, TabularAgent])
def test_a_mask_in_the_observation_holds_and_survives_saving(agent_type, tmp_path):
    space = Dict(a=Discrete(3), action_mask=MultiBinary(6), z=Discrete(2))
    agent_type(space, MultiBinary(3), seed=0, epsilon=0.5).save(tmp_path)
    agent, s = agent_type.load(tmp_path), {"a": 2, "action_mask": [0, 1, 1, 1, 1, 0], "z": 0}
    chosen = [agent.choose_action(s) for _ in range(40)] + list(agent.greedy_actions([s]))
    assert all(a in MultiBinary(3) for a in chosen)
    assert {tuple(a) for a in chosen} == {(1, 0, 0), (1, 1, 0)}
    if agent_type is DQN:
        agent.store_transition(s, chosen[0], 0.0, s, False)
        assert agent.memory.arrays.allowed_next[0].tolist() == [0, 0, 0, 0, 1, 0, 1, 0]


def test_a_table_has_a_row_for_each_combination_of_discrete_parts():
    space = Tuple([Discrete(3, start=-1), MultiDiscrete([2, 4])])
    agent = TabularAgent(space, Discrete(2))
    states = [(a, [b, c]) for a, b, c in product((-1, 0, 1), range(2), range(4))]
    assert agent.encoder.encode_each(states)[:, 0].tolist() == list(range(24))
    with pytest.raises(BadStep):
        agent.choose_action((2, [0, 0]))
    with pytest.raises(BadSpace, match="a table needs Discrete"):
        TabularAgent(Tuple([Discrete(2), Box(0, 1)]), Discrete(2))
