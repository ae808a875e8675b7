"""Where an episode ends: past limits on single coordinates, or else on one side of a quadric with few terms.

The quadric is a support vector machine with an L1 penalty, which is a linear programme (Bradley and Mangasarian, 1998):

    minimise  sum |w| + sum cost_i slack_i,    with  sign_i (w . terms(x_i) + bias) >= 1 - slack_i
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rltoolkit.approximation.dictionary import Dictionary
from rltoolkit.approximation.splines import Splines, Term
from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.learning import termination
from rltoolkit.learning.termination import OutsideBox
from rltoolkit.simulation.rollouts import going_on_pays
from rltoolkit.simulation.simulator import Ending
from rltoolkit.simulation.transitions import Transitions

# What a state on the wrong side costs, against a weight of 1. An end is a sharp rule, unless the readings are noisy.
_SLACK_COST = 30.0
# Ends are few among the states, and would otherwise be given up where the two overlap.
_COST_OF_A_MISSED_END = 300.0
# Few states lie near the edge, so the programme starts with this many, and as many more are added while any is wrong.
_STATES_AT_A_TIME = 150
_MOST_ROUNDS = 8
# A side of a box is believed if it explains this many ends on average. Any single end is past some limit.
_ENDS_PER_SIDE = 2
# A coordinate is as slow as another if its pace is within this factor.
_AS_SLOW = 1.3
# Past this many columns, their pairs are too many terms.
_MOST_FOR_PAIRS = 16
# Each try at dropping a coordinate takes a linear programme.
_MOST_DROPPED = 6
# A plan aims at the very edge of a goal, so the edge is put this far toward the nearest point known to be in it.
_TOWARD_A_GOAL = 0.9
# The quantiles between which rewards are ordinary.
_ORDINARY_RANGE = (0.01, 0.99)
# In shares of a coordinate's range: the most that it moves in standing still; how alike it must be at all the ends to
# be part of a goal; and the room that the goal then gives it, for a model's errors.
_STANDING_STILL = 1e-3
_ALIKE = 0.01
_ROOM = 0.004


@dataclass(frozen=True, eq=False)
class PastQuadric:
    """The episode ends where `score`, of the first `size` coordinates, is above 0."""

    score: Splines
    size: int

    def __call__(self, states: Floats) -> Bools:
        return self.score(states[:, : self.size])[:, 0] > 0


@dataclass(frozen=True, eq=False)
class InsideBox:
    """The episode ends where it is not `outside`."""

    outside: OutsideBox

    def __call__(self, states: Floats) -> Bools:
        return ~self.outside(states)


@dataclass(frozen=True, eq=False)
class EitherEnd:
    """The episode ends by any of some rules, such as a goal and a crash."""

    rules: tuple[Ending, ...]

    def __call__(self, states: Floats) -> Bools:
        return np.asarray(np.logical_or.reduce([rule(states) for rule in self.rules]))


class KindOfEnd(NamedTuple):
    """A rule, and the (n,) steps that ended so."""

    rule: Ending
    steps: Bools


def fit_ends(data: Transitions, size: int) -> list[KindOfEnd]:
    """From steps between states whose first `size` coordinates are the present. Ends that pay unlike are told apart."""
    ended = data.terminated
    if ended.all() or not ended.any():
        return [KindOfEnd(termination.learn_termination(data), ended)]
    return [KindOfEnd(_rule(data, steps, size), steps) for steps in _kinds(data)]


def _kinds(data: Transitions) -> list[Bools]:
    """All the ends or, if what they pay has a gap as wide as the range of ordinary rewards, those on each side."""
    ended = data.terminated
    if data.rewards is None or ended.sum() < 2:
        return [ended]
    paid = np.sort(data.rewards[ended])
    gaps = np.diff(paid)
    if gaps.max() <= max(np.ptp(np.quantile(data.rewards[~ended], _ORDINARY_RANGE)), np.ptp(paid) / 2):
        return [ended]
    pays_more = data.rewards > paid[gaps.argmax()]
    return [ended & pays_more, ended & ~pays_more]


def _rule(data: Transitions, steps: Bools, size: int) -> Ending:
    inside = np.concatenate([data.first_states, data.next_states[~data.terminated]])
    outside = data.next_states[steps]
    is_goal = data.rewards is not None and not going_on_pays(data.rewards, data.rewards[steps].mean())
    ranges = np.ptp(np.concatenate([inside, outside]), axis=0)
    if is_goal and (np.abs(data.changes[steps]) <= _STANDING_STILL * ranges).all():
        place = _resting_place(outside, ranges, size)
        if not place(data.first_states).any():
            return place
    paces = np.abs(data.changes).mean(axis=0) / np.where(ranges > 0, ranges, np.inf)
    box = _box(inside, outside, [index for index in range(size) if index not in data.angles], paces, is_goal)
    if box is not None:
        return box
    return _quadric(inside[:, :size], outside[:, :size], data.angles, is_goal)


def _resting_place(goals: Floats, ranges: Floats, size: int) -> InsideBox:
    """For a goal that came while standing still, so that it had to be held for a while: what all such ends share."""
    is_shared = (np.ptp(goals, axis=0) <= _ALIKE * ranges) & (np.arange(len(ranges)) < size)
    room = np.where(is_shared, _ROOM * ranges, np.inf)
    return InsideBox(OutsideBox(goals.min(axis=0) - room, goals.max(axis=0) + room))


def _box(inside: Floats, outside: Floats, axes: list[int], paces: Floats, is_goal: bool) -> OutsideBox | None:
    """Limits on some of `axes`, if a few explain every end. `paces` are their usual steps, as shares of their ranges.

    Where several explain the same ends, the slowest are taken, since limits are mostly on places and not on speeds.
    """
    is_limited = np.isin(np.arange(inside.shape[1]), axes)
    box = termination.separating_box(inside * is_limited, outside * is_limited)
    if box is None:
        return None
    # A lower limit on x is an upper limit on -x.
    limits = np.append(box.high, -box.low)
    if np.isfinite(limits).sum() > 1 + len(outside) // _ENDS_PER_SIDE:
        return None
    furthest_inside = np.hstack([inside, -inside]).max(axis=0)
    ends = np.hstack([outside, -outside])
    beyond = (ends > furthest_inside) & np.tile(is_limited, 2)
    rivals = (beyond[:, :, None] == beyond[:, None, np.isfinite(limits)]).all(axis=0)
    rival_paces = np.where(rivals, np.tile(paces, 2)[:, None], np.inf)
    is_side = (rivals & (rival_paces <= _AS_SLOW * rival_paces.min(axis=0))).any(axis=1)
    nearest_end = np.where(beyond & is_side, ends, np.inf).min(axis=0)
    share = _TOWARD_A_GOAL if is_goal else 0.5
    high, minus_low = np.split((1 - share) * furthest_inside + share * nearest_end, 2)
    return OutsideBox(-minus_low, high)


def _quadric(inside: Floats, outside: Floats, angles: Sequence[int], is_goal: bool) -> PastQuadric:
    """On as few coordinates as separate the two sets, dropping first those that weigh least."""
    size = inside.shape[1]
    signs = np.repeat([1.0, -1.0], [len(outside), len(inside)])
    dictionary = Dictionary.of(np.concatenate([outside, inside]), angles)
    terms = _quadratic_terms(dictionary)
    values = dictionary.values(terms).T * signs[:, None]
    axis_of = [*range(size), *angles]
    reads = np.array([np.isin(range(size), [axis_of[ramp.column] for ramp in term]) for term in terms])

    weights = _sparse_separator(values, signs)
    used = np.ones(len(terms), np.bool_)
    for axis in np.argsort(np.abs(weights) @ reads)[:_MOST_DROPPED]:
        fewer = used & ~reads[:, axis]
        if fewer.sum() <= 1 or (values @ weights <= 0).any():
            break
        trial = weights * fewer
        if weights[~fewer].any():
            trial[fewer] = _sparse_separator(values[:, fewer], signs)
        if (values @ trial > 0).all():
            used, weights = fewer, trial
    if is_goal:  # The ends that were seen score 1 or more, and the other states -1 or less.
        weights[0] -= _TOWARD_A_GOAL * np.clip((values @ weights)[signs > 0].min(), 0, 1)
    score = {term: weight for term, weight in zip(terms, weights.tolist(), strict=True) if weight}
    return PastQuadric(Splines.of([score], angles), size)


def _quadratic_terms(dictionary: Dictionary) -> list[Term]:
    ramps = dictionary.coordinates
    terms: list[Term] = [(), *((ramp,) for ramp in ramps), *((ramp, ramp) for ramp in ramps)]
    if len(ramps) <= _MOST_FOR_PAIRS:
        terms += itertools.combinations(ramps, 2)
    return terms


def _sparse_separator(signed: Floats, signs: Floats) -> Floats:
    """The weights of M terms, the constant first, given their (n, M) values times the (n,) signs."""
    chosen = np.zeros(len(signs), np.bool_)
    for side in (signs > 0, signs < 0):
        chosen[np.flatnonzero(side)[:: 1 + side.sum() // _STATES_AT_A_TIME]] = True
    for _ in range(_MOST_ROUNDS):
        weights = _linear_programme(signed[chosen], np.where(signs > 0, _COST_OF_A_MISSED_END, _SLACK_COST)[chosen])
        margins = np.where(chosen, np.inf, signed @ weights)
        worst = np.argsort(margins)[:_STATES_AT_A_TIME]
        if margins[worst[0]] >= 1:
            break
        chosen[worst[margins[worst] < 1]] = True
    return weights


def _linear_programme(signed: Floats, costs: Floats) -> Floats:
    """Solved as its dual, which has a row for each term and not for each state. The weights are its multipliers."""
    from scipy.optimize import linprog

    count, width = signed.shape
    terms = signed[:, 1:].T
    solution = linprog(
        -np.ones(count),
        A_ub=np.vstack([terms, -terms]),
        b_ub=np.ones(2 * (width - 1)),
        A_eq=signed[:, :1].T,
        b_eq=[0.0],
        bounds=np.column_stack([np.zeros(count), costs]),
    )
    positive, negative = np.split(-solution.ineqlin.marginals, 2)
    return np.append(-solution.eqlin.marginals, positive - negative)
