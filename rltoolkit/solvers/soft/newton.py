"""Soft policy iteration, which is Newton's method on V = T V.

The derivative of T at V is discount * P, where P is the chain of the softmax policy. So each step evaluates that chain:

    V <- V + (I - discount * P)^-1 (T V - V)

It converges from anywhere, and near the answer each step doubles the digits.
"""

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers import choices
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.meter import Meter, Stalls
from rltoolkit.solvers.numerics.search import search
from rltoolkit.solvers.soft.backup import SoftBellman

# The share of the residual that an evaluation may leave, and the share that will do if that is slow to come.
_FORCING = 0.003
_ROUGH_FORCING = 0.1
# After these many steps that fail to halve the residual, it turns to the plain optimum; to exact evaluation, since
# inexact evaluation may cycle; and gives up.
_STALLS_TO_PLAIN = 3
_STALLS_TO_EXACT = 8
_MOST_STALLS = 200
# A stall within this many times the rounding of a backup is put down to rounding.
_NEAR_ROUNDING = 30
# A row that is less likely than this changes no step, and is left out to save work.
_NEGLIGIBLE = 1e-30
# Up to this many states, a call from Python costs more than a sweep does, so the chain is solved outright.
_FEW_STATES = 120


def newton(bellman: SoftBellman, values: Floats, goal: float, meter: Meter) -> Floats:
    """Values whose residual is under `goal` or down to rounding, unless the meter or the patience runs out first.

    At discount 1, every loop must lose, and the first `values` must be from below: T V >= V.
    """
    evaluator = Evaluator(bellman.discount, meter.tick)
    stalls = Stalls()
    has_tried_plain = bellman.discount == 1
    while not meter.spent:
        backup = bellman(values)
        spread = bellman.spread(backup)
        meter.count(spread)
        stalls.record(spread)
        values, residuals = _centred(bellman, values, backup)
        floor = backup.rounding * (_NEAR_ROUNDING if stalls.count else 1)
        if spread <= max(goal, floor) or stalls.count >= _MOST_STALLS or evaluator.failures:
            break
        if stalls.count >= _STALLS_TO_PLAIN and not has_tried_plain:
            # At a low temperature, news of a far goal travels a few states a step. The plain optimum, which is never
            # above the soft one, has quicker ways to spread it.
            has_tried_plain = True
            plain = search(Bellman(bellman.rows, bellman.discount), values, goal, Meter())
            values = np.maximum(values, plain.values)
            continue
        chain = softmax_chain(bellman)._replace(rewards=residuals)
        if bellman.discount == 1 or stalls.count >= _STALLS_TO_EXACT:
            values = values + evaluator.exactly(chain, residuals)
        else:
            values = values + _roughly(evaluator, chain, max(goal / 2, _FORCING * spread), _ROUGH_FORCING * spread)
    return values


def softmax_chain(bellman: SoftBellman) -> Rows:
    """The chain of the policy in the latest backup."""
    return choices.mixed(bellman.rows, np.where(bellman.probabilities > _NEGLIGIBLE, bellman.probabilities, 0.0))


def _centred(bellman: SoftBellman, values: Floats, backup: Backup) -> tuple[Floats, Floats]:
    """V and T V - V. Where no episode ends, V first gains the constant that centres the residuals on 0."""
    residuals = backup.values - values
    if bellman.may_end:
        return values, residuals
    middle = (backup.low + backup.high) / 2
    return values + middle / (1 - bellman.discount), residuals - middle


def _roughly(evaluator: Evaluator, chain: Rows, goal: float, enough: float) -> Floats:
    """The values of a chain, by plain sweeps for as long as those are quick."""
    values = chain.rewards
    if chain.states > _FEW_STATES and not evaluator.mixes_slowly:
        values = evaluator.relax(Bellman(chain, evaluator.discount), values, goal)
        if not evaluator.mixes_slowly:
            return values
    return evaluator.solve(chain, values, goal, max(goal, enough))
