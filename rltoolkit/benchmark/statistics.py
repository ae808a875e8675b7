"""Statistics for few runs, after Agarwal et al. (2021). Scores are a list with an array of runs for each task."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from rltoolkit.arrays import Floats

_RESAMPLES = 5000


class Estimate(NamedTuple):
    """A value and its 95% interval, which is NaN where a task has a single run."""

    value: float
    low: float
    high: float


def interquartile_mean(scores: Sequence[Floats]) -> Estimate:
    """The mean of the middle half of all runs."""
    return _bootstrap(lambda *tasks: stats.trim_mean(np.concatenate(tasks, axis=-1), 0.25, axis=-1), scores)


def probability_of_improvement(ours: Sequence[Floats], theirs: Sequence[Floats]) -> Estimate:
    """The chance that one of our runs beats one of theirs on a random task, with a tie counted as half."""

    def chance(*groups: Floats) -> Floats:
        wins = []
        for mine, other in zip(groups[: len(ours)], groups[len(ours) :], strict=True):
            count, ranks = mine.shape[-1], stats.rankdata(np.concatenate([mine, other], axis=-1), axis=-1)
            wins.append((ranks[..., :count].mean(axis=-1) - (count + 1) / 2) / other.shape[-1])
        return np.asarray(np.mean(wins, axis=0))

    return _bootstrap(chance, [*ours, *theirs])


def _bootstrap(statistic: Callable[..., Floats], groups: Sequence[Floats]) -> Estimate:
    """The percentile interval, resampling each group apart (a stratified bootstrap)."""
    value = float(statistic(*groups))
    if min(map(len, groups)) < 2:
        return Estimate(value, np.nan, np.nan)
    rng = np.random.default_rng(0)
    low, high = np.percentile(
        statistic(*(rng.choice(group, (_RESAMPLES, len(group))) for group in groups)), [2.5, 97.5]
    )
    return Estimate(value, float(low), float(high))
