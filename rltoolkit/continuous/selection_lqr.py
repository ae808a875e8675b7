"""The regulator with no tuning: the learned reward chooses its target and its cost of the state."""

import contextlib
import warnings
from dataclasses import dataclass

from numpy.typing import ArrayLike

from rltoolkit.arrays import Floats
from rltoolkit.continuous import control, fence, rollouts
from rltoolkit.continuous.control import Controller
from rltoolkit.continuous.failures import Unstabilisable
from rltoolkit.continuous.linear import LinearSimulator
from rltoolkit.continuous.simulator import Simulator
from rltoolkit.continuous.transitions import Transitions
from rltoolkit.errors import DataWarning, InputError

Target = ArrayLike | dict[str, float] | None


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
    linear = control.check_regulable(model)
    with warnings.catch_warnings():
        if target is None:  # Nobody asked for this very state, so the nearest one that can be held will do.
            warnings.simplefilter("ignore", DataWarning)
            target = control.best_rest(linear, seed)
        usual = _controller(linear, Q, R, target)
    candidates = {"given Q": usual}
    if Q is None:
        candidates = {"usual Q": usual, **_stressed(linear, R, target)}
    arena = fence.fenced(linear, transitions)
    cost = max(candidates, key=lambda name: rollouts.run(arena, candidates[name], SEARCH.episodes, seed).score)
    best = candidates[cost]
    return Regulation(best, f"regulator holding {_rounded(best.target)}, {cost}, largest pole {abs(best.poles[0]):.3g}")


def _controller(model: LinearSimulator, Q: ArrayLike | None, R: ArrayLike | None, target: Target) -> Controller:
    try:
        return control.lqr(model, Q, R, target)
    except Unstabilisable as error:
        if Q is None:
            raise
        control.lqr(model, None, R, target)  # If the usual cost works, then the fault is Q's, and no data will mend it.
        raise InputError(str(error)) from None


def _stressed(model: LinearSimulator, R: ArrayLike | None, target: Target) -> dict[str, Controller]:
    controllers = {}
    for axis, name in enumerate((model.names or ())[: SEARCH.most_stressed]):
        cost = control.usual_state_cost(model, target)
        cost[axis] *= SEARCH.stress
        with warnings.catch_warnings(action="ignore", category=DataWarning), contextlib.suppress(Unstabilisable):
            controllers[f"Q stressing {name}"] = control.lqr(model, cost, R, target)
    return controllers


def _rounded(state: Floats) -> str:
    return f"({', '.join(f'{value:.3g}' for value in state)})"
