"""Finding angles among readings, in any order and any units: as a cosine and a sine, or as a number that wraps."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats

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
    """The centre and the two radii of the curve on which mix . (x, y, x^2, y^2) is constant, if the points are on it."""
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
    weights = np.linalg.lstsq(design / np.where(lengths > 0, lengths, 1), changes)[0] / np.where(
        lengths > 0, lengths, 1
    )
    period = float(weights[-1])
    errors = (changes - design @ weights)[jumps]
    if period < (1 - _PERIOD_ERROR) * span or errors.std() > _PERIOD_ERROR * period:
        return None
    return next((usual for usual in _USUAL_PERIODS if abs(period - usual) < _PERIOD_ERROR * usual), period)
