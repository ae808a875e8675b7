"""Finding angles among readings, in any units: a cosine and a sine, a number that wraps, or one that goes on."""

from typing import NamedTuple

import numpy as np

from rltoolkit.approximation.scaling import orthonormal
from rltoolkit.core.arrays import Floats
from rltoolkit.simulation.transitions import Transitions, model_inputs

# Five points lie on some ellipse in any case, so a reading needs this many values to show that it is on one.
_FEWEST_VALUES = 12
# How far points may lie from their circle, as a share of how far they lie from a straight line. An arc must be nearly
# exact, since any smooth path looks like one. Readings that go all the way round may be noisy.
_ARC_ERROR = 1e-3
_RING_ERROR = 0.05
_WIDEST_GAP_IN_A_RING = np.pi / 6
# A wrap is a jump of over the first share of a reading's range, where no other step is over the second.
_LEAST_JUMP = 0.65
_LONGEST_STEP = 0.35
# The jumps must agree on the period to within this share of it. Bounces, whose size varies, do not.
_PERIOD_ERROR = 0.02
_USUAL_PERIODS = (2 * np.pi, 360.0)
# A reading that never wraps must be seen over this many turns. They are tried at this spacing, up to the most, while
# a turn takes at least so many usual steps.
_LEAST_TURNS = 1.05
_TURN_SPACING = 0.2
_MOST_TURNS = 40
_STEPS_PER_TURN = 6
_ROWS_FOR_TURNS = 400
_FEWEST_ROWS_FOR_TURNS = 60
# Only what a line leaves this share of can show a period. Its first harmonic must leave at most the next share of some
# variance, and beside so many harmonics a trend may explain at most the last.
_LEFT_BY_A_LINE = 0.02
_LEFT_BY_A_TURN = 0.25
_HARMONICS = 3
_MOST_TREND = 0.02
# What is left must be spread over the steps: its median size is at least this share of its root mean square.
_LEAST_MEDIAN = 0.3


class Circle(NamedTuple):
    """Two readings that are centre + radius * (cos, sin) of one angle. Each field has a number for each."""

    readings: tuple[int, int]
    centre: Floats
    radius: Floats


def find_circles(readings: Floats) -> list[Circle]:
    """The pairs among (n, p) readings that keep to an upright ellipse. No reading is in two."""
    candidates = [index for index, values in enumerate(readings.T) if len(np.unique(values)) >= _FEWEST_VALUES]
    if len(candidates) < 2:
        return []
    values = readings[:, candidates]
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    scores = (values - mean) / deviation

    # On an ellipse, some mix of x, y, x^2 and y^2 is constant: the one of least variance.
    covariance = np.cov(np.hstack([scores, np.square(scores)]), rowvar=False)
    pairs = np.transpose(np.triu_indices(len(candidates), 1))
    mixed = np.hstack([pairs, pairs + len(candidates)])
    variances, mixes = np.linalg.eigh(covariance[mixed[:, :, None], mixed[:, None, :]])

    circles = []
    taken: set[int] = set()
    for index in np.argsort(variances[:, 0])[: len(candidates)]:
        pair = pairs[index]
        ellipse = _ellipse(scores[:, pair], mixes[index, :, 0])
        if ellipse is not None and taken.isdisjoint(pair):
            taken.update(pair)
            centre, radius = ellipse
            first, second = (candidates[place] for place in pair)
            circles.append(Circle((first, second), mean[pair] + deviation[pair] * centre, deviation[pair] * radius))
    return circles


def _ellipse(points: Floats, mix: Floats) -> tuple[Floats, Floats] | None:
    """The centre and radii of the curve on which mix . (x, y, x^2, y^2) is constant, if the points are on it."""
    linear, square = np.split(mix, 2)
    if square.prod() <= 0:
        return None
    centre = -linear / (2 * square)
    radius = np.sqrt((np.square(points - centre) @ square).mean() / square)
    unit = (points - centre) / radius
    off_circle = np.hypot(*unit.T).std()
    off_line = np.sqrt(np.linalg.eigvalsh(np.cov(unit, rowvar=False))[0].clip(0))
    turns = np.sort(np.arctan2(*unit.T))
    is_ring = np.diff(turns, append=turns[0] + 2 * np.pi).max() < _WIDEST_GAP_IN_A_RING
    if off_circle >= (_RING_ERROR if is_ring else _ARC_ERROR) * off_line:
        return None
    return centre, radius


def find_period(readings: Floats, next_readings: Floats, index: int) -> float | None:
    """The period of one of (n, p) readings, if it has been seen to wrap.

    Its change is regressed on the other readings, before and after, and on the direction of each jump. The weight of
    that last is the period.
    """
    changes = next_readings[:, index] - readings[:, index]
    span = np.ptp([readings[:, index], next_readings[:, index]])
    jumps = np.abs(changes) > _LEAST_JUMP * span
    steps = np.abs(changes[~jumps])
    if not jumps.any() or len(np.unique(steps)) < max(_FEWEST_VALUES, len(changes) // 4):
        return None
    if steps.max() > _LONGEST_STEP * span:
        return None
    others = np.hstack([np.delete(readings, index, axis=1), np.delete(next_readings, index, axis=1)])
    design = np.column_stack([others - others.mean(axis=0), np.ones(len(changes)), np.sign(changes) * jumps])
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1
    weights = np.linalg.lstsq(design / lengths, changes)[0] / lengths
    period = float(weights[-1])
    errors = (changes - design @ weights)[jumps]
    if period < (1 - _PERIOD_ERROR) * span or errors.std() > _PERIOD_ERROR * period:
        return None
    period = _usual_period(period)
    if jumps.sum() == 1 and period not in _USUAL_PERIODS:  # One impact can take a speed from one extreme to the other.
        return None
    return period


def find_turn(data: Transitions, index: int) -> float | None:
    """The period of a reading that counts whole turns, if what follows a step repeats with it.

    What a linear fit on everything else leaves, of the changes and the reward, is regressed on the reading's harmonics
    at each frequency. At the best, those must explain most of something, and leave no trend with the reading itself.
    """
    from scipy.optimize import minimize_scalar

    rows = slice(None, None, 1 + len(data) // _ROWS_FOR_TURNS)
    values = data.states[rows, index]
    span = np.ptp(values)
    usual_step = np.abs(data.changes[:, index]).mean()
    if not usual_step or len(np.unique(values)) < _FEWEST_ROWS_FOR_TURNS:
        return None
    inputs = np.delete(model_inputs(data.states, data.actions, data.action_space), index, axis=1)[rows]
    others = orthonormal(inputs)
    outcomes = data.changes if data.rewards is None else np.column_stack([data.changes, data.rewards])
    targets = outcomes[rows] - others @ (others.T @ outcomes[rows])
    sizes = np.linalg.norm(targets, axis=0)
    is_unexplained = sizes > _LEFT_BY_A_LINE * np.linalg.norm(outcomes[rows] - outcomes[rows].mean(axis=0), axis=0)
    # A harmonic can always be found that passes through a few wild steps.
    is_unexplained &= np.median(np.abs(targets), axis=0) > _LEAST_MEDIAN * sizes / np.sqrt(len(targets))
    targets = targets[:, is_unexplained] / sizes[is_unexplained]

    def left(columns: Floats) -> Floats:
        """The share of each target's variance that these columns leave."""
        basis = orthonormal(columns - others @ (others.T @ columns))
        return np.asarray(1 - np.square(basis.T @ targets).sum(axis=0))

    def harmonics(turns: float, count: int = 1) -> Floats:
        phases = np.outer(2 * np.pi * turns * values / span, range(1, count + 1))
        return np.hstack([np.cos(phases), np.sin(phases)])

    most_turns = min(span / (_STEPS_PER_TURN * usual_step), _MOST_TURNS)
    tried = np.arange(_LEAST_TURNS - _TURN_SPACING, most_turns, _TURN_SPACING)
    if not targets.size or len(tried) < 2:
        return None
    near = min(tried, key=lambda turns: left(harmonics(turns)).sum())
    bounds = (near - _TURN_SPACING, near + _TURN_SPACING)
    turns = minimize_scalar(lambda turns: left(harmonics(turns, _HARMONICS)).sum(), bounds=bounds).x
    repeating = harmonics(turns, _HARMONICS)
    trend = np.vander((values - values.mean()) / span, 3)
    without_trend = left(repeating)
    has_trend = (without_trend - left(np.hstack([repeating, trend]))).max() > _MOST_TREND
    phases = np.sort(turns * values / span % 1)
    is_ring = np.diff(phases, append=phases[0] + 1).max() < _WIDEST_GAP_IN_A_RING / (2 * np.pi)
    if turns < _LEAST_TURNS or has_trend or not is_ring or left(harmonics(turns)).min() > _LEFT_BY_A_TURN:
        return None
    return _usual_period(span / turns)


def _usual_period(period: float) -> float:
    return next((usual for usual in _USUAL_PERIODS if abs(period - usual) < _PERIOD_ERROR * usual), period)
