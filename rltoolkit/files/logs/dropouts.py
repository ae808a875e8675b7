"""Readings that are not readings: the value that a sensor gives when it fails, and brief glitches.

A few of them ruin a least-squares fit. What tells one from a real 0 is how the signal gets there. A tank empties
gradually, and an episode that is reset goes on from its new value. A dropout is reached by a leap that the actions do
not explain, and left by a leap back.
"""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.files.logs.leaps import Signal
from rltoolkit.files.logs.records import median_step

# Error codes, and the ends of the integer types. Far from all the other values, these are never real.
_ERROR_CODES = (-127, -128, -999, -999.9, -9999, -99999, -32767, -32768, -3276.8, 9999, 99999, 32767, 65535, 2**32 - 1)
# These may be real too: 85 is what a common thermometer gives after a reset.
_DOUBTFUL_CODES = (0, 85, -1)
# How many times the range of the other values an error code lies from them. An action may well take one large value.
_FAR_FOR_A_READING = 1
_FAR_FOR_AN_ACTION = 10
# An action with this many values, none of them negative, is not one that runs in reverse.
_MANY_LEVELS = 10
# A device fails as a whole if, in this share of a reading's dropouts, an action has the very same value.
_TOGETHER = 0.98
# A device's own code is one of this many values at each end, which lies this share of the others' range from them.
_EXTREMES = 3
_APART = 0.25

# It takes this many readings to tell what is ordinary. A value with more than this share of them is ordinary.
_FEWEST_READINGS = 30
_MOST_DROPPED = 0.4
# A large ordinary step is at this quantile of the steps, and is at least this many of the sensor's own increments.
_LARGE_STEP = 0.9
_INCREMENTS = 1.5
# A leap is sure if it is this many large steps, and is over the step at this quantile: a fast plant leaps now and then.
_SURE_LEAP = 6
_RARE_STEP = 0.999
# A leap of this many large steps, and back, is enough for a value that stands apart from the signal.
_CLEAR_LEAP = 3
# Smaller leaps add up to evidence, if there are this many and this share of the visits to a value come back.
_FEWEST_VISITS = 3
_MOST_VISITS = 0.6
# A value stands apart if it has twice as many readings as lie within this many large steps of it.
_NEARBY = 0.5
# Within the signal's range, a value stands out if it has this many times the readings of the values next to it.
_PEAK = 5
_NEIGHBOURS = 5
# The signal is often near such a value, so it is enough that this share of the visits to it are leaps.
_MANY_VISITS = 0.35
# A value is the actions' doing if, this many rows after they pass some level, the reading has it this often.
_LONGEST_DELAY = 8
_OBEDIENCE = 0.7
# The levels tried are these quantiles of the action, where the reading has the value.
_ACTION_LEVELS = (0.5, 0.9)
# A plant that jumps to a remote value has no lag that could blur the level.
_REMOTE_LEVELS = (0.9,)
# This many rows are counted against, so that one or two cannot agree by chance.
_CHANCE_ROWS = 2
# For speed, this many rows stand for the whole log.
_SAMPLE_ROWS = 100_000
# A glitch lies outside these quantiles of the running median, by half their distance.
_USUAL_RANGE = (0.02, 0.98)
# It lasts no more than this many rows, and is this many large steps from those around it.
_LONGEST_GLITCH = 5
_GLITCH_LEAP = 10


def in_readings(readings: Floats, actions: Floats, runs: Ints) -> Bools:
    """(n,) the dropouts among (n,) readings in order of time. The (n, k) actions are those in force."""
    found = error_codes(readings, _FAR_FOR_A_READING)
    rows = np.flatnonzero(np.isfinite(readings) & ~found)
    if len(rows) < _FEWEST_READINGS:
        return found
    levels, counts = np.unique(readings[rows], return_counts=True)
    if len(levels) <= 2:  # A switch, whose every move is a leap.
        return found
    suspects = _suspects(levels, counts)
    large, rare = np.quantile(_ordinary_steps(readings[rows], suspects), [_LARGE_STEP, _RARE_STEP])
    large = max(large, _INCREMENTS * median_step(np.diff(levels)))
    signal = Signal(readings[rows], runs[rows], large, rare)
    for value in suspects:
        dropped = _dropped(signal, value, _surroundings(levels, counts, value))
        if dropped.any() and not _is_explained(signal, value, readings, actions, rows[dropped]):
            found[rows[dropped]] = True
            rows = rows[~dropped]
            signal = Signal(readings[rows], runs[rows], large, rare)
    glitches = np.zeros(len(readings), np.bool_)
    glitches[rows[_glitches(signal, suspects)]] = True
    if glitches.any() and not _obeys(glitches, actions, _REMOTE_LEVELS):
        found |= glitches
    return found


def in_actions(actions: Floats, readings: Floats, dropped: Bools) -> Bools:
    """(n,) the dropouts among one column of actions. `dropped` marks those among the (n, p) readings.

    Actions jump by right. So only a plain error code counts, and the code that a reading has in the same rows.
    """
    found = error_codes(actions, _FAR_FOR_AN_ACTION)
    codes = error_codes(actions, _FAR_FOR_A_READING) & (actions < 0)
    if codes.any() and not (actions[~codes] < 0).any() and len(np.unique(actions)) > _MANY_LEVELS:
        found |= codes
    for column, is_dropped in zip(readings.T, dropped.T, strict=True):
        if is_dropped.any() and _is_shared(actions, column, np.flatnonzero(is_dropped)):
            found |= is_dropped & (actions == column)
    return found


def _is_shared(actions: Floats, readings: Floats, rows: Ints) -> bool:
    """Whether an action that varies has a reading's value in these rows, and is seldom at that value in others."""
    if np.mean(actions[rows] == readings[rows]) < _TOGETHER:
        return False
    others = np.delete(actions, rows)
    return bool(np.isin(others, readings[rows]).sum() < len(rows) and len(np.unique(others)) > 1)


def error_codes(values: Floats, far: float = _FAR_FOR_A_READING) -> Bools:
    """(n,) where the values are error codes that lie `far` times the range of the others outside it."""
    is_code = np.isin(values, _ERROR_CODES)
    if not is_code.any():
        return is_code
    others = values[np.isfinite(values) & ~is_code]
    if not others.any():  # A switch between 0 and full scale.
        return np.zeros(len(values), np.bool_)
    distances = np.maximum(others.min() - values, values - others.max())
    return np.asarray(is_code & (distances > far * np.ptp(others)))


def _suspects(levels: Floats, counts: Ints) -> list[float]:
    """The values that could be a code, with the furthest from the signal first."""
    is_suspect = np.isin(levels, (*_DOUBTFUL_CODES, *_ERROR_CODES))
    trimmed = min(_EXTREMES, (len(levels) - 2) // 2)
    low = levels[trimmed]
    high = levels[-1 - trimmed]
    is_suspect |= (np.maximum(low - levels, levels - high) > _APART * (high - low)) & (counts > 1)
    is_suspect &= counts <= _MOST_DROPPED * counts.sum()
    middle = np.median(levels)
    return sorted(levels[is_suspect].tolist(), key=lambda value: -abs(value - middle))


def _ordinary_steps(values: Floats, suspects: list[float]) -> Floats:
    """The sizes of the moves that touch no suspect, or of all if there are none such."""
    steps = np.abs(np.diff(values))
    is_ordinary = ~np.isin(values, suspects)
    ordinary = steps[is_ordinary[1:] & is_ordinary[:-1] & (steps > 0)]
    if not len(ordinary):
        return np.asarray(steps[steps > 0])
    return np.asarray(ordinary)


def _surroundings(levels: Floats, counts: Ints, value: float) -> tuple[bool, float]:
    """For a value with others on both sides: whether it is far commoner than they, and the empty band around it."""
    place = int(np.searchsorted(levels, value))
    if not _NEIGHBOURS <= place < len(levels) - _NEIGHBOURS:
        return False, 0
    is_peak = counts[place] > _PEAK * np.median(counts[place - _NEIGHBOURS : place + _NEIGHBOURS + 1])
    return bool(is_peak), float(min(value - levels[place - 1], levels[place + 1] - value))


def _dropped(signal: Signal, value: float, surroundings: tuple[bool, float]) -> Bools:
    """(n,) the readings of this value that look like dropouts."""
    is_peak, dead_band = surroundings
    signal = replace(signal, large_step=signal.large_step + dead_band, rare_step=signal.rare_step + dead_band)
    has_value: Bools = signal.values == value
    firsts, lasts = signal.stretches(has_value)
    visits = signal.visits(firsts, lasts)
    is_sure = (visits.leaps > _SURE_LEAP) & ((visits.sizes > signal.rare_step) | visits.comes_back)
    is_clear = is_sure | (visits.comes_back & (visits.leaps > _CLEAR_LEAP))
    is_likely = is_sure | (visits.comes_back & (visits.leaps > 1))
    is_enough = is_clear.any() or is_likely.sum() >= _FEWEST_VISITS or signal.is_remote(value)

    is_dropout = is_sure
    if is_enough and is_likely.mean() >= _MOST_VISITS and _stands_apart(signal, value):
        is_rest = (visits.sizes <= signal.large_step) & (lasts > firsts)
        is_dropout = ~is_rest
    elif is_peak and np.sum(visits.leaps > 1) >= max(_FEWEST_VISITS, _MANY_VISITS * len(firsts)):
        return has_value
    return _rows_of(has_value, is_dropout, lasts - firsts + 1)


def _rows_of(marked: Bools, chosen: Bools, lengths: Ints) -> Bools:
    """(n,) the rows of the `chosen` among the stretches of `marked` rows, which have these lengths."""
    rows = np.zeros(len(marked), np.bool_)
    rows[marked] = np.repeat(chosen, lengths)
    return rows


def _stands_apart(signal: Signal, value: float) -> bool:
    """Clipped noise is often at its limit too, but more often just short of it."""
    distances = np.abs(signal.values - value)
    count = np.sum(distances == 0)
    nearby = np.sum(distances <= _NEARBY * signal.large_step) - count
    return bool(2 * nearby < count)


def _is_explained(signal: Signal, value: float, readings: Floats, actions: Floats, rows: Ints) -> bool:
    """Whether the actions account for the value that the readings have in these rows."""
    if not signal.is_remote(value):
        return _obeys(readings == value, actions, _ACTION_LEVELS)
    if any(_is_shared(action, readings, rows) for action in actions.T):
        return False
    return _obeys(readings == value, actions, _REMOTE_LEVELS)


def _obeys(has_value: Bools, actions: Floats, quantiles: tuple[float, ...]) -> bool:
    """Whether a reading has a value just when an action is low, or high, or small: as a motor's speed is 0 when off."""
    stride = 1 + len(has_value) // _SAMPLE_ROWS
    for delay in range(_LONGEST_DELAY + 1):
        effect = has_value[delay::stride]
        causes = actions[: len(actions) - delay : stride].T
        for cause in (*causes, *-causes, *np.abs(causes)):
            seen = cause[effect & np.isfinite(cause)]
            levels = np.quantile(seen, quantiles) if len(seen) else ()
            for level in levels:
                outcomes = effect[cause <= level]
                if outcomes.sum() > _OBEDIENCE * (len(outcomes) + _CHANCE_ROWS):
                    return True
    return False


def _glitches(signal: Signal, judged: list[float]) -> Bools:
    """(n,) the rows that leap far outside the usual range and soon leap back, with any value but those `judged`."""
    from scipy.ndimage import median_filter

    values = signal.values
    low, high = np.quantile(
        median_filter(values[:: 1 + len(values) // _SAMPLE_ROWS], 2 * _LONGEST_GLITCH + 1), _USUAL_RANGE
    )
    margin = max((high - low) / 2, _CLEAR_LEAP * signal.large_step)
    is_far: Bools = (np.maximum(low - values, values - high) > margin) & (high > low)
    is_far &= ~np.isin(values, judged)
    firsts, lasts = signal.stretches(is_far)
    lengths = lasts - firsts + 1
    visits = signal.visits(firsts, lasts)
    is_spike = visits.comes_back & (visits.sizes > _GLITCH_LEAP * signal.large_step)
    is_stray_end = visits.is_at_end & (visits.leaps > _GLITCH_LEAP) & (visits.sizes > signal.rare_step)
    return _rows_of(is_far, (is_spike | is_stray_end) & (lengths <= _LONGEST_GLITCH), lengths)
