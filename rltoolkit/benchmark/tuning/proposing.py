"""Which settings to try next, by Optuna's tree-structured Parzen estimator (Bergstra et al., 2011).

Trial n is drawn from its own seed and the results of trials up to n - LAG, whichever others have ended. So a search
is the same on any number of workers, and however often it is stopped or extended.
"""

import contextlib
import math
import warnings
from collections.abc import Iterator, Mapping

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler, TPESampler

from rltoolkit.benchmark.tuning.space import DEFAULT, Choice, Space
from rltoolkit.benchmark.tuning.trials import Point, Trial

# The first trials are drawn at random, and can all run at once. After those, LAG can.
_RANDOM_TRIALS = 10
_LAG = 4
# Settings that have been tried are passed over. The estimator is asked so many times for new ones, and then chance.
# If that too finds none, the space has been used up.
_DRAFTS = 3
_REDRAWS = 2000
# Ends the name of the coordinate that says whether a range is used at all.
_IS_SET = " is set"


class Proposer:
    """Is asked about each trial in turn. The defaults are no point of the space, so it is not asked about those."""

    def __init__(self, space: Space, seed: int) -> None:
        self._space = space
        self._seed = seed
        self._distributions = dict(_distributions(space))
        self._untold: dict[int, optuna.Trial] = {}
        self._tried: set[tuple[object, ...]] = set()
        with _quietly():
            self._study = optuna.create_study(direction="maximize")

    def is_ready(self, number: int, finished: Mapping[int, Trial]) -> bool:
        return all(earlier in finished for earlier in self._needed_for(number))

    def propose(self, number: int, finished: Mapping[int, Trial], has_defaults: bool) -> Point | None:
        """None if there is nothing new to try. A trial that is already finished stays as it was."""
        if has_defaults:
            self._tried.add(())
        with _quietly():
            for earlier in self._needed_for(number):
                # A failed trial counts as the worst, so that the search turns away from it.
                merit = finished[earlier].merit
                self._study.tell(self._untold.pop(earlier), -math.inf if merit is None else merit)
            point = finished[number].point if number in finished else self._new_point(number)
            if point is None:
                return None
            self._study.enqueue_trial(point)
            self._untold[number] = self._study.ask(self._distributions)
        self._tried.add(self._signature(point))
        return point

    def _needed_for(self, number: int) -> list[int]:
        if number < _RANDOM_TRIALS:
            return []
        return [earlier for earlier in self._untold if earlier <= number - _LAG]

    def _new_point(self, number: int) -> Point | None:
        seed = int(np.random.SeedSequence([self._seed, number]).generate_state(1)[0])
        if number >= _RANDOM_TRIALS:
            self._study.sampler = TPESampler(seed=seed, n_startup_trials=0, multivariate=True, constant_liar=True)
            for _ in range(_DRAFTS):
                draft = self._study.ask(self._distributions)
                self._study.tell(draft, state=optuna.trial.TrialState.FAIL)  # The sampler takes no notice of it.
                if self._signature(draft.params) not in self._tried:
                    return draft.params
        drafts = optuna.create_study(sampler=RandomSampler(seed))
        points = (drafts.ask(self._distributions).params for _ in range(_REDRAWS))
        return next((point for point in points if self._signature(point) not in self._tried), None)

    def _signature(self, point: Point) -> tuple[object, ...]:
        """The same for two points that give the same settings."""
        return tuple(
            (name, point[name] if isinstance(self._space[name], Choice) else value)
            for name, value in params_at(self._space, point).items()
        )


def params_at(space: Space, point: Point) -> dict[str, object]:
    """The options that a point sets."""
    params = {}
    for name, dimension in space.items():
        if isinstance(dimension, Choice):
            params[name] = dimension.values[int(point[name])]
        elif point.get(name + _IS_SET, True):
            params[name] = dimension.value(point[name])
    return {name: value for name, value in params.items() if value is not DEFAULT}


def _distributions(space: Space) -> Iterator[tuple[str, BaseDistribution]]:
    """A choice is made by its place, since its values may be any objects."""
    for name, dimension in space.items():
        if isinstance(dimension, Choice):
            yield name, CategoricalDistribution(range(len(dimension.values)))
            continue
        if dimension.or_default:
            yield name + _IS_SET, CategoricalDistribution((0, 1))
        if dimension.whole:
            yield name, IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
        else:
            yield name, FloatDistribution(dimension.low, dimension.high, dimension.log)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
