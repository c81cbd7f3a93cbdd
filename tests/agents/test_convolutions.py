"""Convolutions, and which observations get them."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from habits import Lights

from agents import DQN, PythonDriver
from agents.plumbing.errors import BadStep
from agents.plumbing.observations import images_in


def shapes_of(agent, pattern):
    return [values.shape for values in agent.variables.read(f"eval_net/{pattern}/w").values()]


def test_a_convolution_worked_by_hand():
    def network(x, layers):
        return layers.conv(x, 1, 2, "edges", stride=3)

    agent = DQN(Box(0, 99, (5, 5), np.uint8), Discrete(4), network=network)
    weights = {"edges/w": [[1], [0], [0], [2]], "edges/b": [0.5], "q/w": np.eye(4)}
    agent.variables.write({f"eval_net/{name}": values for name, values in weights.items()})
    # The patches begin at 0, 3, 15 and 18. Each gives its top left, twice its bottom right, and ½.
    picture = np.arange(25).reshape(5, 5)
    assert agent.q_values([picture]).tolist() == [[12.5, 21.5, 57.5, 66.5]]


@pytest.mark.parametrize(
    ("shape", "convs", "dense"),
    [
        ((10, 10, 4), [(36, 16)], (1024, 128)),  # Young & Tian 2019
        ((4, 84, 84), [(256, 32), (512, 64), (576, 64)], (3136, 512)),  # Mnih et al. 2015
    ],
)
def test_the_default_networks_are_the_papers(shape, convs, dense):
    agent = DQN(Box(0, 255, shape, np.uint8), Discrete(2), memory=10)
    assert (shapes_of(agent, "conv_."), shapes_of(agent, "hidden_.")) == (convs, [dense])


@pytest.mark.parametrize(
    ("space", "layouts"),
    [
        (Box(0, 255, (96, 64, 3), np.uint8), [(1, 96, 64, 3)]),
        (Box(0, 255, (3, 96, 64), np.uint8), [(3, 96, 64, 1)]),
        (Box(0, 1, (10, 10, 7), bool), [(1, 10, 10, 7)]),
        (Box(0, 255, (4, 9, 8, 3), np.uint8), [(4, 9, 8, 3)]),
        (Dict(a=Discrete(3), b=Box(0, 2, (6, 7), np.int8)), [(1, 6, 7, 1)]),
        (Box(-1, 1, (5, 5)), []),  # a table of five cars' features
        (Box(0, 255, (128,), np.uint8), []),
    ],
    ids=str,
)
def test_what_is_an_image(space, layouts):
    assert [image[1:5] for image in images_in(space, "auto")] == layouts


def test_a_seed_gives_the_same_filters():
    def filters(seed):
        agent = DQN(Lights().observation_space, Discrete(2), seed=seed, memory=10)
        return agent.variables.read()["eval_net/conv_1/w"]

    assert np.array_equal(filters(1), filters(1)) and not np.array_equal(filters(1), filters(2))


def test_it_learns_from_an_image_in_a_dict_with_clipped_rewards_on_a_second_device():
    env = Lights(in_dict=True)
    settings = {"gamma": 0.0, "horizon": 600, "clip_rewards": True, "device": "CPU:1", "lr": 0.003}
    agent = DQN(env.observation_space, env.action_space, seed=0, hidden=[16], **settings)
    returns = PythonDriver(agent, env, seed=0).run(600)[:, 1]
    assert np.median(returns[-20:]) == 20  # The score is not clipped,
    assert agent.q_values([env.show()])[0, env.side] == pytest.approx(1, abs=0.2)  # but Q is.
    assert {v.device for v in agent.variables.by_name.values()} == {"/device:CPU:1"}


def test_an_image_that_its_own_type_cannot_hold_is_refused():
    agent = DQN(Lights().observation_space, Discrete(2), memory=10)
    with pytest.raises(BadStep, match=r"holds 0\.5"):
        agent.choose_action(np.full((7, 8, 3), 0.5))


def test_one_picture_has_the_values_that_it_has_in_a_batch():
    """Alone, it passes through the network twice, for oneDNN's sake."""
    space = Box(0, 1, (6, 6, 2), seed=0)
    agent, pictures = DQN(space, Discrete(3), seed=0), [space.sample() for _ in range(3)]
    assert agent.q_values(pictures[1:2]) == pytest.approx(agent.q_values(pictures)[1:2], abs=1e-6)
