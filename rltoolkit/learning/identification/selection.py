"""Choosing among the candidates by their held-out forecasts.

On a short log, the best of several held-out scores is often luck. So plain ARX stands unless another model beats it
throughout the log, and the winner then gives way to any simpler model that forecasts as well.
"""

from collections.abc import Sequence

import numpy as np

from rltoolkit.learning.identification.scope import MOST_ORDER
from rltoolkit.learning.identification.trials import FREE_RUN, MANY_STEPS, ONE_STEP, Trial, root_mean_square

# Errors are compared by the log of their ratio, after adding this many deviations, below which no gain matters.
_NEGLIGIBLE = 0.01
# The ratio is taken in so many blocks of the log. No block counts for more than this, as one that a fold had to
# extrapolate to would.
_BLOCKS = 9
_MOST_GAIN = 0.7
# The mean gain must pass its margin by this many standard errors.
_CONFIDENCE = 1.5
_MARGIN = 0.02
# Terms and long delays were picked from many on all the rows, which flatters them.
_NONLINEAR_MARGIN = 0.15
_LONG_DELAY_MARGIN = 0.15
# A gain in one kind of forecast excuses no more loss than this in the other.
_MOST_LOSS = 0.03
# A free run says nothing once its error is this near to that of guessing the mean.
_USELESS = 0.9
# A simpler model is as good if each error is within this share and this many deviations of the winner's.
_SAME_SHARE = 0.02
_SAME_DEVIATIONS = 0.002


def choose(trials: Sequence[Trial]) -> Trial:
    """The first is the plain ARX model's."""
    plain, *others = trials
    winner = plain
    for trial in sorted(others, key=_complexity):
        if _beats(trial, plain) and (winner is plain or _merit(trial) > _merit(winner)):
            winner = trial
    return min((trial for trial in trials if _is_as_good(trial, winner)), key=_complexity)


def _beats(trial: Trial, plain: Trial) -> bool:
    blocks = [np.array_split(each.errors[_kinds(trial, plain)], _BLOCKS, axis=1) for each in (plain, trial)]
    theirs, ours = np.array([[root_mean_square(block).mean(axis=1) for block in each] for each in blocks])
    gains = np.log((theirs + _NEGLIGIBLE) / (ours + _NEGLIGIBLE)).clip(-_MOST_GAIN, _MOST_GAIN)  # (blocks, kinds)
    surely = gains.mean() - _CONFIDENCE * gains.mean(axis=1).std() / np.sqrt(_BLOCKS)
    return bool(surely > _margin(trial) and gains.mean(axis=0).min() > -_MOST_LOSS)


def _kinds(*trials: Trial) -> list[int]:
    if min(trial.scores[FREE_RUN] for trial in trials) < _USELESS:
        return [MANY_STEPS, FREE_RUN]
    return [MANY_STEPS]


def _merit(trial: Trial) -> float:
    errors = np.minimum(trial.scores[[MANY_STEPS, FREE_RUN]], _USELESS)
    return float(-np.log(errors + _NEGLIGIBLE).mean() - _margin(trial))


def _margin(trial: Trial) -> float:
    equation = trial.predictor.equation
    is_long = max(equation.delays) >= MOST_ORDER // 2
    return _MARGIN + _NONLINEAR_MARGIN * (not equation.is_linear) + _LONG_DELAY_MARGIN * is_long


def _is_as_good(trial: Trial, winner: Trial) -> bool:
    kinds = [ONE_STEP, *_kinds(trial, winner)]
    return bool((trial.scores[kinds] <= (1 + _SAME_SHARE) * winner.scores[kinds] + _SAME_DEVIATIONS).all())


def _complexity(trial: Trial) -> tuple[bool, int, int, bool]:
    """Linear before nonlinear, then fewer weights, then less delay, and plain least squares before a refinement."""
    equation = trial.predictor.equation
    return not equation.is_linear, equation.weights.size, sum(equation.delays), trial.candidate.anchor is not None
