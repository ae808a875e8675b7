"""A simulator's mean step, for planners that take its derivatives or compare plans in it."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.simulation.simulator import Simulator, Step, Stepped

# Made once, since that takes longer than a small step.
_SEED = np.random.SeedSequence(0)


class _Calm(np.random.Generator):
    """Gives the mean in place of a Gaussian draw, or of an array of uniform ones. Its other draws are real.

    A single uniform draw is left random, since code may loop until it gets one that it likes.
    """

    def standard_normal(self, size: Any = None, *args: Any, **kwargs: Any) -> Any:
        return 0 * super().standard_normal(size, *args, **kwargs)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return super().normal(loc, np.zeros_like(scale), size)

    def multivariate_normal(self, mean: Any, cov: Any, *args: Any, **kwargs: Any) -> Any:
        return super().multivariate_normal(mean, np.zeros_like(cov), *args, **kwargs)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        middle = np.add(low, high) / 2
        if size is not None:
            return np.full(size, middle)
        return middle if np.ndim(middle) else super().uniform(low, high)

    def random(self, size: Any = None, *args: Any, **kwargs: Any) -> Any:
        draws = super().random(size, *args, **kwargs)
        if size is not None:
            draws[...] = 0.5
        return draws


def calm_generator() -> np.random.Generator:
    """A generator under which a step gives its mean, as far as that can be done. Each starts in the same state."""
    return _Calm(np.random.PCG64(_SEED))


def mean_model(simulator: Simulator) -> Simulator:
    """One that offers to leave its noise out, without it; and any other as it is."""
    if not hasattr(simulator, "without_noise"):
        return simulator
    mean: Simulator = simulator.without_noise()
    return mean


def is_calm(simulator: Simulator, states: Floats, actions: Array) -> bool:
    """Whether `calm_generator` takes all the noise out of these steps."""
    rng = calm_generator()
    first, second = (simulator(states, actions, rng) for _ in range(2))
    return all(map(np.array_equal, first, second))


@dataclass(frozen=True)
class _SameDraws:
    """Steps each row by itself, with the same random numbers."""

    step: Step

    def __call__(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        rows = [self.step(states[[row]], actions[[row]], calm_generator()) for row in range(len(states))]
        next_states, rewards, terminated = zip(*rows, strict=True)
        return np.vstack(next_states), np.hstack(rewards), np.hstack(terminated)


def repeatable(simulator: Simulator, states: Floats, actions: Array) -> Simulator:
    """One whose step under `calm_generator` depends on nothing but its row, to judge by these steps."""
    if is_calm(simulator, states, actions):
        return simulator
    return with_step(simulator, _SameDraws(simulator.step))


def with_step(simulator: Simulator, step: Step, **changes: Any) -> Simulator:
    """A plain `Simulator` like this one, which may be of a class that takes only its own kind of step."""
    settings = {field.name: getattr(simulator, field.name) for field in fields(Simulator)}
    settings.update(changes, step=step)
    return Simulator(**settings)
