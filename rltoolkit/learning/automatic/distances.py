"""Rewards that depend on a distance, such as |error|, a bump or a band, which products of coordinates follow badly.

    r = weight * shape(rho),    rho = |W x + b|

W has a few rows, each a mix of the inputs, so the distance may be to a goal that is itself a reading. It starts from
the directions in which the best-paid steps vary least, and is then fitted by Gauss-Newton.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rltoolkit.approximation.scaling import orthonormal
from rltoolkit.approximation.splines import Ramp, Splines, Term, on_circles
from rltoolkit.core.arrays import Floats, Ints

# Each is a function of rho^2. A band's edge is soft, which also draws a planner to its middle.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "cone": lambda squared: -np.sqrt(squared),
    "bump": lambda squared: np.exp(-squared),
    "band": lambda squared: 1 / (1 + np.square(np.square(squared))),
}


@dataclass(frozen=True)
class DistanceSearch:
    """The settings of the search.

    Attributes:
        best_share: The share of the steps that count as best paid.
        gap: But only those above any gap of this share of the rewards' range.
        most_rows, most_inputs, evaluations: These bound the time of a fit.
        ranks: How many rows W may have. `rank_gain` is the share of the squared error that another row may leave.
        steps_per_weight: Fewer steps cannot settle W.
    """

    best_share: float = 0.15
    gap: float = 0.5
    most_rows: int = 600
    most_inputs: int = 30
    evaluations: int = 25
    ranks: tuple[int, ...] = (1, 2, 3)
    rank_gain: float = 0.6
    steps_per_weight: int = 5


SEARCH = DistanceSearch()
# For derivatives by differences, and to keep a covariance invertible.
_SMALL = 1e-6
# An even spread from -1 to 1 has a variance of a third.
_EDGE_OVER_VARIANCE = 3


@dataclass(frozen=True, eq=False)
class DistanceReward:
    """sum_j weights[j] * shape(rho_j^2), where rho_j^2 sums the squares of those `offsets` that are its `members`.

    Attributes:
        offsets: From (n, p) inputs to (n, r).
        members: (r, m) ones and zeros, for m distances.
    """

    offsets: Splines
    members: Floats
    shape: str
    weights: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return SHAPES[self.shape](np.square(self.offsets(inputs)) @ self.members) @ self.weights


def affine(blocks: Sequence[tuple[Ints, Floats, Floats, Floats]], angles: Sequence[int]) -> Splines:
    """Each block is (columns, mean, scale, [W, b]), and gives the outputs W (x[columns] - mean) / scale + b."""
    sums = []
    for columns, mean, scale, matrix in blocks:
        ramps = zip(columns.tolist(), 1 / scale, -mean / scale, strict=True)
        terms: list[Term] = [(Ramp(column, slope, shift, -np.inf, np.inf),) for column, slope, shift in ramps]
        sums += [dict(zip([*terms, ()], row, strict=True)) for row in matrix.tolist()]
    return Splines.of(sums, angles)


def fit_distance(
    inputs: Floats, angles: Sequence[int], first_action: int, rewards: Floats, shape: str, with_squares: bool
) -> DistanceReward | None:
    """The distance among the (n, p) inputs that best explains the rewards, or None if they are too few to tell.

    The inputs from `first_action` on are no part of the distance. The fit allows for a quadratic cost of each of those
    and, `with_squares`, of each of the others.
    """
    rows = np.zeros(len(inputs), np.bool_)
    is_prize = rewards >= _above_a_gap(rewards)
    for kind in (is_prize, ~is_prize):  # Rare prizes are all kept.
        rows[np.flatnonzero(kind)[:: 1 + kind.sum() // SEARCH.most_rows]] = True
    columns = on_circles(inputs[rows], angles)
    actions = inputs[rows, first_action:]
    columns[:, first_action : inputs.shape[1]] = 0
    used = np.flatnonzero(np.ptp(columns, axis=0) > 0)
    if not 0 < len(used) <= SEARCH.most_inputs:
        return None
    mean, deviation = columns[:, used].mean(axis=0), columns[:, used].std(axis=0)
    scores = (columns[:, used] - mean) / deviation
    without_actions = _remover(actions)
    remove = _remover(np.hstack([actions, scores])) if with_squares else without_actions

    best = None
    least_error = np.inf
    for start in _first_guesses(scores, without_actions(rewards[rows])):
        error, weight, matrix = _refined(start, scores, rewards[rows], SHAPES[shape], remove)
        if error >= SEARCH.rank_gain * least_error:
            break
        least_error = error
        offsets = affine([(used, mean, deviation, matrix)], angles)
        best = DistanceReward(offsets, np.ones((len(matrix), 1)), shape, np.array([weight]))
    return best


def _remover(values: Floats) -> Callable[[Floats], Floats]:
    """A function that takes from its argument whatever a constant, these columns and their squares explain."""
    basis = orthonormal(np.hstack([values, np.square(values - values.mean(axis=0))]))
    return lambda columns: columns - basis @ (basis.T @ columns)


def _first_guesses(scores: Floats, rewards: Floats) -> Iterator[Floats]:
    """[W, b] of each rank, such that the best-paid steps lie at about rho = 1 or less."""
    from scipy.linalg import eigh

    count, width = scores.shape
    best = scores[rewards >= max(np.quantile(rewards, 1 - SEARCH.best_share), _above_a_gap(rewards))]
    if len(best) <= width:
        return
    ridge = _SMALL * np.eye(width)
    variances, directions = eigh(np.cov(best, rowvar=False) + ridge, np.cov(scores, rowvar=False) + ridge)
    for rank in SEARCH.ranks:
        if rank <= width and count >= SEARCH.steps_per_weight * rank * (width + 1):
            matrix = (directions[:, :rank] / np.sqrt(_EDGE_OVER_VARIANCE * rank * variances[:rank])).T
            yield np.column_stack([matrix, -matrix @ best.mean(axis=0)])


def _above_a_gap(rewards: Floats) -> float:
    """Where a few steps are paid far more than the rest, the least of those. Otherwise -inf."""
    ordered = np.sort(rewards)
    gaps = np.diff(ordered)
    if gaps.max() < SEARCH.gap * np.ptp(ordered):
        return -np.inf
    return float(ordered[gaps.argmax() + 1])


def _refined(
    start: Floats,
    scores: Floats,
    rewards: Floats,
    shape: Callable[[Floats], Floats],
    remove: Callable[[Floats], Floats],
) -> tuple[float, float, Floats]:
    """The squared error, the weight and [W, b], by least squares on what `remove` leaves."""
    from scipy.optimize import least_squares

    inputs = np.column_stack([scores, np.ones(len(scores))])
    unit = rewards.std()
    target = remove(rewards) / unit

    def offsets_at(parameters: Floats) -> tuple[Floats, Floats]:
        offsets = inputs @ parameters[1:].reshape(start.shape).T
        return offsets, np.square(offsets).sum(axis=1)

    def errors(parameters: Floats) -> Floats:
        return np.asarray(parameters[0] * remove(shape(offsets_at(parameters)[1])) - target)

    def jacobian(parameters: Floats) -> Floats:
        offsets, squared = offsets_at(parameters)
        step = _SMALL * squared + _SMALL**2
        slopes = parameters[0] * (shape(squared + step) - shape(squared)) / step
        by_matrix = (2 * slopes[:, None] * offsets)[:, :, None] * inputs[:, None, :]
        return remove(np.column_stack([shape(squared), by_matrix.reshape(len(inputs), -1)]))

    parameters = np.append(1.0, start)
    first = errors(parameters) + target
    parameters[0] = first @ target / (first @ first + _SMALL)
    fitted = least_squares(errors, parameters, jacobian, max_nfev=SEARCH.evaluations)
    return float(fitted.cost), float(unit * fitted.x[0]), fitted.x[1:].reshape(start.shape)
