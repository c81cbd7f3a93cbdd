"""Users' own parts, in Python and from the commands."""

import re
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import ideas
import numpy as np
import pytest
from commands import (
    NETWORK,
    config_of,
    failure,
    in_empty_folder,  # noqa: F401
    refused,
    run,
)
from gymnasium.spaces import Box, Discrete

from agents import DQN, FusedDriver, PythonDriver, checkpoint
from benchmarks.agreement import TOLERANCE, largest_gap, make_drivers

MAZE = f"maze {NETWORK} --driver python"


def test_the_td_loss_as_a_users_gives_the_built_in_weights_at_any_scale_of_reward():
    weights = []
    for loss in ("mse", ideas.td):
        env = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda r: 300 * r)
        settings = {"double": True, "prioritized": True, "n_step": 2, "target_every": 20}
        agent = DQN(env.observation_space, env.action_space, seed=0, loss=loss, **settings)
        PythonDriver(agent, env, 0).run(200)
        weights.append(np.concatenate(list(agent.variables.read(r"eval_net/.*/w").values()), None))
    assert weights[0] == pytest.approx(weights[1], abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "examples.munchausen:loss", "explore": "examples.boltzmann:explore"}
        | {"network": "examples.layer_norm:network", "head": ideas.Bounded, "noisy": True},
        {"quantile": True, "atoms": 5, "risk": 1, "dueling": True, "prioritized": True},
    ],
)
def test_both_drivers_agree(settings):
    assert largest_gap(*make_drivers(**settings)) <= TOLERANCE


def test_a_rule_explores_alike_on_both_drivers_and_keeps_to_the_mask():
    def anything(q, allowed, epsilon):
        return 0 * q + epsilon

    actions = []
    for driver in (PythonDriver, FusedDriver):
        env = gymnasium.make("Taxi-v4")
        agent = DQN(env.observation_space, env.action_space, seed=0, hidden=[4], explore=anything)
        driver(agent, env, 0).run(150)
        actions.append(agent.memory.arrays.a[:150].tolist())
        assert agent.memory.arrays.allowed_next[np.arange(149), actions[-1][1:]].all()
    assert actions[0] == actions[1]


def test_each_dueling_stream_has_a_hidden_layer_and_the_argmax_has_its_own_noise():
    agent = DQN(Box(0, 1, (3,)), Discrete(2), hidden=[5, 7], dueling=True, noisy=True, double=True)
    assert {name[9:-2]: w.shape for name, w in agent.variables.read("eval_net/.*/w").items()} == {
        "hidden_1": (3, 5), "value_hidden": (5, 7), "value": (7, 1),
        "advantage_hidden": (5, 7), "advantage": (7, 2),
    }  # fmt: skip
    agent.store_transition([1, 1, 1], 0, 0.0, [1, 1, 1], False)
    draw = agent.draws.for_learning(1)
    feed_dict = agent.net.feed(agent.memory.sample(draw.uniforms, 1)[1], draw.noises, 0)
    passes = agent.net.run(["q_eval:0", "q_eval_next:0", "q_next:0"], feed_dict)
    assert len({q[0, 0] for q in passes}) == 3


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--loss ideas:column", r"the loss column gives the shape \[B, B\], not \[B\]"),
        ("--loss ideas:alone", "the loss alone must return two things"),
        ("--loss ideas:frozen", "gets no gradient: check the loss frozen"),
        ("--loss ideas:weighted", "the loss weighted makes a tf.Variable"),
        ("--loss ideas:td --agent c51", "the loss td does not go with"),
        ("--loss ideas:td --part-arg scal=2", "names scal, which none"),
        ("--loss ideas:nothing", "cannot import the loss ideas:nothing"),
        ("--loss ideas", "mse, huber or module:name"),
        ("--network ideas:typo", r"the network typo failed at ideas.py:\d+: TypeError"),
        ("--network ideas:variable", "the network variable makes a tf.Variable"),
        ("--target ideas:mean_target", r"the target mean_target gives the shape \[\], not \[B\]"),
        ("--head ideas:td", "the head td failed"),
        *[("--network ideas:keras_layer", "keras_layer uses Keras")] * bool(find_spec("keras")),
    ],
)
def test_a_mistake_gets_one_line_that_names_it_and_makes_no_folder(flags, cause):
    assert re.search(cause, refused(f"{MAZE} {flags}"))


@pytest.mark.parametrize("driver", ["python", "fused"])
def test_bad_numbers_are_traced_to_their_part(driver):
    command = f"{MAZE} --driver {driver}"
    assert "a NaN in the loss not_a_number" in failure(f"{command} --loss ideas:not_a_number")
    assert "the explore negative gave chances" in failure(f"{command} --explore ideas:negative")


def test_a_stored_run_names_its_parts_and_imports_them_only_when_they_are_named_again():
    parts = "--loss ideas:td --head ideas:Bounded"
    shown = run(f"{MAZE} {parts} --part-arg scale=2 --explain --out a").out
    assert "The errors from the loss td" in shown
    assert (config_of("a")["loss"], config_of("a")["part_arg"]) == ("ideas:td", {"scale": 2})
    assert "--loss=ideas:td" in refused("maze --resume a --head ideas:Bounded")
    assert "give --head" in refused("maze --init-from a")
    run(f"maze --resume a {parts} --steps 250")
    run(f"maze --evaluate a/best {parts} --no-pictures")
    with pytest.raises(ValueError, match="pass loss="):
        DQN.load("a", head=ideas.Bounded)


def test_a_name_of_code_in_a_saved_agent_is_never_imported():
    Path("trap.py").write_text("open('sprung', 'w')")
    DQN(Discrete(16), Discrete(4)).save("a")
    state = checkpoint.read("a")
    state["agent"]["settings"] |= {"loss": "trap:f", "network": "trap:f"}
    checkpoint.write("a", state)
    DQN.load("a")
    run("maze --evaluate a --no-pictures")
    assert not Path("sprung").exists()


def test_a_quantile_agent_is_explained_and_drawn():
    flags = "--agent rainbow --quantile --maze dyna --risk 1 --pictures --picture-format svg"
    assert "of its 11 quantiles" in run(f"{MAZE} {flags} --explain --out a").out
    assert "Return quantiles at the start" in Path("a/report.svg").read_text()
