"""Looking for the order and delays whose refined free run has the least criterion (Schwarz's).

Noise in a sensor makes least squares ask for more lags than the system has states, and for more delay. A free run is
not misled so, but each one takes a refinement, so the search climbs from a few starts instead of trying them all.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rltoolkit.learning.identification import arx
from rltoolkit.learning.identification.candidates import LOOSE, Candidate
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.orders import Structure, delay_cost
from rltoolkit.learning.identification.rows import Rows
from rltoolkit.learning.identification.scope import Scope

# Orders are climbed in these steps, while that brings a gain. A resonance takes two.
_LADDER = (1, 2, 4, 6, 8)
# Then neighbouring orders and delays are tried, in at most this many moves.
_MOST_MOVES = 12
# A free run's errors are worth at least one independent sample in this many rows, and this many in all.
_MOST_ROWS_PER_SAMPLE = 25
_FEWEST_SAMPLES = 20


class Refined(NamedTuple):
    """An equation, its criterion, and how many independent samples the errors of its free run are worth."""

    equation: Equation
    criterion: float
    samples: float


def best_free_runs(rows: Rows, scope: Scope, starts: Iterable[tuple[int, ...]]) -> list[Refined]:
    """Climbing from each of these delays: the best, and then any of order 2 or of the next order that were tried.

    There are none if no equation can be refined, as on an unstable system.
    """
    search = _Search(rows, scope)
    best = min((search.climb(delays) for delays in sorted(starts)), key=search.criterion)
    found = (search.refined.get(best._replace(order=order)) for order in dict.fromkeys((best.order, 2, best.order + 1)))
    return [refined for refined in found if refined]


@dataclass(frozen=True, eq=False)
class _Search:
    rows: Rows
    scope: Scope
    refined: dict[Structure, Refined | None] = field(default_factory=dict)

    def climb(self, delays: tuple[int, ...]) -> Structure:
        orders = self.scope.among(_LADDER)
        leader = Structure(orders[0], delays)
        for order in orders:
            leader = min([leader, Structure(order, delays)], key=self.criterion)
            if leader.order < order:
                break
        for _ in range(_MOST_MOVES):
            former = leader
            leader = min([leader, *self._neighbours(leader)], key=self.criterion)
            if leader == former:
                break
        return leader

    def criterion(self, structure: Structure) -> float:
        if structure not in self.refined:
            self.refined[structure] = self._refine(structure)
        refined = self.refined[structure]
        return refined.criterion if refined else math.inf

    def _neighbours(self, structure: Structure) -> Iterator[Structure]:
        """A lag less; a lag traded for a row of every delay, either way; or a row more or less of a delay found."""
        extras = np.subtract(structure.delays, self.scope.least_delays)
        every = np.ones_like(extras)
        moves = [(-1, 0 * every), (-1, every), (1, -every)]
        for one in np.eye(len(extras), dtype=np.int64)[extras > 0]:
            moves += [(0, one), (0, -one)]
        for more_order, more_delays in moves:
            is_allowed = (extras + more_delays >= 0) & (extras + more_delays <= self.scope.extra_delay)
            if structure.order + more_order in self.scope.orders and is_allowed.all():
                yield Structure(structure.order + more_order, tuple((more_delays + structure.delays).tolist()))

    def _refine(self, structure: Structure) -> Refined | None:
        if not self.scope.can_refine(structure.order):
            return None
        equation, _, free_run = Candidate(*structure, anchor=LOOSE).fit(self.rows, self.rows.runs)
        if free_run is None or not math.isfinite(free_run.loss):
            return None
        errors = self.rows.readings - free_run.simulated
        count = max(int(np.isfinite(errors).sum()), 1)
        errors = np.nan_to_num(errors)
        # Errors that follow each other closely are worth fewer samples than there are rows.
        correlation = np.clip(np.vdot(errors[1:], errors[:-1]) / (np.vdot(errors, errors) + arx.NO_ERROR), 0, 1)
        samples = max(count * (1 - correlation) / (1 + correlation), count / _MOST_ROWS_PER_SAMPLE, _FEWEST_SAMPLES)
        parameters = len(equation.parameters) + float(delay_cost(structure.delays))
        misfit = math.log(free_run.loss / count + arx.NO_ERROR)
        return Refined(equation, misfit + parameters * math.log(samples) / samples, samples)
