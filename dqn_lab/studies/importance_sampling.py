"""Importance sampling: E_p[f] = E_q[(p/q)·f], at a price in variance. Three experiments.

normal   the mean of p = N(0, 1), from samples of q = N(shift, 1)
bandit   a softmax policy's gradient, from the actions of another policy
replay   the mean of the rewards in a prioritized memory, with weights (N·P)^−β
"""

from itertools import product

import numpy as np
import scipy

from agents.prioritized import PRIORITY_FLOOR
from dqn_lab.studies.fixed_memory import filled_memory
from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm, Measures, Study

METHODS = ("weighted", "unweighted")
SAMPLES = 10_000  # for each seed and shift
SHIFTS = np.arange(7) / 5

ARM_REWARDS = np.array([0.0, 1.0, 2.0])
POLICY = np.full(3, 1 / 3)  # π = softmax(θ) at θ = 0
GRADIENTS = ARM_REWARDS * (np.eye(3)[-1] - POLICY[-1])  # r(a)·∂log π(a)/∂θ, for the best arm's θ

MEMORY_REWARDS = np.array([10.0] * 2 + [0.0] * 18)
ALPHA = 0.6
BETAS = np.arange(5) / 4
UPDATES, BATCH_SIZE, STEP_SIZE = 100, 32, 0.2
SHOWN_UPDATES = np.arange(0, UPDATES + 1, 5)


def moments(estimates: np.ndarray, weights: np.ndarray) -> Measures:
    """Both are [shifts, samples]."""
    return {
        "weighted mean": (weights * estimates).mean(axis=1),
        "weighted variance": (weights * estimates).var(axis=1, ddof=1),
        "unweighted mean": estimates.mean(axis=1),
        "unweighted variance": estimates.var(axis=1, ddof=1),
    }


def sample_normal(seed: int) -> Measures:
    shifts = SHIFTS[:, None]
    x = shifts + np.random.default_rng(seed).standard_normal((len(SHIFTS), SAMPLES))
    return moments(x, weights=np.exp(shifts**2 / 2 - shifts * x))  # p(x)/q(x)


def exact_normal() -> Measures:
    return {
        "weighted mean": 0.0,
        "weighted variance": (1 + SHIFTS**2) * np.exp(SHIFTS**2),
        "unweighted mean": SHIFTS,
        "unweighted variance": 1.0,
    }


def behaviour() -> np.ndarray:
    """b(a) ∝ π(a)·exp(−shift·r(a)), which shuns the good arms: [shifts, arms]."""
    leanings = POLICY * np.exp(-SHIFTS[:, None] * ARM_REWARDS)
    return leanings / leanings.sum(axis=1, keepdims=True)


def sample_bandit(seed: int) -> Measures:
    rng, chances = np.random.default_rng(seed), behaviour()
    actions = np.array([rng.choice(len(POLICY), SAMPLES, p=b) for b in chances])
    return moments(GRADIENTS[actions], np.take_along_axis(POLICY / chances, actions, axis=1))


def exact_bandit() -> Measures:
    b, gradient = behaviour(), POLICY @ GRADIENTS
    return {
        "weighted mean": gradient,
        "weighted variance": (POLICY**2 / b) @ GRADIENTS**2 - gradient**2,
        "unweighted mean": b @ GRADIENTS,
        "unweighted variance": b @ GRADIENTS**2 - (b @ GRADIENTS) ** 2,
    }


def learn_from_replay(seed: int) -> Measures:
    """One value Q, moved towards the rewards that prioritized replay draws, for each β."""
    rng, curves = np.random.default_rng(seed), np.zeros((len(BETAS), UPDATES + 1))
    for beta, q in zip(BETAS, curves, strict=True):
        memory = filled_memory([(0, 0, r, 0, True) for r in MEMORY_REWARDS], ALPHA)
        for update in range(UPDATES):
            slots, batch = memory.sample(rng.random(BATCH_SIZE), beta)
            td_errors = batch.r - q[update]
            q[update + 1] = q[update] + STEP_SIZE * np.mean(batch.weight * td_errors)
            memory.reprioritize(slots, td_errors)
    return {
        "final": curves[:, -1],
        "β = 0": curves[0, SHOWN_UPDATES],
        "β = 1": curves[-1, SHOWN_UPDATES],
    }


def resting_value(beta: float) -> float:
    """The Q at which the expected update is 0: Σᵢ pᵢ^(1−β)·δᵢ = 0."""

    def push(q: float) -> float:
        td_errors = MEMORY_REWARDS - q
        return (np.abs(td_errors) + PRIORITY_FLOOR) ** (ALPHA * (1 - beta)) @ td_errors

    return scipy.optimize.brentq(push, MEMORY_REWARDS.min(), MEMORY_REWARDS.max())


class ImportanceSampling(Study):
    name = "importance-sampling"
    shows = "reweighting keeps the mean and inflates the variance; replay without it is biased"
    default_seeds = 100
    seeds_in_a_job = 10
    plain_mean = True
    layout = (2, 3)

    def make_arms(self) -> dict[str, Arm]:
        sampling = {"samples": SAMPLES, "shifts": SHIFTS.tolist()}
        replay = {"alpha": ALPHA, "updates": UPDATES, "batch_size": BATCH_SIZE, "lr": STEP_SIZE}
        return {
            "normal": Arm(sample_normal, sampling),
            "bandit": Arm(sample_bandit, sampling),
            "replay": Arm(learn_from_replay, replay),
        }

    def tabulate(self, results: Results) -> None:
        for arm, exact in {"normal": exact_normal(), "bandit": exact_bandit()}.items():
            for measure, values in exact.items():
                method, moment = measure.split()
                samples = results.samples(arm, measure, len(SHIFTS))
                results.add(f"{arm}_{moment}", method, SHIFTS, samples)
                results.add_exact(f"{arm}_{moment}", SHIFTS, values, f"{method}, exact")
        finals = results.samples("replay", "final", len(BETAS))
        results.add("replay_value", "prioritized", BETAS, finals)
        results.add_exact("replay_value", BETAS, [resting_value(beta) for beta in BETAS])
        for method in ("β = 0", "β = 1"):
            curves = results.samples("replay", method, len(SHOWN_UPDATES))
            results.add("replay_curve", method, SHOWN_UPDATES, curves)

    def conclude(self, results: Results) -> list[str]:
        growth = results.at("normal_variance", "weighted").value
        growth /= results.at("normal_variance", "weighted", 0).value
        lines = [
            f"Reweighting multiplies the variance by {growth:.1f} at a shift of {SHIFTS[-1]}; "
            f"without it, replay learns {results.at('replay_value', 'prioritized', 0).value:.2f} "
            f"for a mean reward of {MEMORY_REWARDS.mean():g}"
        ]
        distances = [results.errors_off("replay_value", "prioritized")]
        for arm in ("normal", "bandit"):
            lines.append(f"  {arm}, at a shift of {SHIFTS[-1]}")
            for moment, method in product(("mean", "variance"), METHODS):
                metric, exact = f"{arm}_{moment}", f"{method}, exact"
                distances.append(results.errors_off(metric, method, exact))
                lines.append(
                    f"    {method} {moment}: {results.at(metric, method):.3f}; "
                    f"exact {results.at(metric, exact).value:.3f}"
                )
        lines.append("  replay")
        for beta in (0, 1):
            lines.append(
                f"    beta {beta}: {results.at('replay_value', 'prioritized', beta):.3f}; "
                f"exact {results.at('replay_value', 'exact', beta).value:.3f}"
            )
        return [*lines, f"  {results.agreement(max(distances))}"]

    def draw(self, results: Results, panels: list[Panel]) -> None:
        shift, lean = "shift of the sampled distribution", "shift of the acting policy"
        for panel, metric, title, x, y in [
            (panels[0], "normal_mean", "The mean of N(0, 1)", shift, "estimated mean"),
            (panels[3], "normal_variance", "", shift, "variance of one sample"),
            (panels[1], "bandit_mean", "A bandit's policy gradient", lean, "estimated gradient"),
            (panels[4], "bandit_variance", "", lean, "variance of one sample"),
        ]:
            panel.bands(metric, METHODS, marker="o")
            panel.exact(metric, "weighted, exact")
            panel.exact(metric, "unweighted, exact", label=None)
            panel.label(title, x, y)
        panels[2].bands("replay_value", ["prioritized"], marker="o")
        panels[2].exact("replay_value")
        panels[2].label("Prioritized replay", "β (0: no weights, 1: full weights)", "final value")
        panels[5].bands("replay_curve", ["β = 1", "β = 0"])
        panels[5].label("", "update", "learned value")
        for panel in (panels[2], panels[5]):
            panel.level(MEMORY_REWARDS.mean(), "mean reward")
