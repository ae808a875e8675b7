"""The few models that are worth a trial on held-out rows, and how each is fitted.

Trials are dear, so orders, delays and terms are first narrowed down by Schwarz's criterion on all the rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Ints
from rltoolkit.learning.identification import arx, refinement, stepwise, terms
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.orders import PARAMETERS_PER_DELAY, Comparison, Structure
from rltoolkit.learning.identification.refinement import Anchor, Pass
from rltoolkit.learning.identification.rows import Rows, between, cut
from rltoolkit.learning.identification.scope import Scope
from rltoolkit.learning.identification.terms import NO_TERMS, Terms

# How much the error one step ahead still counts in a refinement, beside that of the free run. The loose anchor only
# settles what the free run leaves open. The firm one suits a high order, which has the freedom to keep both small.
_LOOSE = 1e-3
_NONLINEAR = 1e-2
_FIRM = 0.3
# A free run is at most this long, and says little about an order unless it has this many rows for each lag.
_LONGEST_SEGMENT = 10_000
_ROWS_PER_LAG = 6
# A pass of refinement costs readings * parameters^2. Past this, fewer rows are used; and past that size, none.
_MOST_WORK = 5e8
_MOST_PARAMETERS = 250
# Orders are climbed in these steps, until so many in a row bring no gain.
_LADDER = (1, 2, 3, 4, 6, 8)
_PATIENCE = 2
# Then neighbouring orders and delays are tried, in at most this many moves.
_MOST_MOVES = 12
# A free run's errors are worth at least one independent sample in this many rows, and this many in all.
_MOST_ROWS_PER_SAMPLE = 25
_FEWEST_SAMPLES = 20
# The orders at which nonlinear terms are chosen for one step ahead, on at most this many rows.
_NONLINEAR_ORDERS = (1, 2, 4)
_MOST_NONLINEAR_STEPS = 6000
_MOST_NONLINEAR_COLUMNS = 600
# Terms earn a trial by this fall in log squared error, of a step or of the free run.
_ONE_STEP_FALL = 0.15
_FREE_RUN_FALL = 0.3


class Fitted(NamedTuple):
    """An equation, the steps that it was fitted to, and the last pass of its refinement if it had one."""

    equation: Equation
    steps: Ints
    free_run: Pass | None


@dataclass(frozen=True, eq=False)
class Candidate:
    """A form of equation. With an `anchor` it is refined, from `start` or else from least squares."""

    order: int
    delays: tuple[int, ...]
    terms: Terms = NO_TERMS
    anchor: float | None = None
    start: Equation | None = field(default=None, repr=False)

    def fit(self, rows: Rows, segments: Ints, work: float = _MOST_WORK) -> Fitted:
        steps = arx.usable(rows, self.order, max(self.delays), segments)
        equation, curvature = arx.fit(rows, self.order, self.delays, self.terms, steps)
        if self.anchor is None:
            return Fitted(equation, steps, None)
        anchor = Anchor(equation.parameters, self.anchor * curvature)
        segments = _free_runs(equation, rows, segments, work)
        equation, free_run = refinement.refine(self.start or equation, anchor, rows, segments)
        return Fitted(equation, steps, free_run)


def propose(rows: Rows, scope: Scope, undelayed: Comparison, delayed: Comparison) -> Iterator[Candidate]:
    """The first is the plain ARX model, which the others have to beat."""
    plain, lagging = (
        each.best if len(scope.orders) > 1 else each.best_of_order(scope.orders[0]) for each in (undelayed, delayed)
    )
    for structure in dict.fromkeys([plain, lagging, delayed.best_of_order(scope.orders[0])]):
        yield Candidate(*structure)
    if scope.nonlinear:
        yield from _nonlinear_from_steps(rows, scope, lagging.delays)

    search = _OutputErrorSearch(rows, scope)
    best = search.best({plain.delays, lagging.delays})
    if best is None:
        return
    equation, _, free_run = search.fits[best]
    assert free_run is not None
    yield Candidate(*best, anchor=_LOOSE, start=equation)
    higher = lagging if any(best.delays) else plain
    if higher.order > best.order and _can_refine(rows, scope, higher.order):
        yield Candidate(*higher, anchor=_FIRM)
    if scope.nonlinear:
        yield from _nonlinear_from_free_run(rows, scope, equation, free_run)


@dataclass(frozen=True, eq=False)
class _OutputErrorSearch:
    """Finds the order and delays whose refined free run has the least criterion."""

    rows: Rows
    scope: Scope
    fits: dict[Structure, Fitted] = field(default_factory=dict)
    criteria: dict[Structure, float] = field(default_factory=dict)

    def best(self, delays_to_try: set[tuple[int, ...]]) -> Structure | None:
        orders = [order for order in _LADDER if order in self.scope.orders] or [self.scope.orders[0]]
        for delays in sorted(delays_to_try):
            scores = []
            for order in orders:
                scores.append(self._criterion(Structure(order, delays)))
                if len(scores) - 1 - int(np.argmin(scores)) >= _PATIENCE:
                    break
        leader = min(self.criteria, key=self._criterion)
        for _ in range(_MOST_MOVES):
            follower = leader
            leader = min([leader, *self._neighbours(leader)], key=self._criterion)
            if leader == follower:
                break
        return leader if math.isfinite(self.criteria[leader]) else None

    def _neighbours(self, structure: Structure) -> Iterator[Structure]:
        """A row more or less of one delay. A lag may also stand in for a row of delay, or the other way round."""
        for action, least in enumerate(self.scope.least_delays):
            moves = [(-1, 1)]
            if structure.delays[action] > least:
                moves += [(0, 1), (0, -1), (1, -1)]
            for more_order, more_delay in moves:
                delays = list(structure.delays)
                delays[action] += more_delay
                if (
                    structure.order + more_order in self.scope.orders
                    and delays[action] <= least + self.scope.extra_delay
                ):
                    yield Structure(structure.order + more_order, tuple(delays))

    def _criterion(self, structure: Structure) -> float:
        if structure in self.criteria:
            return self.criteria[structure]
        self.criteria[structure] = math.inf
        if _can_refine(self.rows, self.scope, structure.order):
            equation, _, free_run = self.fits[structure] = Candidate(*structure, anchor=_LOOSE).fit(
                self.rows, self.rows.runs
            )
            assert free_run is not None
            if math.isfinite(free_run.loss):
                count, samples = _samples(self.rows, free_run)
                parameters = len(equation.parameters) + PARAMETERS_PER_DELAY * np.count_nonzero(structure.delays)
                misfit = math.log(free_run.loss / count + arx.NO_ERROR)
                self.criteria[structure] = misfit + parameters * math.log(samples) / samples
        return self.criteria[structure]


def _nonlinear_from_steps(rows: Rows, scope: Scope, delays: tuple[int, ...]) -> Iterator[Candidate]:
    """Terms chosen for one step ahead, which works even where no linear model can follow the log."""
    dictionary = terms.dictionary(rows.variables(delays), scope.angles)
    size = rows.readings.shape[1]
    width = size + len(delays) + len(dictionary.products)
    orders = [order for order in _NONLINEAR_ORDERS if order in scope.orders] or [scope.orders[0]]
    orders = [order for order in orders if order * width <= _MOST_NONLINEAR_COLUMNS]
    if not orders:
        return
    steps = arx.usable(rows, orders[-1], max(delays))
    steps = steps[:: 1 + len(steps) // _MOST_NONLINEAR_STEPS]
    order, chosen = stepwise.for_one_step(rows, orders, delays, dictionary, steps)
    if chosen.fall > _ONE_STEP_FALL:
        candidate = Candidate(order, delays, dictionary.only(chosen.terms))
        yield candidate
        if _can_refine(rows, scope, order, len(chosen.terms)):
            yield replace(candidate, anchor=_NONLINEAR)


def _nonlinear_from_free_run(rows: Rows, scope: Scope, linear: Equation, free_run: Pass) -> Iterator[Candidate]:
    """Terms chosen for the free run, which shows a slow bend that noise hides in a single step."""
    dictionary = terms.dictionary(rows.variables(linear.delays), scope.angles)
    widened = linear.with_terms(dictionary)
    if len(widened.parameters) > _MOST_NONLINEAR_COLUMNS:
        return
    segments = _free_runs(widened, rows, rows.runs, _MOST_WORK)
    chosen = stepwise.for_free_run(linear, rows, segments, dictionary, _samples(rows, free_run)[1])
    if chosen.fall > _FREE_RUN_FALL and _can_refine(rows, scope, linear.order, len(chosen.terms)):
        start = linear.with_terms(dictionary.only(chosen.terms))
        yield Candidate(linear.order, linear.delays, start.terms, _NONLINEAR, start)


def _can_refine(rows: Rows, scope: Scope, order: int, term_count: int = 0) -> bool:
    size = rows.readings.shape[1]
    parameters = order * size * (size + rows.actions.shape[1] + term_count)
    return bool(parameters <= _MOST_PARAMETERS and scope.run_length >= _ROWS_PER_LAG * order)


def _free_runs(equation: Equation, rows: Rows, segments: Ints, work: float) -> Ints:
    """The segments to refine on: after the unknown actions before a run have passed, and no more than `work` allows."""
    starts = segments[:, 0] + np.maximum(max(equation.delays) - rows.ages[segments[:, 0]], 0)
    known = between(np.column_stack([starts, segments[:, 1]]), 0, len(rows))
    affordable = int(work / (len(equation.offset) * len(equation.parameters) ** 2))
    pieces = cut(known, min(_LONGEST_SEGMENT, affordable // 2))
    total = (pieces[:, 1] - pieces[:, 0]).sum()
    return np.ascontiguousarray(pieces[:: 1 + total // affordable])


def _samples(rows: Rows, free_run: Pass) -> tuple[int, float]:
    """How many errors it has, and how many independent ones they are worth, by their correlation from row to row."""
    errors = rows.readings - free_run.simulated
    count = int(np.isfinite(errors).sum())
    errors = np.nan_to_num(errors)
    correlation = np.clip(np.vdot(errors[1:], errors[:-1]) / (np.vdot(errors, errors) + arx.NO_ERROR), 0, 1)
    worth = count * (1 - correlation) / (1 + correlation)
    return max(count, 1), max(worth, count / _MOST_ROWS_PER_SAMPLE, _FEWEST_SAMPLES)
