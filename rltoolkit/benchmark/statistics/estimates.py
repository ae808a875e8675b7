"""The aggregates of Agarwal et al. (2021), of scores that are (..., seeds, environments) with NaN for no run."""

import numpy as np

from rltoolkit.benchmark.statistics import intervals
from rltoolkit.benchmark.statistics.intervals import TAIL, Estimate, Scale, trimmed_mean
from rltoolkit.core.arrays import Floats

# The share cut from each end, which leaves the middle half.
TRIM = 0.25
SCORES = Scale()
_SHARES = Scale(capped=True)


def interquartile_mean(scores: Floats, scale: Scale = SCORES) -> Estimate:
    """The mean of the middle half of all runs."""
    return trimmed_mean(scores, TRIM, scale)


def mean(scores: Floats, scale: Scale = SCORES) -> Estimate:
    """The mean of the environments' means."""
    return trimmed_mean(scores, 0.0, scale)


def median(scores: Floats, scale: Scale = SCORES) -> Estimate:
    """The median of the environments' means. Its bounds are the medians of their bounds.

    Such a bound fails only if one of the environments in the far half fails its own, so those share the tail.
    """
    count = scores.shape[-1]
    tail = TAIL / (count // 2 + 1)
    return Estimate(*np.median([trimmed_mean(scores[..., [env]], 0.0, scale, tail) for env in range(count)], axis=0))


def optimality_gap(scores: Floats, scale: Scale = SCORES) -> Estimate:
    """The mean of max(1 - score, 0): how far runs fall short of the reference, with no credit for passing it."""
    value, low, high = trimmed_mean(scores, 0.0, scale, top=1.0)
    return Estimate(1 - value, 1 - high, 1 - low)


def profile(scores: Floats, levels: Floats) -> Estimate:
    """For each level, the share of runs that score more."""
    value, low, high = mean(intervals.marked(scores, scores > levels[:, None, None]), _SHARES)
    return Estimate(value, low.clip(0), high)


def probability_of_improvement(ours: Floats, theirs: Floats) -> Estimate:
    """The chance that one of our runs beats one of theirs in a random environment, with a tie counted as half.

    Its variance is that of each side's placements among the other's runs (DeLong et al., 1988).
    """
    our_placements = placements(ours, theirs)
    value = np.nanmean(our_placements, axis=0).mean()
    seeds = min(intervals.fewest_seeds(ours), intervals.fewest_seeds(theirs))
    runs = seeds * ours.shape[-1]
    if seeds < 2 or runs < intervals.FEWEST_RUNS:
        return Estimate.alone(value)
    variance = intervals.variance_of_mean(our_placements) + intervals.variance_of_mean(placements(theirs, ours))
    reach = max(intervals.student(seeds - 1) * np.sqrt(variance) + 1 / (2 * runs), intervals.unseen_share(runs))
    return Estimate(value, np.maximum(value - reach, 0.0), np.minimum(value + reach, 1.0))


def placements(runs: Floats, others: Floats) -> Floats:
    """For each run, the share of the others in its environment that it beats, with a tie counted as half."""
    shares = np.empty(runs.shape)
    for env, (own, column) in enumerate(zip(runs.T, others.T, strict=True)):
        rivals = np.sort(column[~np.isnan(column)])
        shares[:, env] = (rivals.searchsorted(own, "left") + rivals.searchsorted(own, "right")) / (2 * len(rivals))
    shares[np.isnan(runs)] = np.nan
    return shares
