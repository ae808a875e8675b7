"""Statistics for few runs, after Agarwal et al. (2021). Scores are a list with an array of runs for each task."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from rltoolkit.core.arrays import Floats

# Enough that an interval's ends move by about a hundredth of its width from one seed to another.
_RESAMPLES = 5000
_CONFIDENCE = 0.95
# The share cut from each end, which leaves the middle half.
TRIM = 0.25


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN where a task has a single run."""

    value: float
    low: float
    high: float


def interquartile_mean(scores: Sequence[Floats]) -> Estimate:
    """The mean of the middle half of all runs."""
    return _bootstrap(lambda *tasks: stats.trim_mean(np.concatenate(tasks, axis=-1), TRIM, axis=-1), scores)


def probability_of_improvement(ours: Sequence[Floats], theirs: Sequence[Floats]) -> Estimate:
    """The chance that one of our runs beats one of theirs on a random task, with a tie counted as half."""

    def probability(*groups: Floats) -> Floats:
        pairs = zip(groups[: len(ours)], groups[len(ours) :], strict=True)
        return np.asarray(np.mean([_chance_to_beat(mine, other) for mine, other in pairs], axis=0))

    return _bootstrap(probability, [*ours, *theirs])


def _chance_to_beat(mine: Floats, other: Floats) -> Floats:
    """Mann and Whitney's U over the number of pairs, along the last axis."""
    count = mine.shape[-1]
    ranks = stats.rankdata(np.concatenate([mine, other], axis=-1), axis=-1)
    mean_rank = ranks[..., :count].mean(axis=-1)
    return np.asarray((mean_rank - (count + 1) / 2) / other.shape[-1])


def _bootstrap(statistic: Callable[..., Floats], groups: Sequence[Floats]) -> Estimate:
    """The percentile interval, resampling each group apart (a stratified bootstrap)."""
    value = float(statistic(*groups))
    if min(map(len, groups)) < 2:
        return Estimate(value, np.nan, np.nan)
    interval = stats.bootstrap(
        groups,
        lambda *resamples, axis: statistic(*resamples),  # SciPy always puts the runs on the last axis.
        n_resamples=_RESAMPLES,
        vectorized=True,
        confidence_level=_CONFIDENCE,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(value, float(interval.low), float(interval.high))
