"""The studies' numbers, against published and exact values. They run in this process."""

import math
import re

import numpy as np
import pandas as pd
import pytest

from dqn_lab.errors import RunFailed
from dqn_lab.reports import statistics
from dqn_lab.runs.folder import RunFolder
from dqn_lab.studies import cliffwalk, estimator_bias, importance_sampling, noisy_grid
from dqn_lab.studies.catalogue import STUDIES
from dqn_lab.studies.journal import Journal
from dqn_lab.studies.report import write_report
from dqn_lab.studies.results import Point, Results
from dqn_lab.studies.running import run_seeds


def run(name, **flags):
    study = STUDIES[name](flags)
    runs = {arm: run_seeds(study.arms[arm].run, list(study.seeds)) for arm in study.arms}
    assert not [cause for arm in runs.values() for cause in arm.values() if isinstance(cause, str)]
    results = Results(runs, len(study.seeds), study.plain_mean)
    study.tabulate(results)
    return study, results


def report(study, runs, folder):
    journal = Journal(folder)
    for arm, outcomes in runs.items():
        journal.add(arm, outcomes)
    write_report(study, journal, RunFolder(folder))


def assert_near(results, metric, method, x, reference):
    (row,) = results.rows(metric, method).query("x == @x").itertuples()
    assert abs(row.value - reference) <= 4 * row.error


def test_estimator_bias_matches_the_published_values():
    study, results = run("estimator-bias", seeds=4000)
    for m, bias in {2: 0.564, 4: 1.029, 8: 1.424, 16: 1.766, 32: 2.070, 1024: 3.248}.items():
        assert estimator_bias.expected_maximum(m) == pytest.approx(bias, abs=5e-4)
        assert_near(results, "bias", "single", m, bias)
        assert_near(results, "bias", "double", m, 0)
    assert f"{results.at('bias', 'single').value:.2f}" in study.conclude(results)[0]


def test_max_bias_matches_the_textbook():
    _, results = run("max-bias", seeds=2000)
    for method in ("q-learning", "double-q"):
        assert_near(results, "left_share", method, 1, 0.5)
    assert results.at("left_share", "q-learning", 20).low > 0.9
    assert results.rows("left_share", "double-q")["value"].max() < 0.56
    assert_near(results, "left_share", "q-learning", 300, 0.13)
    assert_near(results, "left_share", "double-q", 300, 0.07)


def test_a_seed_gives_the_same_result_in_any_block():
    def double_q(seeds):
        return run_seeds(STUDIES["max-bias"]({}).arms["double-q"].run, seeds)

    together, alone = double_q([3, 4, 5]), double_q([5])
    assert np.array_equal(together[5]["left_share"], alone[5]["left_share"])
    assert not np.array_equal(together[4]["left_share"], alone[5]["left_share"])


def test_the_noisy_grid_is_worth_what_the_paper_says():
    outcomes, v = noisy_grid.make_outcomes(), np.zeros(9)
    s_next, r, _, terminated = np.moveaxis(outcomes, -1, 0)
    for _ in range(500):
        v = (r + 0.95 * (1 - terminated) * v[s_next.astype(int)]).mean(axis=2).max(axis=1)
    assert v[0] == pytest.approx(0.3627, abs=5e-5)
    assert pytest.approx({"start_value": v[0], "reward_per_step": 0.2}) == noisy_grid.EXACT


def test_on_the_noisy_grid_q_learning_overestimates_and_earns_less():
    _, results = run("noisy-grid", seeds=60)
    assert results.at("start_value", "q-learning").low > 0.3627
    assert results.at("start_value", "double-q").high < 0.3627
    assert results.at("reward_per_step", "double-q").is_above(
        results.at("reward_per_step", "q-learning")
    )


def test_importance_sampling_matches_its_closed_forms():
    _, results = run("importance-sampling", seeds=30)
    for metric in ("normal_mean", "normal_variance", "bandit_mean", "bandit_variance"):
        for method in ("weighted", "unweighted"):
            assert results.errors_off(metric, method, f"{method}, exact") < 4
    assert results.errors_off("replay_value", "prioritized") < 4

    assert_near(results, "normal_variance", "weighted", 1.0, 2 * math.e)
    assert_near(results, "bandit_mean", "weighted", 1.2, 1 / 3)
    assert_near(results, "replay_value", "prioritized", 1.0, 1.0)
    without_floor = 10 / (1 + 9 ** (1 / 1.6))  # (10 − Q)^1.6 = 9·Q^1.6
    assert importance_sampling.resting_value(0) == pytest.approx(without_floor, abs=0.01)


def test_the_cliffwalk_memory_has_one_reward_and_the_exact_values_fit_it():
    transitions, q = cliffwalk.all_transitions(5), cliffwalk.exact_q(5, 0.8)
    assert len(transitions) == 2**6 - 2
    assert sum(r for _, _, r, _, _ in transitions) == 1
    for s, a, r, s_next, terminated in transitions:
        assert q[s, a] == pytest.approx(r + 0.8 * (not terminated) * q[s_next].max())


def test_prioritized_replay_crosses_the_cliffwalk_sooner(monkeypatch, tmp_path):
    monkeypatch.setattr(cliffwalk, "LENGTHS", (2, 6))
    study, results = run("cliffwalk", seeds=5)
    assert results.at("updates", "uniform").low > 2 * results.at("updates", "prioritized").high
    report(study, results.runs, tmp_path)
    assert (tmp_path / "report.png").exists()


def test_the_corridor_has_no_ops_and_exact_values():
    from dqn_lab.studies.corridor import Corridor

    q = Corridor(actions=10, gamma=0.9, epsilon=0).exact_q()
    v = 0.9 ** np.arange(69)[::-1]
    assert q.max(axis=1) == pytest.approx(v)
    assert q[:, 4:] == pytest.approx(np.tile(0.9 * v[:, None], 6))


def test_centring_makes_v_the_mean_of_q(tmp_path):
    study, results = run("dueling", seeds=1, steps=40)
    assert results.rows("mean_advantage", "centred")["value"].abs().max() < 1e-6
    assert results.rows("mean_advantage", "uncentred")["value"].abs().max() > 1e-4
    report(study, results.runs, tmp_path)
    assert (tmp_path / "report.png").exists()


def test_dqn_overestimates_more_than_double_dqn_under_noise():
    arms = STUDIES["overestimation"]({"steps": 5000}).arms
    dqn, double = (
        np.mean([arms[f"{method}, noise 2"].run(seed)["value_bias"][10:] for seed in range(6)])
        for method in ("dqn", "double")
    )
    assert dqn > max(double, 0)


@pytest.mark.parametrize(
    "task", [{}, {"maze": "classic"}, {"maze": "cliff"}, {"env_id": "CartPole-v1"}]
)
def test_each_arm_of_the_ablation_changes_one_thing(task):
    arms = {name: arm.settings for name, arm in STUDIES["ablation"](task).arms.items()}

    def changes(name):
        base = arms[name.split()[0]]
        return {key for key, value in arms[name].items() if value != base[key]}

    assert len(arms) == 16
    for part in ("double", "prioritized", "dueling", "noisy", "distributional", "n-step"):
        expected = {part.replace("-", "_")} | (
            {"epsilon", "epsilon_start"} if part == "noisy" else set()
        )
        assert changes(f"dqn with {part}") == changes(f"rainbow without {part}") == expected
    assert changes("dqn without target net") == {"target_every"}
    assert changes("dqn without replay") == {"memory", "batch_size"}


def made_up_runs(study, measure, level):
    """Flat curves, a little apart for each seed."""
    return {
        arm: {
            seed: dict.fromkeys(
                measure, np.full(len(study.measured_at(arm)), level(arm) + seed / 1000)
            )
            for seed in study.seeds
        }
        for arm in study.arms
    }


def test_the_ablation_says_which_parts_lose(tmp_path, capsys):
    study = STUDIES["ablation"]({"seeds": 4, "eval_every": 4000})
    levels = {"dqn with noisy": 0.1, "dqn with double": 0.2, "dqn with n-step": 0.9, "rainbow": 0.3}
    report(study, made_up_runs(study, study.measures, lambda arm: levels.get(arm, 0.5)), tmp_path)
    printed = capsys.readouterr().out
    assert (
        "gains from n-step and loses by double, noisy; Rainbow depends on no single part" in printed
    )
    assert "Rainbow against DQN: worse" in printed


@pytest.mark.parametrize(
    ("above", "said"),
    [
        ("dqn, noise 0.5", "above Double DQN at noise 0.5\n"),
        ("", "above Double DQN at no noise level"),
    ],
)
def test_overestimation_names_the_noises_where_the_intervals_part(above, said, tmp_path, capsys):
    study = STUDIES["overestimation"]({"seeds": 4, "eval_every": 5000})
    report(study, made_up_runs(study, study.measures, lambda arm: arm == above), tmp_path)
    assert said in capsys.readouterr().out


def test_case_31_a_bias_too_small_to_matter_is_not_too_high(tmp_path, capsys):
    study = STUDIES["overestimation"]({"seeds": 4, "eval_every": 5000})
    runs = made_up_runs(study, ["value_bias"], lambda arm: 0.5 if arm.endswith("2") else 0.004)
    for outcomes in runs.values():
        for measures in outcomes.values():
            measures["optimal_value"] = np.full(2, 0.729)
    report(study, runs, tmp_path)
    assert "5% too high at noise 2, and Double DQN at noise 2." in capsys.readouterr().out


@pytest.mark.parametrize("name", ["estimator-bias", "importance-sampling", "noisy-grid"])
def test_case_31_one_seed_gives_no_verdict(name):
    study, results = run(name, seeds=1)
    finding = "\n".join(study.conclude(results))
    assert "too few seeds" in finding and not re.search(r"\bnan\b", finding)


def test_case_06_equal_arms_have_no_leader(tmp_path, capsys):
    study = STUDIES["sweep"]({"vary": ["memory=20000,30000"], "seeds": 4})
    report(study, made_up_runs(study, study.measures, lambda arm: 1), tmp_path)
    assert "all settings gave the same returns" in capsys.readouterr().out


def test_an_arm_whose_runs_all_fail_keeps_its_rows_and_comes_last(tmp_path, capsys):
    study = STUDIES["sweep"]({"vary": ["lr=0.1,0.2"], "seeds": 4})
    runs = made_up_runs(study, study.measures, lambda arm: 1)
    with pytest.raises(RunFailed, match="4 of 8 runs failed"):
        report(study, runs | {"lr=0.1": dict.fromkeys(range(4), "diverged")}, tmp_path)
    printed = capsys.readouterr()
    assert "lr=0.2 has the highest mean" in printed.out
    assert "no finished run" in printed.out
    assert "lr=0.1: 4 of 4 runs failed: diverged" in printed.err
    table = pd.read_csv(tmp_path / "results.csv")
    missing = table[table["value"].isna()]
    assert set(missing.query("metric != 'beats_first'")["method"]) == {"lr=0.1"}


def test_a_failed_run_does_not_take_its_block_with_it():
    outcomes = run_seeds(
        lambda seed: {"score": [1, 1 / (seed - 1), math.inf if seed == 2 else 0]}, [0, 1, 2]
    )
    assert outcomes[0]["score"].tolist() == [1, -1, 0]
    assert "ZeroDivisionError" in outcomes[1]
    assert outcomes[2] == "its score is not finite"


def test_only_intervals_that_part_give_a_verdict():
    assert Point(2, 1.5, 3).against(Point(1, 0, 1.4)) == "better"
    assert Point(1, 0, 1.4).against(Point(2, 1.5, 3)) == "worse"
    assert Point(2, 1.5, 3).against(Point(1, 0, 1.6)) == "no clear gap"


def test_the_interquartile_mean_ignores_the_outer_quarters():
    values = np.array([[-1000.0], [0], [1], [2], [3], [4], [5], [1000]])
    assert statistics.interquartile_mean(values).value == [2.5]


def test_the_means_interval_covers_the_truth_95_times_in_100():
    _, low, high = statistics.mean(np.random.default_rng(0).standard_normal((10, 4000)))
    assert ((low < 0) & (high > 0)).mean() == pytest.approx(0.95, abs=4 * math.sqrt(0.0475 / 4000))
