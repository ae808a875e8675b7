"""Fitting `Splines`: chosen terms or a plain linear map, whichever forecasts each output better.

Bounces and clips follow no smooth law, so rows are weighted by Cauchy's rule, w = 1 / (1 + (error / scale)^2). A
row's error is that of the fit without it, e / (1 - leverage), so that a term which serves one row gains nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rltoolkit.approximation.dictionary import Dictionary
from rltoolkit.approximation.splines import Splines, Term
from rltoolkit.approximation.stepwise import choose_terms
from rltoolkit.core.arrays import Bools, Floats


@dataclass(frozen=True)
class SplineFit:
    """The settings of the fit.

    Attributes:
        rows_per_term: An output has at most one term for so many rows.
        scouting_terms: A first, short fit shows which rows are outliers, before they can sway the choice of terms.
        reweightings: Rounds of least squares, each weighted by the errors of the one before.
        usual_quantile, outlier_scale: Cauchy's scale is so many times this quantile of the errors' sizes.
        prior_scale: The ridge expects a weight to be within so many ranges of the target.
        most_rows: Terms are chosen on an even sample of at most so many rows. All rows then set their weights.
        linear_margin: The linear map is taken unless its error is this many times that of the chosen terms.
    """

    rows_per_term: int = 4
    scouting_terms: int = 14
    reweightings: int = 3
    usual_quantile: float = 0.9
    outlier_scale: float = 2.0
    prior_scale: float = 10.0
    most_rows: int = 2500
    linear_margin: float = 1.05


SETTINGS = SplineFit()
# Keeps a matrix invertible, and a scale above 0, where a fit is exact.
_TINY = 1e-12


@dataclass(frozen=True)
class _Sum:
    """One output's terms with their weights, and its (n,) errors, each left out in turn."""

    terms: list[Term]
    weights: Floats
    errors: Floats


def fit_splines(
    inputs: Floats,
    targets: Floats,
    angles: Sequence[int] = (),
    *,
    most_terms: int,
    degree: int = 7,
    usable: Bools | None = None,
    only_linear: Sequence[int] = (),
    extrapolate: bool = True,
) -> tuple[Splines, Floats]:
    """Splines from (n, p) inputs to (n, m) targets, and their (n, m) leave-one-out errors.

    Args:
        most_terms, degree: The most for each output, and the highest.
        usable: (n, m): which targets to fit. The error of any other is 0.
        only_linear: Inputs that enter no product or hinge.
        extrapolate: Whether linear terms go on beyond the data. The other terms level off there in any case.
    """
    if usable is None:
        usable = np.ones(targets.shape, np.bool_)
    dictionary = Dictionary.of(inputs, angles, only_linear)
    sample = slice(None, None, 1 + (len(inputs) - 1) // SETTINGS.most_rows)
    sampled = dictionary.on_rows(sample)
    sums = []
    errors = np.zeros(targets.shape)
    for output, linear in enumerate(_linear_sums(dictionary, targets)):
        target = targets[:, output]
        rows = usable[:, output]
        terms = _robust_terms(sampled, target[sample], rows[sample], most_terms, degree)
        best = _robust_sum(dictionary, terms, target, rows)
        if linear and typical_size(linear.errors[rows]) < SETTINGS.linear_margin * typical_size(best.errors[rows]):
            best = linear
        terms = [dictionary.without_limits(term) if extrapolate else term for term in best.terms]
        sums.append(dict(zip(terms, best.weights.tolist(), strict=True)))
        errors[rows, output] = best.errors[rows]
    return Splines.of(sums, angles), errors


def typical_size(errors: Floats) -> float:
    """Their root mean square, with the outliers among them cut down to Cauchy's scale."""
    return float(np.sqrt(np.mean(np.square(np.minimum(np.abs(errors), _outlier_scale(errors))))))


def _outlier_scale(errors: Floats) -> float:
    sizes = np.abs(errors)
    usual = int(SETTINGS.usual_quantile * len(sizes))
    return float(SETTINGS.outlier_scale * np.partition(sizes, usual)[usual] + _TINY * sizes.max())


def _cauchy_weights(errors: Floats, usable: Bools) -> Floats:
    scale = _outlier_scale(errors[usable])
    if not scale:
        return usable.astype(float)
    return np.asarray(usable / (1 + np.square(errors / scale)))


def _robust_terms(dictionary: Dictionary, target: Floats, usable: Bools, most: int, degree: int) -> list[Term]:
    most = min(most, int(usable.sum()) // SETTINGS.rows_per_term)
    if most <= 1 or np.ptp(target[usable]) == 0:
        return [()]
    scouts = choose_terms(dictionary, target, usable.astype(float), min(most, SETTINGS.scouting_terms), degree)
    errors = _robust_sum(dictionary, scouts, target, usable).errors
    return choose_terms(dictionary, target, _cauchy_weights(errors, usable), most, degree)


def _robust_sum(dictionary: Dictionary, terms: list[Term], target: Floats, usable: Bools) -> _Sum:
    design = dictionary.values(terms)
    row_weights = usable.astype(float)
    ridge = 0.0
    for _ in range(SETTINGS.reweightings):
        weights, errors = _least_squares(design, target[:, None], row_weights, ridge)
        row_weights = _cauchy_weights(errors[:, 0], usable)
        ridge = (typical_size(errors[usable, 0]) / (SETTINGS.prior_scale * np.ptp(target) or 1)) ** 2
    return _Sum(terms, weights[:, 0], errors[:, 0])


def _linear_sums(dictionary: Dictionary, targets: Floats) -> Sequence[_Sum | None]:
    """Every coordinate in every output, which a stepwise search is slow to reach. None if the rows are too few."""
    terms: list[Term] = [(), *((ramp,) for ramp in dictionary.coordinates)]
    if len(targets) <= len(terms) + 1:
        return [None] * targets.shape[1]
    weights, errors = _least_squares(dictionary.values(terms), targets, np.ones(len(targets)), 0.0)
    return [_Sum(terms, *columns) for columns in zip(weights.T, errors.T, strict=True)]


def _least_squares(design: Floats, targets: Floats, row_weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    """The (M, m) weights for an (M, n) design whose first row is the constant, and the leave-one-out errors."""
    weighted = design * row_weights
    gram = weighted @ design.T
    penalty = _TINY * gram.diagonal() + ridge + _TINY**2
    penalty[0] = 0.0
    hat = np.linalg.inv(gram + np.diag(penalty)) @ weighted
    weights = hat @ targets
    leverage = np.einsum("mn,mn->n", design, hat)
    return weights, (targets - design.T @ weights) / np.maximum(1 - leverage, _TINY)[:, None]
