"""A trimmed mean of few runs, with a 95% interval that keeps its coverage.

Scores are (..., seeds, environments), with NaN where there is no run. Environments weigh the same, however many runs
each has. Leading axes, such as the points of a curve, are kept.

The interval reaches, on each side, as far as the widest of these:

- Student's, for the spread that the seeds show, after one run has gone the other way (a correction for continuity).
  For a trimmed mean the variance is Tukey and McLaughlin's, of winsorised scores.
- A binomial bound, for what they do not show. All N runs may miss an outcome whose share is up to 1 - tail^(1/N). So
  the mean is taken again with that share of the best runs failing, and with that share of the worst succeeding.
- Woodruff's, for what trimming hides: the same, for the doubt about what share of runs lies beyond each cut.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from rltoolkit.core.arrays import Bools, Floats

# The chance of missing on each side.
TAIL = 0.025
# With fewer runs, the binomial bound is the whole scale whatever they scored.
FEWEST_RUNS = 3
# With nothing trimmed, fewer runs too often miss a long tail.
FEWEST_RUNS_UNTRIMMED = 5
# Where nothing says what failure or success would score, the runs must be enough to show both.
FEWEST_RUNS_WITHOUT_SCALE = 10
# In a long tail, an unseen run may pass the N seen ones by 1 + (this / N)^2 times their spread. Set by simulation.
_FEW_RUNS = 8


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN where the runs cannot support one."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def alone(cls, value: Floats) -> "Estimate":
        return cls(value, value * np.nan, value * np.nan)


@dataclass(frozen=True)
class Scale:
    """What a run scores if it fails, and if it succeeds; NaN if unknown. `capped`: no agent can beat `success`."""

    failure: float = 0.0
    success: float = 1.0
    capped: bool = False

    def fewest_runs(self, trimmed: bool = True) -> int:
        """For an interval. Each environment also needs two."""
        if not self.success > self.failure:
            return FEWEST_RUNS_WITHOUT_SCALE
        return FEWEST_RUNS if trimmed else FEWEST_RUNS_UNTRIMMED


def trimmed_mean(scores: Floats, trim: float, scale: Scale, tail: float = TAIL, top: float = np.inf) -> Estimate:
    """With the share `trim` of the runs, rounded down, cut from each end, and no score counting for more than `top`."""
    counted = np.minimum(scores, top)
    runs = _Sorted.of(counted)
    count = runs.values.shape[-1]
    cut = int(trim * count)
    value = runs.shifted(cut / count)
    seeds = fewest_seeds(scores)
    if seeds < 2 or seeds * scores.shape[-1] < scale.fewest_runs(trim > 0):
        return Estimate.alone(value)

    kept = count - 2 * cut
    least_kept = runs.values[..., cut, None, None]
    most_kept = runs.values[..., -cut - 1, None, None]
    variance = variance_of_mean(counted.clip(least_kept, most_kept)) * count * (count - 1) / (kept * (kept - 1))
    reach = student(min(seeds, kept) - 1, tail) * np.sqrt(variance)
    one_run = 1 / (seeds * scores.shape[-1])
    unseen = unseen_share(seeds * scores.shape[-1], tail)
    floor, ceiling = np.minimum(_extremes(scores, scale, long_tails=cut == 0), top)
    lows = [value, runs.shifted(trim, -one_run, floor) - reach, runs.shifted(trim, -unseen, floor)]
    highs = [value, runs.shifted(trim, one_run, ceiling) + reach, runs.shifted(trim, unseen, ceiling)]
    if cut:
        variances = [variance_of_mean(marked(scores, side)) for side in (counted < least_kept, counted > most_kept)]
        doubt = special.ndtri(1 - tail) * np.sqrt(np.max(variances, axis=0)) + one_run
        lows.append(runs.shifted(trim, -doubt, runs.values[..., 0]))
        highs.append(runs.shifted(trim, doubt, runs.values[..., -1]))
    highest = ceiling if scale.capped else top
    return Estimate(value, np.min(lows, axis=0), np.minimum(np.max(highs, axis=0), highest))


def variance_of_mean(scores: Floats) -> Floats:
    """Of the mean of the environments' means.

    A seed's runs share their random numbers, and may err together. So this is the larger of the variances with runs
    taken as independent, and with each seed's deviations added up before they are squared.
    """
    counts = _present(scores).sum(axis=0)
    means = np.nansum(scores, axis=-2, keepdims=True) / counts
    deviations = np.nan_to_num(scores - means) / (np.sqrt(counts * np.maximum(counts - 1, 1)) * scores.shape[-1])
    by_run = (deviations**2).sum(axis=(-2, -1))
    by_seed = (deviations.sum(axis=-1) ** 2).sum(axis=-1)
    return np.asarray(np.maximum(by_run, by_seed))


def unseen_share(runs: int, tail: float = TAIL) -> float:
    """An outcome with this share is missed by all the runs with probability `tail`."""
    return float(1 - tail ** (1 / runs))


def student(degrees_of_freedom: int, tail: float = TAIL) -> float:
    return float(special.stdtrit(degrees_of_freedom, 1 - tail))


def fewest_seeds(scores: Floats) -> int:
    """The runs in the environment that has fewest."""
    return int(_present(scores).sum(axis=0).min())


def marked(scores: Floats, marks: Bools) -> Floats:
    """1 for a marked run, 0 for another, and NaN where there is none."""
    return np.where(np.isnan(scores), np.nan, marks)


class _Sorted(NamedTuple):
    """All runs in order, along the last axis. Run i stands for the quantiles from edges[i] to edges[i + 1]."""

    values: Floats
    edges: Floats

    @classmethod
    def of(cls, scores: Floats) -> "_Sorted":
        present = _present(scores)
        weights = present / (present.sum(axis=0) * scores.shape[-1])
        values = scores[..., present]
        order = values.argsort(axis=-1)
        edges = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        edges[..., 1:] = weights[present][order].cumsum(axis=-1)
        return cls(np.take_along_axis(values, order, axis=-1), edges)

    def shifted(self, trim: float, share: Floats | float = 0.0, outcome: Floats | None = None) -> Floats:
        """The trimmed mean, had this share of the worst runs (if negative, of the best) scored `outcome`."""
        start = np.asarray(trim + share)[..., None]
        width = 1 - 2 * trim
        weights = np.diff(self.edges.clip(start, start + width), axis=-1) / width
        # Taken about one run's score, the mean of runs that agree is exact.
        centre = self.values[..., self.values.shape[-1] // 2]
        result = centre + (weights * (self.values - centre[..., None])).sum(axis=-1)
        if outcome is not None:
            result += (1 - weights.sum(axis=-1)) * (outcome - centre)
        return np.asarray(result)


def _extremes(scores: Floats, scale: Scale, long_tails: bool) -> Floats:
    """The worst and the best that an unseen run is taken to score, along a new first axis.

    An environment's spread is its range less its widest gap, which between failure and success is no sign of a tail.
    """
    worst = np.fmin.reduce(scores, axis=-2)
    best = np.fmax.reduce(scores, axis=-2)
    if long_tails:
        gaps = np.nan_to_num(np.diff(np.sort(scores, axis=-2), axis=-2))
        spread = gaps.sum(axis=-2) - gaps.max(axis=-2)
        overshoot = spread * (1 + (_FEW_RUNS / _present(scores).sum()) ** 2)
        worst -= overshoot
        if not scale.capped:
            best += overshoot
    return np.array([np.fmin(scale.failure, worst.min(axis=-1)), np.fmax(scale.success, best.max(axis=-1))])


def _present(scores: Floats) -> Bools:
    """(seeds, environments): where there is a run. It is the same all along the leading axes."""
    first = scores[(0,) * (scores.ndim - 2)]
    return np.asarray(~np.isnan(first))
