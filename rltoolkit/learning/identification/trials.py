"""Cross-validation: fit a candidate without each third of the log, and forecast that third as a user would."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.learning.identification import noise
from rltoolkit.learning.identification.candidates import Candidate, Fitted
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.kalman import Predictor
from rltoolkit.learning.identification.rows import Rows, between, rows_in
from rltoolkit.learning.identification.scope import Scope

FOLDS = 3
# The kinds of forecast, as indices of a trial's errors.
ONE_STEP, MANY_STEPS, FREE_RUN = range(3)
# Errors are also scored in this many blocks, to see whether a gain holds throughout the log.
_BLOCKS = 9
# The filter starts this many rows before a fold, where its run has them.
_RUN_UP = 50
# Forecasts of many steps start from at most this many rows of a fold.
_MOST_STARTS = 200
# An error is cut off at this many deviations of its reading, so that a model that explodes still has a score.
WORST_ERROR = 10.0

# The share of an equation's error that is white process noise, or None for a disturbance in the readings.
NoiseKind: TypeAlias = float | None


@dataclass(frozen=True, eq=False)
class Trial:
    """How a candidate did.

    Attributes:
        candidate: With its fit to all the rows as its start.
        predictor: That fit, with the better kind of noise.
        folds: The equations fitted without each fold.
        errors: (3, n, p) held-out forecast less reading, in deviations of that reading, or NaN where there is none.
    """

    candidate: Candidate
    noise_kind: NoiseKind
    predictor: Predictor
    folds: Sequence[Equation]
    errors: Floats

    @cached_property
    def scores(self) -> Floats:
        """(3,) root-mean-square errors, averaged over the readings."""
        return np.asarray(root_mean_square(self.errors).mean(axis=1))

    @cached_property
    def blocks(self) -> Floats:
        return by_block(self.errors)


def by_block(errors: Floats) -> Floats:
    """(blocks, 3): the scores of (3, n, p) errors in each of some equal blocks of the rows that were forecast."""
    errors = errors[:, ~np.isnan(errors[ONE_STEP]).all(axis=1)]
    count = max(min(_BLOCKS, errors.shape[1]), 1)
    length = errors.shape[1] // count
    return np.asarray(
        root_mean_square(errors[:, : count * length].reshape(3, count, length, errors.shape[2])).mean(axis=2).T
    )


def root_mean_square(errors: Floats) -> Floats:
    """Down the rows of (..., n, p) errors, leaving out NaN. With no errors at all it is 0."""
    known = ~np.isnan(errors)
    squares = np.square(errors, where=known, out=np.zeros_like(errors))
    return np.asarray(np.sqrt(squares.sum(axis=-2) / np.maximum(known.sum(axis=-2), 1)))


def fold_edges(rows: Rows) -> list[tuple[int, int]]:
    return list(itertools.pairwise(len(rows) * fold // FOLDS for fold in range(FOLDS + 1)))


def without(rows: Rows, start: int, stop: int) -> Ints:
    """The segments that are left when these rows are held out."""
    return np.vstack([between(rows.runs, 0, start), between(rows.runs, stop, len(rows))])


def judged(rows: Rows, scope: Scope, start: int, stop: int) -> Ints:
    """The segments of a fold that are forecast: all but the first rows of a run."""
    return between(rows.runs + np.array([scope.warm_up, 0]), start, stop)


def try_out(candidates: Iterable[Candidate], rows: Rows, scope: Scope) -> list[Trial]:
    """A trial of each, unless its free run overflows as it is refined, or a fold takes all its steps."""
    return [trial for candidate in candidates if (trial := _trial(candidate, rows, scope))]


def _trial(candidate: Candidate, rows: Rows, scope: Scope) -> Trial | None:
    whole = candidate.fit(rows, rows.runs)
    if not len(whole.steps):
        return None
    kinds: list[NoiseKind] = [1.0]
    if whole.free_run is not None:
        if not np.isfinite(whole.free_run.loss):
            return None
        kinds = [noise.likeliest_share(whole.equation, rows, whole.steps), None]
        candidate = replace(candidate, start=whole.equation)
    errors = np.full((len(kinds), 3, *rows.readings.shape), np.nan)
    folds = []
    for start, stop in fold_edges(rows):
        fitted = candidate.fit(rows, without(rows, start, stop))
        if not len(fitted.steps):
            return None
        folds.append(fitted.equation)
        for kind, its_errors in zip(kinds, errors, strict=True):
            _forecast(with_noise(fitted, rows, kind), rows, scope, start, stop, its_errors)
    best = int(root_mean_square(errors[:, MANY_STEPS]).mean(axis=1).argmin())
    return Trial(candidate, kinds[best], with_noise(whole, rows, kinds[best]), folds, errors[best])


def with_noise(fitted: Fitted, rows: Rows, kind: NoiseKind) -> Predictor:
    equation, steps, free_run = fitted
    if kind is not None:
        return noise.in_equation(equation, rows, steps, kind)
    assert free_run is not None
    return noise.in_readings(equation, rows, steps, rows.readings - free_run.simulated)


def _forecast(predictor: Predictor, rows: Rows, scope: Scope, start: int, stop: int, errors: Floats) -> None:
    """Fill in the `errors` of the rows from `start` up to `stop`."""
    states, innovations = predictor.estimate(rows, between(rows.runs, start - _RUN_UP, stop))
    segments = judged(rows, scope, start, stop)
    actions = rows.arriving(predictor.equation.delays)
    every = rows_in(segments)
    ends = rows_in(between(segments + np.array([scope.horizon - 1, 0]), start, stop))
    ends = ends[rows.unbroken[ends] > 0]
    ends = ends[:: 1 + len(ends) // _MOST_STARTS]
    ahead = predictor.run(states[ends - scope.horizon], actions, np.column_stack([ends - scope.horizon, ends]), True)
    free = predictor.run(states[segments[:, 0] - 1], actions, segments - 1)
    forecasts = ((every, rows.readings[every] - innovations[every]), (ends, ahead), (every, free))
    for its_errors, (where, forecast) in zip(errors, forecasts, strict=True):
        missed = (np.where(np.isnan(forecast), np.inf, forecast) - rows.readings[where]) / rows.spread
        its_errors[where] = missed.clip(-WORST_ERROR, WORST_ERROR)
