"""Readings that are not readings: the value that a sensor gives when it fails, and lone glitches.

A few of them ruin a least-squares fit. What tells one from a real 0 is how the signal gets there. A tank empties
gradually, and an episode that is reset goes on from its new value. A dropout is reached by a leap that the actions do
not explain, and left by a leap back.
"""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.files.logs.records import median_step

# Error codes, and the ends of the integer types. Far from all the other values, these are never real.
_ERROR_CODES = (-127, -128, -999, -999.9, -9999, -99999, -32767, -32768, -3276.8, 9999, 99999, 32767, 65535, 2**32 - 1)
# These may be real too: 85 is what a common thermometer gives after a reset.
_DOUBTFUL_CODES = (0, 85, -1)
# How many times the range of the other values an error code lies from them. An action may well take one large value.
_FAR_FOR_A_READING = 1
_FAR_FOR_AN_ACTION = 10
# Any value at the end of the range may be a device's own code. This many at each end are tried.
_EXTREMES = 3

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
# A value is the actions' doing if, this many rows after they pass some level, the reading has it this often.
_LONGEST_DELAY = 8
_OBEDIENCE = 0.7
# The levels tried are these quantiles of the action, where the reading has the value.
_ACTION_LEVELS = (0.5, 0.9)
# For speed, this many rows stand for the whole log.
_SAMPLE_ROWS = 100_000
# A lone glitch lies outside these quantiles, by half their distance, and is this many large steps from its neighbours.
_USUAL_RANGE = (0.02, 0.98)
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
    signal = _Signal(readings[rows], runs[rows], large, rare)
    for value in suspects:
        dropped = _dropped(signal, value, _is_peak(levels, counts, value))
        if dropped.any() and not _obeys(readings == value, actions):
            found[rows[dropped]] = True
            rows = rows[~dropped]
            signal = _Signal(readings[rows], runs[rows], large, rare)
    found[rows[_lone_glitches(signal)]] = True
    return found


def in_actions(actions: Floats) -> Bools:
    """(n,) the dropouts among one column of actions. These jump by right, so only a plain error code counts."""
    return error_codes(actions, _FAR_FOR_AN_ACTION)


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


@dataclass(frozen=True)
class _Visits:
    """How a signal gets to some stretches of one value, and away again. At the end of a run there is one leap only.

    Attributes:
        leaps: The lesser of the leaps in and out, in large steps. The step beside a leap counts if it is larger.
        sizes: The lesser of the two, in the signal's own unit.
        comes_back: The signal resumes nearer to where it left than to the value.
        is_at_end: The stretch starts or ends its run.
    """

    leaps: Floats
    sizes: Floats
    comes_back: Bools
    is_at_end: Bools


@dataclass(frozen=True)
class _Signal:
    """Readings with none missing, their runs, and the sizes of a large and of a rare ordinary step."""

    values: Floats
    runs: Ints
    large_step: float
    rare_step: float

    def visits(self, firsts: Ints, lasts: Ints) -> _Visits:
        """For the stretches from each of `firsts` to each of `lasts`."""
        before = self._at(firsts - 1, firsts)
        after = self._at(lasts + 1, lasts)
        leap_in = np.abs(self.values[firsts] - before)
        leap_out = np.abs(self.values[lasts] - after)
        step_in = np.fmax(self.large_step, np.abs(before - self._at(firsts - 2, firsts)))
        step_out = np.fmax(self.large_step, np.abs(after - self._at(lasts + 2, lasts)))
        return _Visits(
            leaps=np.fmin(leap_in / step_in, leap_out / step_out),
            sizes=np.fmin(leap_in, leap_out),
            comes_back=np.abs(after - before) < np.minimum(leap_in, leap_out),
            is_at_end=np.isnan(before + after),
        )

    def _at(self, rows: Ints, beside: Ints) -> Floats:
        """The values in some rows, with NaN for each that is not in the run of the row `beside` it."""
        inside = rows.clip(0, len(self.values) - 1)
        return np.where((inside == rows) & (self.runs[inside] == self.runs[beside]), self.values[inside], np.nan)


def _suspects(levels: Floats, counts: Ints) -> list[float]:
    """The values that could be a code, with the furthest from the signal first."""
    is_suspect = np.isin(levels, (*_DOUBTFUL_CODES, *_ERROR_CODES))
    is_suspect[:_EXTREMES] |= counts[:_EXTREMES] > 1
    is_suspect[-_EXTREMES:] |= counts[-_EXTREMES:] > 1
    is_suspect &= counts <= _MOST_DROPPED * counts.sum()
    middle = np.median(levels)
    return sorted(levels[is_suspect].tolist(), key=lambda value: -abs(value - middle))


def _ordinary_steps(values: Floats, suspects: list[float]) -> Floats:
    """The sizes of the steps that touch no suspect, or of all if those are too few."""
    steps = np.abs(np.diff(values))
    is_ordinary = ~np.isin(values, suspects)
    ordinary = steps[is_ordinary[1:] & is_ordinary[:-1]]
    if 2 * len(ordinary) < _FEWEST_READINGS:
        return steps
    return np.asarray(ordinary)


def _is_peak(levels: Floats, counts: Ints, value: float) -> bool:
    """Whether a value with others on both sides is far commoner than they are."""
    place = int(np.searchsorted(levels, value))
    if not _NEIGHBOURS <= place < len(levels) - _NEIGHBOURS:
        return False
    return bool(counts[place] > _PEAK * np.median(counts[place - _NEIGHBOURS : place + _NEIGHBOURS + 1]))


def _dropped(signal: _Signal, value: float, is_peak: bool) -> Bools:
    """(n,) the readings of this value that are dropouts."""
    has_value: Bools = signal.values == value
    goes_on = has_value[1:] & has_value[:-1] & (signal.runs[1:] == signal.runs[:-1])
    firsts = np.flatnonzero(has_value & ~np.append(False, goes_on))
    lasts = np.flatnonzero(has_value & ~np.append(goes_on, False))
    visits = signal.visits(firsts, lasts)
    is_sure = (visits.leaps > _SURE_LEAP) & ((visits.sizes > signal.rare_step) | visits.comes_back)
    is_clear = is_sure | (visits.comes_back & (visits.leaps > _CLEAR_LEAP))
    is_likely = is_sure | (visits.comes_back & (visits.leaps > 1))
    is_enough = is_clear.any() or is_likely.sum() >= _FEWEST_VISITS

    is_dropout = is_sure
    if is_enough and is_likely.mean() >= _MOST_VISITS and _stands_apart(signal, value):
        is_dropout = ~(visits.sizes <= signal.large_step)  # A run that has nothing else has no size.
    # Where the signal passes through the value, some of the leaps to it are small.
    elif is_enough and is_peak and visits.comes_back.mean() >= _MOST_VISITS and 2 * is_likely.mean() >= _MOST_VISITS:
        is_dropout = is_sure | visits.comes_back
    dropped = np.zeros(len(has_value), np.bool_)
    dropped[has_value] = np.repeat(is_dropout, lasts - firsts + 1)
    return dropped


def _stands_apart(signal: _Signal, value: float) -> bool:
    """Clipped noise is often at its limit too, but more often just short of it."""
    distances = np.abs(signal.values - value)
    count = np.sum(distances == 0)
    nearby = np.sum(distances <= _NEARBY * signal.large_step) - count
    return bool(2 * nearby < count)


def _obeys(has_value: Bools, actions: Floats) -> bool:
    """Whether a reading has a value just when an action is low, or high, or small: as a motor's speed is 0 when off."""
    stride = 1 + len(has_value) // _SAMPLE_ROWS
    for delay in range(_LONGEST_DELAY + 1):
        effect = has_value[delay::stride]
        causes = actions[: len(actions) - delay : stride].T
        for cause in (*causes, *-causes, *np.abs(causes)):
            seen = cause[effect & np.isfinite(cause)]
            levels = np.quantile(seen, _ACTION_LEVELS) if len(seen) else ()
            if any(effect[cause <= level].mean() > _OBEDIENCE for level in levels):
                return True
    return False


def _lone_glitches(signal: _Signal) -> Ints:
    """The rows that leap far outside the usual range and straight back, whatever their values."""
    values = signal.values
    before = values[:-2]
    after = values[2:]
    medians_of_three = values[1:-1].clip(np.minimum(before, after), np.maximum(before, after))
    low, high = np.quantile(medians_of_three, _USUAL_RANGE)
    rows = np.flatnonzero((np.maximum(low - values, values - high) > (high - low) / 2) & (high > low))
    visits = signal.visits(rows, rows)
    is_lone = visits.comes_back | (visits.is_at_end & (visits.sizes > signal.rare_step))
    return rows[is_lone & (visits.leaps > _GLITCH_LEAP)]
