"""--envs, --wrapper, an environment's own simulator, and other spaces, through run_gym.py."""

from pathlib import Path

import pytest
from commands import (
    NETWORK,
    config_of,
    failure,
    in_empty_folder,  # noqa: F401
    refused,
    run,
    summary_of,
)

from agents import checkpoint
from benchmarks.kills import differences

TABLE = "--agent q-learning --eval-every 100 --eval-episodes 2 --no-pictures --horizon 300"
NORMALIZE = "--wrapper gymnasium.wrappers:NormalizeObservation"


@pytest.mark.parametrize(
    ("env", "flags"),
    [
        (f"habits:Quiz-v0 {NORMALIZE}", f"{NETWORK} --n-step 3 --horizon 300 --envs 3"),
        ("Blackjack-v1", f"{TABLE} --envs 4"),
        ("habits:Dice-v0", f"{TABLE} --envs 2"),
    ],
)
def test_several_copies_resume_in_mid_round_as_if_undisturbed(env, flags):
    run(f"gym {env} {flags} --steps 300 --out whole")
    run(f"gym {env} {flags} --steps 133 --out parts")
    assert "episode's start" not in run(f"gym {env} --resume parts --steps 300").err
    assert differences(Path("whole"), Path("parts")) == []
    assert config_of("whole")["processes"] == ("Dice" in env)  # It uses the global generators.
    run(f"gym {env} --evaluate whole --no-pictures --out scored")
    assert summary_of("scored")["greedy_return"] == summary_of("whole")["greedy_return"]


@pytest.mark.parametrize(("crash", "cause"), [("true", "has died"), ("false", "division by zero")])
def test_a_copy_that_fails_in_its_process_gets_one_line_and_the_run_resumes(crash, cause, capfd):
    Path("fragile").touch()
    flags = f"{NETWORK} --driver python --envs 2 --processes --checkpoint-every 50 --out a"
    assert cause in failure(f"gym habits:Brittle-v0 --env-arg crash={crash} {flags}")
    assert "Traceback" not in capfd.readouterr().err
    Path("fragile").unlink()
    run("gym habits:Brittle-v0 --resume a")
    assert (summary_of("a")["resumed_from_step"], summary_of("a")["steps"]) == (100, 200)


def test_the_copies_running_means_reach_the_evaluation_and_the_best_agent():
    flags = f"{NETWORK} --driver python --no-normalize --gamma 0 --lr 0.03 --steps 500 --envs 2"
    run(f"gym habits:Normalized-v0 {flags} --final-episodes 10 --out a")
    run("gym habits:Normalized-v0 --evaluate a/best --no-pictures --out b")
    assert summary_of("a")["greedy_return"] == summary_of("b")["greedy_return"] == 5


def test_copies_that_share_a_simulator_are_refused():
    assert "--processes" in refused(f"gym habits:Rig-v0 {NETWORK} --envs 2")


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        ("nowhere:Wrapper", "cannot import --wrapper nowhere:Wrapper"),
        ("habits:Nothing", "cannot import --wrapper habits:Nothing"),
        ("habits:broken_wrapper", "failed: ValueError: no such key"),
        ("builtins:id", "not an environment"),
        ("Wrapper", "module:Name"),
    ],
)
def test_a_bad_wrapper_gets_one_line(wrapper, cause):
    assert cause in refused(f"gym CartPole-v1 --wrapper {wrapper}")


def test_stored_wrappers_are_imported_only_when_named_again():
    wrappers = "--wrapper gymnasium.wrappers:RecordEpisodeStatistics --wrapper habits:Shifting"
    run(f"gym habits:Doors-v0 {wrappers} {TABLE} --steps 100 --out a")
    for job in ("--resume a", "--evaluate a", "--evaluate a/best"):
        assert "--wrapper=habits:Shifting" in refused(f"gym habits:Doors-v0 {job}")
    run(f"gym habits:Doors-v0 {wrappers} --resume a --steps 200")


@pytest.mark.parametrize(
    "flags", [f"{TABLE} --steps 300 --envs 2 --explain", f"{NETWORK} --lr 0.03"]
)
def test_joint_actions_under_the_observations_mask_are_learned(flags):
    run(f"gym habits:Switches-v0 {flags} --out a")
    assert summary_of("a")["greedy_return"] == 2


def test_an_environments_own_simulator_is_checked_and_then_used():
    assert "does not match" in refused(f"gym habits:Slide-v0 --env-arg slip=0.01 {NETWORK}")
    for driver in ("fused", "python"):
        run(f"gym habits:Slide-v0 {NETWORK} --steps 100 --driver {driver} --out {driver}")
    assert "state" in checkpoint.read("fused")["run"]["driver"]
    fused, python = (
        checkpoint.read(name)["agent"]["memory"]["arrays"] for name in ("fused", "python")
    )
    assert fused[0] == pytest.approx(python[0])
