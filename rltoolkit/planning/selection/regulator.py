"""The regulator with no tuning: the learned reward chooses its target and its cost of the state."""

import contextlib
import warnings
from dataclasses import dataclass, replace

from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import DataWarning, InputError
from rltoolkit.learning import fence
from rltoolkit.learning.failures import Unstabilisable
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.planning import lqr
from rltoolkit.planning.controller import Controller
from rltoolkit.planning.equilibrium import best_equilibrium
from rltoolkit.planning.lqr import Target
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.simulation.transitions import Transitions


@dataclass(frozen=True)
class RegulatorSearch:
    """The settings of the search.

    Attributes:
        stress: Each coordinate in turn is made this many times as costly, in case the reward is mostly about it.
        most_stressed: Only the first coordinates have a turn, since each takes a Riccati equation and a trial.
        episodes: Episodes that judge a candidate.
    """

    stress: float = 31
    most_stressed: int = 8
    episodes: int = 10


SEARCH = RegulatorSearch()


@dataclass(frozen=True)
class Regulation:
    """A controller, and every choice that was made for it."""

    policy: Controller
    method: str

    @property
    def value(self) -> object:
        return self.policy.value


def regulate(
    model: Simulator,
    *,
    transitions: Transitions,
    seed: int,
    target: Target = None,
    Q: ArrayLike | None = None,
    R: ArrayLike | None = None,
) -> Regulation:
    """`target`, `Q` and `R` are as for `rl.lqr`. With no target, it holds the state that pays best, or else 0."""
    if not isinstance(model, LinearSimulator):
        return _linearised(model, target, Q, R)
    linear = lqr.check_regulable(model)
    with warnings.catch_warnings():
        if target is None:  # Nobody asked for this very state, so the nearest one that can be held will do.
            warnings.simplefilter("ignore", DataWarning)
            target = best_equilibrium(linear, seed)
        usual = _controller(linear, Q, R, target)
    candidates = {"given Q": usual}
    if Q is None:
        candidates = {"usual Q": usual, **_stressed(linear, R, target)}
    arena = fence.fenced(linear, transitions)
    cost = max(candidates, key=lambda name: rollouts.run(arena, candidates[name], SEARCH.episodes, seed).score)
    best = candidates[cost]
    return Regulation(best, f"regulator holding {_rounded(best.target)}, {cost}, largest pole {abs(best.poles[0]):.3g}")


def _linearised(model: Simulator, target: Target, Q: ArrayLike | None, R: ArrayLike | None) -> Regulation:
    controller = replace(lqr.lqr(model, Q, R, target), state_of=None)  # Its agent converts the observations.
    return Regulation(controller, f"regulator of the model linearised at {_rounded(controller.target)}")


def _controller(model: LinearSimulator, Q: ArrayLike | None, R: ArrayLike | None, target: Target) -> Controller:
    try:
        return lqr.lqr(model, Q, R, target)
    except Unstabilisable as error:
        if Q is None:
            raise
        lqr.lqr(model, None, R, target)  # If the usual cost works, then the fault is Q's, and no data will mend it.
        raise InputError(str(error)) from None


def _stressed(model: LinearSimulator, R: ArrayLike | None, target: Target) -> dict[str, Controller]:
    controllers = {}
    for axis, name in enumerate((model.names or ())[: SEARCH.most_stressed]):
        cost = lqr.usual_state_cost(model, target)
        cost[axis] *= SEARCH.stress
        with warnings.catch_warnings(action="ignore", category=DataWarning), contextlib.suppress(Unstabilisable):
            controllers[f"Q stressing {name}"] = lqr.lqr(model, cost, R, target)
    return controllers


def _rounded(state: Floats) -> str:
    return f"({', '.join(f'{value:.3g}' for value in state)})"
