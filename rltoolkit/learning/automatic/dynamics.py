"""The change of state as `Splines`, with as much of the past as forecasts need."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rltoolkit.approximation.dictionary import is_switch
from rltoolkit.approximation.scaling import standardize
from rltoolkit.approximation.spline_fitting import fit_splines, typical_size
from rltoolkit.approximation.splines import Splines
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.learning.automatic.coordinates import Coordinates
from rltoolkit.learning.automatic.observer import Observer
from rltoolkit.simulation.rollouts import spanned
from rltoolkit.simulation.simulator import wrapped
from rltoolkit.simulation.transitions import Transitions, model_inputs


@dataclass(frozen=True)
class DynamicsSearch:
    """The settings of the search.

    Attributes:
        most_terms, all_terms: For each coordinate, and for all of them together, which bounds the time of a fit.
        fence: A model knows nothing far from its data, so a state stays within this many times their range.
        lags: The lengths of memory to try. Longer ones average more noise away.
        widest_state: No memory is tried that would make the state wider.
        rows_per_input: Nor one that would leave fewer rows than this for each input.
        good_enough: With errors under this share of each coordinate's changes, nothing is hidden.
        left_by_the_past, usual_errors: Nor is it if a regression on the past leaves this share of their variance. It
            leaves out steps with over so many times the typical error.
        forecast_steps: Memories are compared on forecasts of so many steps, since noise swamps the first.
        lively_steps: And on so many of those, over which the state moves furthest.
        first_gain: To have a memory at all, a model must leave at most this share of the error. A memory also
            mends a poor fit a little, and costs the planner dearly.
        further_gain: Likewise for a longer memory against a shorter.
        constants_gain, held_out_every: Likewise for using an episode's constants, on one episode in so many.
    """

    most_terms: int = 70
    all_terms: int = 600
    fence: float = 4.0
    lags: tuple[int, ...] = (1, 3, 6)
    widest_state: int = 64
    rows_per_input: int = 5
    good_enough: float = 0.01
    left_by_the_past: float = 0.8
    usual_errors: float = 3.0
    forecast_steps: int = 6
    lively_steps: int = 100
    first_gain: float = 0.6
    further_gain: float = 0.92
    constants_gain: float = 0.3
    held_out_every: int = 3


SEARCH = DynamicsSearch()
# A coordinate has a stop where this many steps from elsewhere have ended at exactly its furthest value.
_ARRIVALS_AT_A_STOP = 2
# A step that is shorter than this share of the range may only be the last digit of a slow approach.
_REAL_STEP = 1e-4


@dataclass(frozen=True, eq=False)
class SplineDynamics:
    """x' = clip(x + change(state, action), low, high), for the coordinates x of the present."""

    change: Splines
    observer: Observer
    low: Floats
    high: Floats

    def __call__(self, states: Floats, actions: Array) -> Floats:
        present = self.change(model_inputs(states, actions, self.observer.action_space))
        present += states[:, : self.observer.size]
        np.maximum(present, self.low, out=present)
        np.minimum(present, self.high, out=present)
        return self.observer.advanced(states, actions, wrapped(present, self.change.angles))


class Fitted(NamedTuple):
    """Dynamics, the steps as its states, and the (n, d) errors in the present on those that it was fitted to."""

    dynamics: SplineDynamics
    data: Transitions
    errors: Floats

    @property
    def typical_errors(self) -> Floats:
        return _typical_sizes(self.errors)


def fit_dynamics(data: Transitions, lags: int | None = None) -> Fitted:
    """With `lags` steps of memory or, by default, with as many as clearly help."""
    observer = Observer(Coordinates.of(data), lags or 0, data.action_space)
    ignored = _idle_constants(data, observer)
    best = _fit(data, observer, ignored)
    if lags is not None or _is_good_enough(best).all():
        return best
    longer = _longer_memories(data, observer)
    if not longer or not _past_explains_errors(best, longer[-1].in_states(data), longer[-1].lags):
        return best
    gain = SEARCH.first_gain
    for observer in longer:
        if _is_good_enough(best).all():
            break
        candidate = _fit(data, observer, ignored)
        if _error_ratio(candidate, best) < gain:
            best = candidate
            gain = SEARCH.further_gain
    return best


def _longer_memories(data: Transitions, observer: Observer) -> list[Observer]:
    """Those that there are data for."""
    age = data.ages
    observers = []
    for lags in SEARCH.lags:
        longer = replace(observer, lags=lags)
        width = longer.state_of(data.states[:1]).shape[1]
        if width <= SEARCH.widest_state and np.count_nonzero(age >= lags) >= SEARCH.rows_per_input * width:
            observers.append(longer)
    return observers


def _is_good_enough(fitted: Fitted) -> Bools:
    """For each coordinate of the present."""
    errors = fitted.typical_errors
    return np.asarray(errors <= SEARCH.good_enough * fitted.data.changes[:, : len(errors)].std(axis=0))


def _past_explains_errors(memoryless: Fitted, remembered: Transitions, lags: int) -> bool:
    """A quick test of whether any memory is worth fitting: one linear regression, on the past and the forecasts."""
    is_poor = ~_is_good_enough(memoryless)
    errors = memoryless.errors[:, is_poor]
    rows = (remembered.ages >= lags) & (np.abs(errors) <= SEARCH.usual_errors * _typical_sizes(errors)).all(axis=1)
    changes = remembered.changes[:, np.flatnonzero(is_poor)]
    inputs = np.hstack([model_inputs(remembered.states, remembered.actions, remembered.action_space), changes - errors])
    spare_rows = np.count_nonzero(rows) - inputs.shape[1] - 1
    if spare_rows <= 0:
        return False
    scores = standardize(inputs[rows]).scores
    centred = changes[rows] - changes[rows].mean(axis=0)
    left = np.square(centred - scores @ np.linalg.lstsq(scores, centred)[0]).sum(axis=0) / spare_rows
    return bool((left < SEARCH.left_by_the_past * np.square(errors[rows]).mean(axis=0)).any())


def _typical_sizes(errors: Floats) -> Floats:
    return np.array([typical_size(column) for column in errors.T])


def episode_constants(data: Transitions, size: int) -> list[int]:
    """Those of the first `size` coordinates that change only between episodes, as a goal does."""
    return np.flatnonzero(~data.changes[:, :size].any(axis=0)).tolist()


def _idle_constants(readings: Transitions, observer: Observer) -> list[int]:
    """The episodes' constants, unless they help to forecast other episodes than those fitted.

    With few episodes, such a number names its own, and would be credited with whatever that episode hides.
    """
    constants = episode_constants(observer.in_states(readings), observer.size)
    held_out = readings.episodes % SEARCH.held_out_every == 1
    if not constants or readings.episodes[-1] < SEARCH.held_out_every:
        return constants
    with_them, without = (_fit(readings[~held_out], observer, ignored) for ignored in ([], constants))
    unseen = observer.in_states(readings[held_out])
    if _error_ratio(with_them._replace(data=unseen), without._replace(data=unseen)) < SEARCH.constants_gain:
        return []
    return constants


def _fit(readings: Transitions, observer: Observer, ignored: list[int]) -> Fitted:
    data = observer.in_states(readings)
    size = observer.size
    rows = readings.ages >= observer.lags
    if not rows.any():
        rows[:] = True
    inputs = model_inputs(data.states, data.actions, data.action_space)[rows]
    inputs[:, ignored] = 0  # A constant column is never used.
    low, high, usable = _stops(data.states[rows, :size], data.next_states[rows, :size])
    low[list(data.angles)] = -np.inf
    high[list(data.angles)] = np.inf
    change, errors = fit_splines(
        inputs,
        data.changes[rows, :size],
        data.angles,
        most_terms=min(SEARCH.most_terms, max(SEARCH.all_terms // size, 2)),
        usable=usable,
        only_linear=range(size, data.states.shape[1]),
    )
    return Fitted(SplineDynamics(change, observer, low, high), data, errors)


def _stops(before: Floats, after: Floats) -> tuple[Floats, Floats, Bools]:
    """The limits of each coordinate, and the (n, d) steps that they did not cut short.

    A limit is a stop at which the coordinate has been seen to pile up, or else the fence.
    """
    limits = np.array(spanned(np.concatenate([before, after]), SEARCH.fence))
    usable = np.ones(after.shape, np.bool_)
    moved = np.abs(after - before) > _REAL_STEP * np.ptp(after, axis=0)
    switches = np.array([is_switch(values) for values in after.T])  # Their two ends are all that there is to fit.
    for side, furthest in zip(limits, (after.min(axis=0), after.max(axis=0)), strict=True):
        at_furthest = after == furthest
        has_stop = (at_furthest & moved).sum(axis=0) >= _ARRIVALS_AT_A_STOP
        side[has_stop] = furthest[has_stop]
        usable &= ~(at_furthest & has_stop & ~switches)
    return limits[0], limits[1], usable


def _error_ratio(candidate: Fitted, plainer: Fitted) -> float:
    """How much of the plainer model's error the candidate leaves, with each coordinate measured by its own moves.

    It is the lesser of that on all the steps and on those where most happens. Once a controller holds a system still,
    the other steps are mostly noise, which would hide any difference.
    """
    data = candidate.data
    size = candidate.dynamics.observer.size
    age = data.ages
    lags = min(candidate.dynamics.observer.lags, int(age.max()))
    steps = min(SEARCH.forecast_steps, int(age.max()) - lags + 1)
    last = np.flatnonzero(age >= lags + steps - 1)
    first = last - steps + 1

    def misses(forecasts: Floats) -> Floats:
        return wrapped(forecasts[:, :size] - data.next_states[last, :size], data.angles)

    def forecasts(fitted: Fitted) -> Floats:
        states = fitted.data.states[first]
        for step in range(steps):
            states = fitted.dynamics(states, fitted.data.actions[first + step])
        return np.asarray(states)

    moves = misses(data.states[first])
    unit = np.where(moves.any(axis=0), np.sqrt(np.square(moves).mean(axis=0)), np.inf)
    errors = [misses(forecasts(one)) / unit for one in (candidate, plainer)]
    lively = np.argsort(-np.linalg.norm(moves / unit, axis=1))[: SEARCH.lively_steps]
    ratios = []
    for rows in (slice(None), lively):
        left, before = (np.linalg.norm(_typical_sizes(error[rows])) for error in errors)
        ratios.append(float(left / before) if before else 1.0)
    return min(ratios)
