"""Rewards for progress, such as how much nearer a step comes to a goal.

    r = potential(x') - potential(x),    potential(x) = -sum_j weight_j |W_j x + b_j|

Any other form would only be near to this, and a planner would find a loop in it that pays. The cones are picked
greedily from some first guesses, and then fitted together by Gauss-Newton.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rltoolkit.approximation.scaling import orthonormal, standardize
from rltoolkit.approximation.splines import on_circles
from rltoolkit.core.arrays import Floats
from rltoolkit.learning.automatic.distances import DistanceReward, affine


@dataclass(frozen=True)
class ProgressSearch:
    """The settings of the search.

    Attributes:
        most_rows, most_inputs, evaluations: These bound the time of a fit.
        steps_per_weight: Fewer steps cannot settle a quadratic potential.
        left_by_a_quadratic: A reward is not for progress if the best of those leaves this share of its variance.
        most_cones, gain: Another cone may leave at most this share of the squared error.
        exchanges: How many times each is chosen again, given the others.
        ratios: A cone on two coordinates is first tried with these ratios of their scales.
        ranks: A cone on a mix of coordinates has so many rows.
    """

    most_rows: int = 800
    most_inputs: int = 16
    evaluations: int = 30
    steps_per_weight: int = 3
    left_by_a_quadratic: float = 0.6
    most_cones: int = 5
    gain: float = 0.95
    exchanges: int = 3
    ratios: tuple[float, ...] = (0.125, 0.25, 0.5, 1, 2, 4, 8)
    ranks: tuple[int, ...] = (1, 2, 3)


SEARCH = ProgressSearch()
# Keeps a length above 0.
_TINY = 1e-12


@dataclass(frozen=True)
class _Steps:
    """(n, q + 1) scaled coordinates and a 1, before and after; and what takes all else out of a column."""

    before: Floats
    after: Floats
    remove: Callable[[Floats], Floats]

    def progress(self, cone: Floats) -> Floats:
        """(n,) how much shorter |cone . [x, 1]| becomes."""
        return np.asarray(np.linalg.norm(self.before @ cone.T, axis=1) - np.linalg.norm(self.after @ cone.T, axis=1))

    def slopes(self, cone: Floats) -> Floats:
        """(n, cone.size) the derivatives of that."""
        parts = []
        for inputs in (self.before, self.after):
            offsets = inputs @ cone.T
            directions = offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + _TINY)
            parts.append((directions[:, :, None] * inputs[:, None, :]).reshape(len(inputs), -1))
        return np.asarray(parts[0] - parts[1])


def fit_progress(inputs: Floats, angles: Sequence[int], size: int, rewards: Floats) -> DistanceReward | None:
    """From (n, p) rows [x, x', a], where x has `size` coordinates. None if the rewards do not look like progress.

    The fit allows for a quadratic cost of the actions, and for a potential that is linear.
    """
    rows = slice(None, None, 1 + (len(inputs) - 1) // SEARCH.most_rows)
    columns = on_circles(inputs[rows], angles)
    first_sines, second_sines = np.split(np.arange(inputs.shape[1], columns.shape[1]), 2)
    places = np.array([[*range(size), *first_sines], [*range(size, 2 * size), *second_sines]], np.int64)
    scores, mean, scale = standardize(np.vstack([columns[:, places[0]], columns[:, places[1]]]))
    varies = np.isfinite(scale)
    width = int(varies.sum())
    if not 0 < width <= SEARCH.most_inputs or len(columns) < SEARCH.steps_per_weight * width * (width + 3) / 2:
        return None
    before, after = np.split(np.column_stack([scores[:, varies], np.ones(len(scores))]), 2)
    actions = inputs[rows, 2 * size :]
    basis = orthonormal(np.hstack([actions, np.square(actions), after - before]))
    steps = _Steps(before, after, lambda values: values - basis @ (basis.T @ values))
    unit = rewards.std()
    target = steps.remove(rewards[rows]) / unit

    cones = _greedy(steps, target, zeros=-mean[varies] / scale[varies])
    if not cones:
        return None
    signs, cones = _refined(steps, target, cones)
    matrix = np.vstack(cones)
    offsets = affine([(places[part, varies], mean[varies], scale[varies], matrix) for part in (0, 1)], angles)
    members = np.repeat(np.eye(2 * len(cones)), [len(cone) for cone in 2 * cones], axis=0)
    return DistanceReward(offsets, members, "cone", unit * np.append(-signs, signs))


def _greedy(steps: _Steps, target: Floats, zeros: Floats) -> list[Floats]:
    """Cones whose progress explains the target, which is in deviations of the reward. Readings are 0 at `zeros`."""
    total = len(target)
    potential, explained = _quadratic_potential(steps, target)
    if np.square(target - explained).sum() > SEARCH.left_by_a_quadratic * total:
        return []
    guesses = [*_on_axes(zeros), *_from_quadratic(potential)]
    candidates = steps.remove(np.column_stack([steps.progress(guess) for guess in guesses]))

    def best_beside(others: list[int]) -> list[int]:
        """The best candidate to add to these, if any is worth it."""
        basis = np.linalg.qr(candidates[:, others])[0]
        residual, new = (values - basis @ (basis.T @ values) for values in (target, candidates))
        gains = np.square(residual @ new) / (np.square(new).sum(axis=0) + _TINY * total)
        if gains.max() <= (1 - SEARCH.gain) * (residual @ residual) + _TINY * total:
            return []
        return [int(gains.argmax())]

    chosen: list[int] = []
    for _ in range(SEARCH.most_cones):
        chosen += best_beside(chosen)
    for _ in range(SEARCH.exchanges * len(chosen)):  # An early choice stood in for several, so each is made again.
        chosen = chosen[1:] + best_beside(chosen[1:])
    return [guesses[index] for index in chosen]


def _quadratic_potential(steps: _Steps, target: Floats) -> tuple[Floats, Floats]:
    """The M for which the fall in x^T M x best fits the target, and that fit."""
    width = steps.before.shape[1] - 1
    first, second = np.triu_indices(width)
    falls = steps.before[:, first] * steps.before[:, second] - steps.after[:, first] * steps.after[:, second]
    design = steps.remove(falls)
    weights = np.linalg.lstsq(design, target)[0]
    matrix = np.zeros((width, width))
    matrix[first, second] = weights
    return (matrix + matrix.T) / 2, design @ weights


def _on_axes(zeros: Floats) -> Iterator[Floats]:
    """Cones on one coordinate or two, about their zeros."""
    axes = np.column_stack([np.eye(len(zeros)), -zeros])
    yield from axes[:, None]
    for (first, second), ratio in itertools.product(itertools.combinations(axes, 2), SEARCH.ratios):
        yield np.array([first, ratio * second])


def _from_quadratic(matrix: Floats) -> Iterator[Floats]:
    """Cones along the steepest directions of a quadratic potential, about the middle of the data."""
    values, vectors = np.linalg.eigh(matrix)
    rows = np.column_stack([(vectors * np.sqrt(values.clip(0))).T[::-1], np.zeros(len(values))])
    return (rows[:rank] for rank in SEARCH.ranks)


def _refined(steps: _Steps, target: Floats, cones: list[Floats]) -> tuple[Floats, list[Floats]]:
    """The sign of each cone's weight, and the cones with the sizes of their weights taken into them."""
    from scipy.optimize import least_squares

    weights = np.linalg.lstsq(steps.remove(np.column_stack([steps.progress(cone) for cone in cones])), target)[0]
    signs = np.sign(weights)
    ends = np.cumsum([len(cone) for cone in cones])[:-1]

    def unpacked(parameters: Floats) -> list[Floats]:
        return np.split(parameters.reshape(-1, steps.before.shape[1]), ends)

    def errors(parameters: Floats) -> Floats:
        return np.asarray(steps.remove(signs @ [steps.progress(cone) for cone in unpacked(parameters)]) - target)

    def jacobian(parameters: Floats) -> Floats:
        slopes = [sign * steps.slopes(cone) for sign, cone in zip(signs, unpacked(parameters), strict=True)]
        return steps.remove(np.hstack(slopes))

    start = np.vstack([abs(weight) * cone for weight, cone in zip(weights, cones, strict=True)])
    return signs, unpacked(least_squares(errors, start.ravel(), jacobian, max_nfev=SEARCH.evaluations).x)
