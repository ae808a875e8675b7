"""What a model expects under given actions, and how sure it is.

From one state, the model is run many times over, each time with noise of its own:

    s_{t+1} = f(s_t, a_t) + noise_t

At each step, the band of a coordinate runs from the 20th lowest of 399 runs to the 20th highest. If the model is right,
then what really happens is a 400th run, as likely to take any rank as another. So it falls inside with probability
exactly 360 / 400. The band allows nothing for the model's being wrong: what falls outside shows how far it is.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.learning import fence
from rltoolkit.learning.learned_simulator import LearnedStep
from rltoolkit.simulation.noise import calm_generator
from rltoolkit.simulation.simulator import Simulator, states_of, wrapped

_RUNS = 399
_RANK = 20
LEVEL = 1 - 2 * _RANK / (_RUNS + 1)
# A bad model's forecast grows without limit, and would overflow.
_LARGEST = 1e12
# A miss by this share of a value is none, even for a band that has no width.
_ROUNDING = 1e-9


class Band(NamedTuple):
    """(n, d) each: the run with no noise, and how far the band reaches from that, downward and upward."""

    centre: Floats
    below: Floats
    above: Floats

    def misses(self, real: Floats, angles: Sequence[int]) -> Floats:
        """(n, d): what happened, less what was forecast."""
        return wrapped(real - self.centre, angles)

    def holds(self, misses: Floats) -> Bools:
        slack = _ROUNDING * np.abs(self.centre)
        return (self.below - slack <= misses) & (misses <= self.above + slack)


class Forecast:
    """A forecast from one state, which grows as its actions become known.

    Args:
        state: (1, d), of the model.
        describe: Gives the coordinates that are wanted, of n observations. `angles` are those of them that wrap.
        has_band: Without one it takes a single run.
    """

    def __init__(
        self,
        model: Simulator,
        state: Floats,
        describe: Callable[[Floats], Floats] = np.asarray,
        angles: Sequence[int] = (),
        has_band: bool = True,
        seed: int = 0,
    ) -> None:
        self._model = model
        self._describe = describe
        self._angles = angles
        self._calm = calm_generator()
        self._rng = np.random.default_rng(seed)
        self._centre = state
        self._runs = state.repeat(_RUNS, axis=0) if has_band else None
        start = self._described(state)
        self.band = Band(start, np.zeros_like(start), np.zeros_like(start))

    def extend(self, action: Array) -> None:
        """Add a row to `band`, for one more action."""
        self._centre = next_states(self._model, self._centre, action[None], self._calm)
        centre = self._described(self._centre)
        below = above = np.zeros_like(centre)
        if self._runs is not None:
            self._runs = next_states(self._model, self._runs, action[None].repeat(_RUNS, axis=0), self._rng)
            ranked = np.sort(wrapped(self._described(self._runs) - centre, self._angles), axis=0)
            below = ranked[[_RANK - 1]]
            above = ranked[[-_RANK]]
        self.band = Band(*map(np.concatenate, zip(self.band, (centre, below, above), strict=True)))

    def _described(self, states: Floats) -> Floats:
        return self._describe(observations_of(self._model, states))


def next_states(model: Simulator, states: Floats, actions: Array, rng: np.random.Generator) -> Floats:
    """A step, kept finite. A model that can is spared its reward and its end."""
    with np.errstate(all="ignore"):
        if isinstance(model.step, LearnedStep):
            stepped = model.step.next_states(states, actions, rng)
        else:
            stepped, _, _ = model.step(states.copy(), actions.copy(), rng)
    return np.fmax(np.fmin(stepped, _LARGEST), -_LARGEST)


def state_after(model: Simulator, observations: Floats, actions: Array) -> Floats:
    """The model's (1, d) state at the last of m observations, with the m - 1 actions between them."""
    observer = fence.memory_of(model)
    if observer is None:
        return states_of(model, observations[-1:])
    return observer.state_after(observations, actions)


def observations_of(model: Simulator, states: Floats) -> Floats:
    """(n, p), from (n, d)."""
    if model.observe is None:
        return states
    return np.asarray(model.observe(states), float).reshape(len(states), -1)
