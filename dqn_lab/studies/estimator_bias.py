"""The bias of the maximum of noisy estimates (van Hasselt et al. 2016, Figure 1).

All m actions have the value 0, and each estimate has an independent N(0, 1) error.
"""

import numpy as np
import scipy

from dqn_lab.studies.panel import Panel
from dqn_lab.studies.results import Results
from dqn_lab.studies.study import Arm, Measures, Study

ACTIONS = [2**power for power in range(1, 11)]


def estimate_best_value(seed: int) -> Measures:
    """The single estimator values its own choice. The double one asks a second opinion."""
    q, second_q = np.random.default_rng(seed).standard_normal((2, max(ACTIONS)))
    chosen = [q[:m].argmax() for m in ACTIONS]
    return {"single": q[chosen], "double": second_q[chosen]}


def expected_maximum(m: int) -> float:
    """E[max of m draws from N(0, 1)] = ∫ x·m·φ(x)·Φ(x)ᵐ⁻¹ dx."""
    norm, x = scipy.stats.norm, np.linspace(-10, 10, 2001)
    return float(np.trapezoid(x * m * norm.pdf(x) * norm.cdf(x) ** (m - 1), x))


class EstimatorBias(Study):
    name = "estimator-bias"
    shows = "the maximum of noisy estimates is biased; the double estimator is not"
    default_seeds = 10_000
    seeds_in_a_job = 1000
    plain_mean = True
    layout = (1, 1)

    def make_arms(self) -> dict[str, Arm]:
        return {"estimates": Arm(estimate_best_value, {"actions": ACTIONS})}

    def tabulate(self, results: Results) -> None:
        for method in ("single", "double"):
            results.add("bias", method, ACTIONS, results.samples("estimates", method, len(ACTIONS)))
        results.add_exact("bias", ACTIONS, [expected_maximum(m) for m in ACTIONS], "single, exact")
        results.add_exact("bias", ACTIONS, 0.0, "double, exact")

    def conclude(self, results: Results) -> list[str]:
        lines = [
            f"With {ACTIONS[-1]:,} actions, the single estimator's bias is "
            f"{results.at('bias', 'single').value:.2f}, "
            f"the double's {results.at('bias', 'double').value:.2f}",
            f"{'actions':>9}  {'single':<26}{'exact':<8}double (exact: 0)",
        ]
        for m in ACTIONS:
            single, double = (results.at("bias", method, m) for method in ("single", "double"))
            exact = results.at("bias", "single, exact", m).value
            lines.append(f"{m:>9}  {format(single, '.3f'):<26}{exact:<8.3f}{double:.3f}")
        for method in ("single", "double"):
            off = results.errors_off("bias", method, f"{method}, exact")
            lines.append(f"  {method}: {results.agreement(off)}")
        return lines

    def draw(self, results: Results, panels: list[Panel]) -> None:
        (panel,) = panels
        panel.bands("bias", ["single", "double"], marker="o")
        panel.exact("bias", "single, exact")
        panel.exact("bias", "double, exact", label=None)
        panel.log_scale("x", ticks=ACTIONS)
        panel.label("", "number of actions", "bias of the estimated best value")
