"""Stepwise regression: choosing the terms of `Splines` for one target.

Forward, it adds the product of a term in hand and a factor that most lowers the sum of squared residuals, RSS
(orthogonal least squares: Chen, Billings and Luo, 1989). Backward, it removes those that others have made needless.
A term is worth having if

    (rows - terms) log(RSS without it / RSS with it) > 2 log(candidates)

which the best of so many useless candidates seldom reaches (Foster and George's risk inflation criterion, 1994).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rltoolkit.approximation.dictionary import Dictionary
from rltoolkit.approximation.splines import Term
from rltoolkit.core.arrays import Floats


@dataclass(frozen=True)
class Stepwise:
    """The settings of the search.

    Attributes:
        simplicity: A candidate's gain is multiplied by this for each degree, so that the plainer of two alike wins.
        patience: Terms that are not worth having which may be added in a row, in case the next makes them so.
        precision: An error below this share of the target's size is none.
        independence: A candidate is new only if this share of its squared length lies outside the terms in hand.
        most_candidates: No more terms are multiplied out once there are so many, which bounds the time of a step.
    """

    simplicity: float = 0.85
    patience: int = 3
    precision: float = 2e-4
    independence: float = 1e-9
    most_candidates: int = 6000


SETTINGS = Stepwise()


def choose_terms(dictionary: Dictionary, target: Floats, weights: Floats, most: int, degree: int) -> list[Term]:
    """At most `most` terms of at most this degree, the constant first, for least squares with weights on the rows."""
    search = _Forward(dictionary, target, np.sqrt(weights), most, degree)
    floor = SETTINGS.precision**2 * search.rss
    rows = np.count_nonzero(weights)
    candidates = len(dictionary.factors) * len(search.parents) + 1

    def least_ratio(terms: int) -> float:
        return float(candidates ** (2 / (rows - terms)))

    failures = 0
    while len(search.terms) < most and failures < SETTINGS.patience and search.rss > floor:
        before = search.rss
        if not search.add_best():
            break
        failures = 0 if before > least_ratio(len(search.terms)) * search.rss else failures + 1
    return _backward(search, floor, least_ratio)


class _Forward:
    """The terms so far, as an orthonormal `basis`, and what each candidate would add to them.

    Candidate (i, j) is parent i times factor j. Its gain is (candidate . residual)^2 / |the part of it outside the
    basis|^2. Both are kept up to date for all candidates, by one matrix product for each term added.
    """

    def __init__(self, dictionary: Dictionary, target: Floats, root_weights: Floats, most: int, degree: int) -> None:
        self.degree = degree
        self.dictionary = dictionary
        self.root_weights = root_weights
        self.target = root_weights * target
        self.residual = self.target.copy()
        self.terms: list[Term] = []
        self.basis = np.empty((most, len(target)))
        self.parents: list[Term] = []

        self._factors = dictionary.factor_values.T
        self._squared_factors = np.square(self._factors)
        self._factor_degrees = np.array([dictionary.complexity(factor) for factor in dictionary.factors])
        self._curved_factors = np.array([dictionary.is_curved(factor) for factor in dictionary.factors], np.bool_)
        room = max(SETTINGS.most_candidates // max(len(dictionary.factors), 1), 1)
        self._parent_values = np.empty((room, len(target)))
        self._preference, self._least, self._outside, self._overlap = np.empty((4, room, len(dictionary.factors)))

        self._add(())
        if 2 * len(dictionary.curved) <= room:
            for ramp in dictionary.curved:
                self._multiply_out((ramp,))

    @property
    def rss(self) -> float:
        return float(self.residual @ self.residual)

    def add_best(self) -> bool:
        """False if no candidate is new."""
        used = slice(len(self.parents))
        is_new = self._outside[used] > self._least[used]
        gains = np.square(self._overlap[used]) / np.where(is_new, self._outside[used], np.inf) * self._preference[used]
        if not gains.any():
            return False
        parent, factor = np.unravel_index(gains.argmax(), gains.shape)
        self._add(tuple(sorted(self.parents[parent] + self.dictionary.factors[factor])))
        return True

    def _add(self, term: Term) -> None:
        basis = self.basis[: len(self.terms)]
        direction = self.root_weights * self.dictionary.values([term])[0]
        for _twice in range(2):  # Gram-Schmidt loses orthogonality in one pass.
            direction -= (basis @ direction) @ basis
        direction /= np.linalg.norm(direction)
        explained = direction @ self.residual
        self.residual -= explained * direction
        self.basis[len(self.terms)] = direction
        self.terms.append(term)

        used = slice(len(self.parents))
        along = (self._parent_values[used] * direction) @ self._factors
        self._outside[used] -= np.square(along)
        self._overlap[used] -= explained * along
        self._multiply_out(term)

    def _multiply_out(self, parent: Term) -> None:
        """Make candidates of its products with every factor."""
        row = len(self.parents)
        if row == len(self._parent_values) or parent in self.parents or not self.dictionary.is_curved(parent):
            return
        values = self.root_weights * self.dictionary.values([parent])[0]
        lengths = np.square(values) @ self._squared_factors
        inside = (self.basis[: len(self.terms)] * values) @ self._factors
        degrees = self.dictionary.complexity(parent) + self._factor_degrees
        allowed = (degrees <= self.degree) & (self._curved_factors | (not parent))
        self.parents.append(parent)
        self._parent_values[row] = values
        self._preference[row] = allowed * SETTINGS.simplicity**degrees
        self._least[row] = SETTINGS.independence * lengths
        self._outside[row] = lengths - np.square(inside).sum(axis=0)
        self._overlap[row] = (values * self.residual) @ self._factors


def _backward(search: _Forward, floor: float, least_ratio: Callable[[int], float]) -> list[Term]:
    """Removing term j raises RSS by weight_j^2 / C_jj, where C is the inverse of the terms' Gram matrix."""
    basis = search.basis[: len(search.terms)]
    inverse = np.linalg.inv(basis @ (search.dictionary.values(search.terms) * search.root_weights).T)
    weights = inverse @ (basis @ search.target)
    covariance = inverse @ inverse.T
    rss = search.rss + floor
    kept = list(range(1, len(search.terms)))  # The constant stays in any case.
    while kept:
        losses = np.square(weights[kept]) / np.abs(covariance[kept, kept])
        if rss + losses.min() > least_ratio(len(kept) + 1) * rss:
            break
        rss += losses.min()
        weakest = kept.pop(int(losses.argmin()))
        share = covariance[weakest] / covariance[weakest, weakest]
        weights = weights - share * weights[weakest]
        covariance = covariance - np.outer(share, covariance[weakest])
    return [(), *(search.terms[index] for index in kept)]
