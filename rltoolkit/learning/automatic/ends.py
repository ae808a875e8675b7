"""Where an episode ends: past limits on single coordinates, or else on one side of a quadric with few terms.

The quadric is a support vector machine with an L1 penalty, which is a linear programme (Bradley and Mangasarian, 1998):

    minimise  sum |w| + cost * sum slack,    with  sign_i (w . terms(x_i) + bias) >= 1 - slack_i
"""

import itertools
from dataclasses import dataclass

import numpy as np

from rltoolkit.approximation.dictionary import Dictionary
from rltoolkit.approximation.splines import Splines, Term
from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.learning import termination
from rltoolkit.simulation.simulator import Ending
from rltoolkit.simulation.transitions import Transitions

# What a state on the wrong side costs, against a weight of 1. An end is a sharp rule, unless the readings are noisy.
_SLACK_COST = 30.0
# Few states lie near the edge, so the programme starts with this many, and as many more are added while any is wrong.
_STATES_AT_A_TIME = 150
_MOST_ROUNDS = 8
# A side of a box is believed if it explains this many ends on average. Any single end is past some limit.
_ENDS_PER_SIDE = 2
# Past this many columns, their pairs are too many terms.
_MOST_FOR_PAIRS = 16


@dataclass(frozen=True, eq=False)
class PastQuadric:
    """The episode ends where `score`, of the first `size` coordinates, is above 0."""

    score: Splines
    size: int

    def __call__(self, states: Floats) -> Bools:
        return self.score(states[:, : self.size])[:, 0] > 0


def fit_ends(data: Transitions, size: int) -> Ending:
    """From steps between states whose first `size` coordinates are the present."""
    ended = data.terminated
    if ended.all() or not ended.any():
        return termination.learn_termination(data)
    inside = np.concatenate([data.first_states, data.next_states[~ended]])
    outside = data.next_states[ended]
    is_limitable = np.arange(inside.shape[1]) < size
    is_limitable[list(data.angles)] = False
    box = termination.separating_box(inside * is_limitable, outside * is_limitable)
    if box is not None and np.isfinite([box.low, box.high]).sum() <= 1 + len(outside) // _ENDS_PER_SIDE:
        return box
    states = np.concatenate([outside, inside])[:, :size]
    signs = np.repeat([1.0, -1.0], [len(outside), len(inside)])
    dictionary = Dictionary.of(states, data.angles)
    terms = _quadratic_terms(dictionary)
    weights = _sparse_separator(dictionary.values(terms).T, signs)
    score = {term: weight for term, weight in zip(terms, weights.tolist(), strict=True) if weight}
    return PastQuadric(Splines.of([score], data.angles), size)


def _quadratic_terms(dictionary: Dictionary) -> list[Term]:
    ramps = dictionary.coordinates
    terms: list[Term] = [(), *((ramp,) for ramp in ramps), *((ramp, ramp) for ramp in ramps)]
    if len(ramps) <= _MOST_FOR_PAIRS:
        terms += itertools.combinations(ramps, 2)
    return terms


def _sparse_separator(values: Floats, signs: Floats) -> Floats:
    """The weights of (n, M) terms, of which the first is the constant."""
    signed = values * signs[:, None]
    chosen = np.zeros(len(signs), np.bool_)
    for side in (signs > 0, signs < 0):
        chosen[np.flatnonzero(side)[:: 1 + side.sum() // _STATES_AT_A_TIME]] = True
    for _ in range(_MOST_ROUNDS):
        weights = _linear_programme(signed[chosen])
        margins = np.where(chosen, np.inf, signed @ weights)
        worst = np.argsort(margins)[:_STATES_AT_A_TIME]
        if margins[worst[0]] >= 1:
            break
        chosen[worst[margins[worst] < 1]] = True
    return weights


def _linear_programme(signed: Floats) -> Floats:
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
        bounds=(0, _SLACK_COST),
    )
    positive, negative = np.split(-solution.ineqlin.marginals, 2)
    return np.append(-solution.eqlin.marginals, positive - negative)
