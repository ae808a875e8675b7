"""Choosing among the candidates by their held-out forecasts.

On a short log, the best of several held-out scores is often luck. So plain ARX stands unless another model beats it
throughout the log, and the winner then gives way to any simpler model that forecasts as well.
"""

from collections.abc import Sequence

import numpy as np

from rltoolkit.learning.identification.trials import FREE_RUN, MANY_STEPS, ONE_STEP, Trial, by_block

# Errors are compared by the log of their ratio, after adding this many deviations, below which no gain matters.
_NEGLIGIBLE = 0.01
# A linear model whose errors are within this many deviations is kept.
_GOOD_ENOUGH = 0.04
# No block of the log counts for more than this, as one that a fold had to extrapolate to would.
_MOST_GAIN = 0.7
# The mean gain must pass a margin and this many standard errors, which add as independent errors do.
_CONFIDENCE = 3
_MARGIN = 0.02
# Terms and long delays were picked from many on all the rows, which flatters them.
_NONLINEAR_MARGIN = 0.15
_LONG_DELAY = 10
_LONG_DELAY_MARGIN = 0.15
# A refinement can fit a drift by a mode that takes this share of the log to fade, where plain ARX has none within that
# factor of it. All the folds share the drift, and the next log will not.
_SLOW_MODE = 0.25
_SLOWER = 5
_SLOW_MODE_MARGIN = 0.45
# A gain in one kind of forecast excuses no more loss than this in the other. Nonlinear terms, which may fail badly
# beyond the data, must gain that much in each.
_MOST_LOSS = 0.03
_LEAST_NONLINEAR_GAIN = 0.1
# A free run says nothing once its error is this near to that of guessing the mean.
_USELESS = 0.9
# A simpler model is as good if each error is within this share and this many deviations of the winner's, and if their
# forecasts differ by less than that share of it, and by less than so many deviations.
_SAME_SHARE = 0.02
_SAME_DEVIATIONS = 0.003
_SAME_FORECAST = 0.3
_MOST_DIFFERENCE = 0.07


def choose(trials: Sequence[Trial]) -> Trial:
    """The first is the plain ARX model's."""
    plain, *others = trials
    better = [trial for trial in others if _beats(trial, plain)]
    winner = min(better, key=lambda trial: _log_error(trial) + _margin(trial, plain), default=plain)
    return min((trial for trial in trials if _is_as_good(trial, winner)), key=_complexity)


def leaves_room(linear: Trial) -> bool:
    """Whether a dearer model could gain enough on it to be worth its trouble."""
    return bool(linear.scores.max() > _GOOD_ENOUGH)


def _beats(trial: Trial, plain: Trial) -> bool:
    ratios = (plain.blocks + _NEGLIGIBLE) / (trial.blocks + _NEGLIGIBLE)
    gains = np.log(ratios[:, _kinds(trial, plain)]).clip(-_MOST_GAIN, _MOST_GAIN)
    doubt = _CONFIDENCE * gains.mean(axis=1).std() / np.sqrt(len(gains))
    if gains.min() > -_MOST_LOSS:  # No worse anywhere, so a gain in only a few blocks is no luck.
        doubt = 0.0
    least = -_MOST_LOSS if trial.predictor.equation.is_linear else _LEAST_NONLINEAR_GAIN
    return bool(gains.mean() > np.hypot(doubt, _margin(trial, plain)) and gains.mean(axis=0).min() > least)


def _kinds(*trials: Trial) -> list[int]:
    if min(trial.scores[FREE_RUN] for trial in trials) < _USELESS:
        return [MANY_STEPS, FREE_RUN]
    return [MANY_STEPS]


def _log_error(trial: Trial) -> float:
    errors = np.minimum(trial.scores[[MANY_STEPS, FREE_RUN]], _USELESS)
    return float(np.log(errors + _NEGLIGIBLE).mean())


def _margin(trial: Trial, plain: Trial) -> float:
    equation = trial.predictor.equation
    margin = _MARGIN
    if not equation.is_linear:
        margin += _NONLINEAR_MARGIN
    if max(equation.delays) >= _LONG_DELAY:
        margin += _LONG_DELAY_MARGIN
    rows = trial.errors.shape[1]
    slow = max(_SLOW_MODE * rows, _SLOWER * plain.predictor.equation.time_constants.max())
    if equation.is_linear and min(equation.time_constants.max(), rows) > slow:
        margin += _SLOW_MODE_MARGIN
    return margin


def _is_as_good(trial: Trial, winner: Trial) -> bool:
    """In all blocks but the worst, which is often the start of a run, where little is known of the state."""
    kinds = [ONE_STEP, *_kinds(trial, winner)]
    kept = np.argsort((trial.blocks - winner.blocks)[:, kinds].sum(axis=1))[: max(len(trial.blocks) - 1, 1)]
    blocks = (trial.blocks, winner.blocks, by_block(trial.errors - winner.errors))
    ours, theirs, differences = (each[kept][:, kinds].mean(axis=0) for each in blocks)
    no_worse = ours <= (1 + _SAME_SHARE) * theirs + _SAME_DEVIATIONS
    return bool((no_worse & (differences <= np.minimum(_SAME_FORECAST * theirs + _NEGLIGIBLE, _MOST_DIFFERENCE))).all())


def _complexity(trial: Trial) -> tuple[bool, int, int, bool]:
    """Linear before nonlinear, then fewer weights, then less delay, and plain least squares before a refinement."""
    equation = trial.predictor.equation
    return not equation.is_linear, equation.weights.size, sum(equation.delays), trial.candidate.anchor is not None
