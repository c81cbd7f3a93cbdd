"""Averages over seeds with 95% intervals. `values` is [seeds, points]; each gives [points]."""

from typing import NamedTuple

import numpy as np
import scipy


class Estimate(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def interquartile_mean(values: np.ndarray) -> Estimate:
    """The mean of the middle half, with a bootstrap interval (Agarwal et al. 2021)."""

    def middle_mean(sample: np.ndarray, axis: int) -> np.ndarray:
        return scipy.stats.trim_mean(sample, 0.25, axis=axis)

    value = middle_mean(values, axis=0)
    if len(values) < 2:
        return Estimate(value, value, value)
    result = scipy.stats.bootstrap(
        (values,),
        middle_mean,
        n_resamples=2000,
        batch=max(1, 2_000_000 // values.size),
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return Estimate(value, *result.confidence_interval)


def mean(values: np.ndarray) -> Estimate:
    """The mean with Student's interval, to set beside a published expectation."""
    value = values.mean(axis=0)
    if len(values) < 2:
        return Estimate(value, value, value)
    margin = scipy.stats.t.ppf(0.975, len(values) - 1) * standard_error(values)
    return Estimate(value, value - margin, value + margin)


def standard_error(values: np.ndarray) -> np.ndarray:
    """Of the mean. One seed has none, so it gives NaN."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


def chance_of_beating(ours: np.ndarray, theirs: np.ndarray) -> Estimate:
    """That a run of ours scores above a run of theirs, a tie counting half (Agarwal et al. 2021).

    Each holds a score for each seed, and the bootstrap draws from each apart.
    """

    def share_of_pairs(x: np.ndarray, y: np.ndarray, axis: int) -> np.ndarray:
        ranks = scipy.stats.rankdata(np.concatenate([x, y], axis), axis=axis)[..., : len(ours)]
        return (ranks.mean(axis) - (len(ours) + 1) / 2) / len(theirs)

    value = share_of_pairs(ours, theirs, axis=-1)
    if min(len(ours), len(theirs)) < 2:
        return Estimate(value, value, value)
    how = {
        "n_resamples": 2000,
        "batch": 200,
        "method": "percentile",
        "rng": np.random.default_rng(0),
    }
    result = scipy.stats.bootstrap((ours, theirs), share_of_pairs, **how)
    return Estimate(value, *result.confidence_interval)
