"""Whether one agent beats another, by an exact rank test on seeds, and how many more seeds would show it.

Each seed is summed up by the mean rank of its runs, among both agents' runs in each environment. If the agents are
alike, every way of dealing the seeds between them is as likely as the real one (Wilcoxon, 1945). Two seeds against two
can be dealt in six ways, so they never show a difference.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from rltoolkit.benchmark.statistics import estimates
from rltoolkit.benchmark.statistics.intervals import Estimate, fewest_seeds
from rltoolkit.core.arrays import Bools, Floats, Ints

# The chance of any false claim in a family of comparisons.
LEVEL = 0.05
# The chance that the seeds which we advise will show a difference that is as large as it looks.
POWER = 0.8
# A difference that would need more seeds is too small to speak of.
MOST_SEEDS = 1000
# Past this many seeds in all, counting every deal is slow and the normal approximation is close.
_MOST_DEALT = 60
# Mean ranks that differ only by rounding must tie.
_RANK_DECIMALS = 9


class Side(NamedTuple):
    """An agent's scores, as (seeds, environments) with NaN for no finished run, and where its runs failed."""

    scores: Floats
    failed: Bools


@dataclass(frozen=True)
class Difference:
    """Of one agent from another.

    Attributes:
        chance: The probability of improvement.
        p_value: Two-sided, and corrected for the family.
        verdict: 1 if the first is shown to be better, -1 if worse, and else 0.
        more_seeds: About how many more each agent needs to settle it. None if it is settled, or looks like a tie.
    """

    chance: Estimate
    p_value: float
    verdict: int
    more_seeds: int | None

    def reversed(self) -> "Difference":
        value, low, high = self.chance
        return Difference(Estimate(1 - value, 1 - high, 1 - low), self.p_value, -self.verdict, self.more_seeds)


def compare(pairs: Sequence[tuple[Side, Side]], family: int | None = None) -> list[Difference]:
    """`family` is the number of comparisons from which these were picked, if they are not all of them."""
    family = family or len(pairs)
    chances = [estimates.probability_of_improvement(ours.scores, theirs.scores) for ours, theirs in pairs]
    tests = [_test(*pair, chance) for pair, chance in zip(pairs, chances, strict=True)]
    corrected = holm(np.array([test.p_value for test in tests]), family)
    differences = []
    for chance, test, p_value in zip(chances, tests, corrected.tolist(), strict=True):
        # The test is of agents that are alike. One that is merely steadier can fool it, but not the interval too.
        clear = chance.low > 0.5 or chance.high < 0.5 or chance.value in (0, 1)
        if p_value <= LEVEL and clear and test.lead > 0.5:
            differences.append(Difference(chance, p_value, int(np.sign(chance.value - 0.5)), None))
        else:
            differences.append(Difference(chance, p_value, 0, _more_seeds(test, LEVEL / family)))
    return differences


def holm(p_values: Floats, family: int) -> Floats:
    """The smallest p-value times `family`, the next times one fewer, and so on, kept in order (Holm, 1979)."""
    order = p_values.argsort()
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return corrected.clip(max=1)


def rank_sum_p_value(first: Floats, second: Floats) -> float:
    """The share of deals whose sum of ranks is at least as far from its mean as this one. Ties share their ranks."""
    pooled = np.concatenate([first, second])
    ordered = np.sort(pooled)
    doubled_ranks = ordered.searchsorted(pooled, "left") + ordered.searchsorted(pooled, "right")
    expected = len(first) * len(pooled)
    distance = abs(doubled_ranks[: len(first)].sum() - expected)
    if distance == 0:
        return 1.0
    if len(pooled) > _MOST_DEALT:
        return _normal_p_value(doubled_ranks, len(first), distance)
    chances = _rank_sums(tuple(sorted(doubled_ranks.tolist())), len(first))
    return float(chances[abs(np.arange(len(chances)) - expected) >= distance].sum())


class _Test(NamedTuple):
    """`lead` is the chance that a seed of the agent that looks better outranks one of the other's.

    `variance` is that of a seed's rank, as a share of all seeds. It is 1/12 but for ties.
    """

    p_value: float
    lead: float
    variance: float
    seeds: int


def _test(ours: Side, theirs: Side, chance: Estimate) -> _Test:
    """A failed run of the agent that looks better counts as the worst of all, so that no win comes of failing."""
    leader, other = (ours, theirs) if chance.value >= 0.5 else (theirs, ours)
    runs = np.concatenate([np.where(leader.failed, -np.inf, leader.scores), other.scores])
    ranks = estimates.placements(runs, runs)
    has_runs = np.isfinite(ranks).sum(axis=1) > 0
    by_seed = np.nanmean(ranks[has_runs], axis=1, keepdims=True).round(_RANK_DECIMALS)
    first, second = np.split(by_seed, [has_runs[: len(leader.scores)].sum()])
    return _Test(
        p_value=rank_sum_p_value(first[:, 0], second[:, 0]),
        lead=float(estimates.placements(first, second).mean()),
        variance=float(estimates.placements(by_seed, by_seed).var()),
        seeds=min(fewest_seeds(ours.scores), fewest_seeds(theirs.scores)),
    )


@functools.lru_cache(maxsize=1024)
def _rank_sums(ranks: tuple[int, ...], count: int) -> Floats:
    """The chance of each sum of `count` of the ranks, drawn without replacement."""
    ways = np.zeros((count + 1, sum(ranks) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return np.asarray(ways[count] / math.comb(len(ranks), count))


def _normal_p_value(ranks: Ints, count: int, distance: float) -> float:
    """Corrected for continuity by half the largest step between ranks, which is large when most of them tie."""
    variance = ranks.var() * count * (len(ranks) - count) / (len(ranks) - 1)
    step = np.diff(np.unique(ranks)).max()
    return float(2 * special.ndtr(-max(distance - step / 2, 0) / np.sqrt(variance)))


def _more_seeds(test: _Test, level: float) -> int | None:
    """After Noether (1987), and never too few for the test to reach `level` at all."""
    if test.lead <= 0.5:
        return None
    # With n seeds each, these over sqrt(n) are the lead's deviation if the agents are alike, and a bound if not.
    if_alike = np.sqrt(2 * test.variance)
    if_different = np.sqrt(test.lead * (1 - test.lead))
    needed = ((special.ndtri(1 - level / 2) * if_alike + special.ndtri(POWER) * if_different) / (test.lead - 0.5)) ** 2
    if needed > MOST_SEEDS:
        return None
    seeds = max(math.ceil(needed), test.seeds + 1)
    while 2 / math.comb(2 * seeds, seeds) > level:
        seeds += 1
    return seeds - test.seeds
