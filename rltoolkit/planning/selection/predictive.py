"""MPC with no tuning: episodes choose its horizon, and whether a regulator values what is beyond."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.planning import derivatives, ilqr, mpc
from rltoolkit.planning.linearization import probe
from rltoolkit.planning.mpc import PredictiveController
from rltoolkit.planning.options import is_automatic
from rltoolkit.planning.resting import usual_scale
from rltoolkit.planning.selection.resting_regulators import Regulated
from rltoolkit.planning.selection.search import Plan
from rltoolkit.planning.selection.task import Task
from rltoolkit.planning.tail import Tail
from rltoolkit.simulation import noise


@dataclass(frozen=True, kw_only=True)
class PredictiveOptions:
    """None and "auto" are chosen.

    Attributes:
        horizon: The steps that it plans ahead.
        samples: The candidates in each plan.
        refine: Whether iLQR improves the plan. It needs continuous actions.
        regulator: Whether LQR about the best equilibrium proposes plans, and values the state at the horizon.
    """

    horizon: int | None = None
    samples: int | None = None
    refine: bool | Literal["auto"] = "auto"
    regulator: bool | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        if self.horizon is not None:
            vars(self)["horizon"] = checks.whole("horizon", self.horizon)
        if self.samples is not None:
            vars(self)["samples"] = checks.whole("samples", self.samples, mpc.FEWEST_SAMPLES)
        for name in ("refine", "regulator"):
            given = getattr(self, name)
            if not (isinstance(given, bool) or is_automatic(given)):
                raise InputError(f"{name} must be True, False or 'auto', not {given!r}.")


@dataclass(frozen=True)
class PredictiveSearch:
    """The settings of the search. A slow simulator is one that steps its rows one at a time.

    Attributes:
        horizon: The first that is tried. Then it is doubled or halved for as long as that helps.
        shortest, longest: The limits of that.
        samples, slow_samples: Candidates in each plan.
        refining_steps, slow_refining_steps: The most simulator steps that iLQR's differences may take for one plan.
        widest: Past this many coordinates, a plan is too dear to refine, or to try in more than one set-up.
        tail_steps: The value at the horizon is that of so many further steps.
        smooth: A step is smooth if derivatives at two `radii` differ by less than this share, at most of the states.
    """

    horizon: int = 16
    shortest: int = 6
    longest: int = 64
    samples: int = 96
    slow_samples: int = 24
    refining_steps: int = 8_000
    slow_refining_steps: int = 1_600
    widest: int = 32
    tail_steps: int = 50
    smooth: float = 0.2
    radii: tuple[float, float] = (0.01, 0.003)


SEARCH = PredictiveSearch()
# A double, in each set of random changes and in the working arrays.
_BYTES_PER_NUMBER = 8 * 20


@dataclass(frozen=True)
class Setup:
    """What the search chooses."""

    horizon: int
    with_tail: bool


def first_setup(options: PredictiveOptions, regulated: Regulated | None) -> Setup:
    """Here and below, `regulated` is None if there is no regulator, or the options want none."""
    horizon = options.horizon or SEARCH.horizon
    if regulated is None:
        return Setup(horizon, with_tail=False)
    return Setup(horizon, with_tail=regulated.rest.is_peak or not is_automatic(options.regulator))


def neighbours(setup: Setup, options: PredictiveOptions) -> Iterator[Setup]:
    """What else to try, given the best so far."""
    if setup.with_tail and is_automatic(options.regulator):
        yield Setup(setup.horizon, with_tail=False)
    if options.horizon is None:
        for horizon in (2 * setup.horizon, setup.horizon // 2):
            if SEARCH.shortest <= horizon <= SEARCH.longest:
                yield Setup(horizon, setup.with_tail)


def predictive_plan(task: Task, options: PredictiveOptions, setup: Setup, regulated: Regulated | None) -> Plan:
    samples = options.samples or (SEARCH.slow_samples if task.is_slow else SEARCH.samples)
    checks.memory(
        _BYTES_PER_NUMBER * setup.horizon * samples * (task.model.dimension + task.actions[0].size),
        f"A plan of {samples:,} samples of {setup.horizon:,} steps",
        "Use fewer samples, or a shorter horizon.",
    )
    scale = _refining_scale(task, options, setup.horizon)
    choices = [f"MPC over {setup.horizon} steps", f"{samples} samples"]
    if scale is not None:
        choices.append("refined by iLQR")
    regulator = tail = None
    if regulated is not None:
        if isinstance(task.model.actions, spaces.Box):
            regulator = regulated.controller
        if setup.with_tail:
            tail = _tail(regulated)
            choices.append(f"then {regulated.plan.method}")
    controller = PredictiveController(task.model, setup.horizon, samples, scale, regulator, tail)
    return Plan(task, controller, tail, ", ".join(choices), episodes=1, shaped=False, may_drift=False)


def _tail(regulated: Regulated) -> Tail:
    rest = regulated.rest
    loss = rest.usual_loss
    if rest.reward > 0:  # Going on must stay better than ending, which pays nothing.
        loss = min(loss, rest.reward)
    return Tail(regulated.controller, SEARCH.tail_steps * rest.reward, SEARCH.tail_steps * loss)


def _refining_scale(task: Task, options: PredictiveOptions, horizon: int) -> Floats | None:
    """The scale of iLQR's differences, or None for no iLQR."""
    if not isinstance(task.model.actions, spaces.Box):
        if options.refine is True:
            raise InputError(f"refine needs continuous (Box) actions, not {task.model.actions}.")
        return None
    if not options.refine:
        return None
    scale = usual_scale(task.model, task.typical_states)
    if options.refine is True:
        return scale
    most_steps = SEARCH.slow_refining_steps if task.is_slow else SEARCH.refining_steps
    is_dear = task.model.dimension > SEARCH.widest or ilqr.evaluations_along(horizon, len(scale)) > most_steps
    if is_dear or not _is_smooth(task, scale):
        return None
    return scale


def _is_smooth(task: Task, scale: Floats) -> bool:
    states, actions = probe(task.model, task.typical_states)
    if not noise.is_calm(task.model, states, actions):
        return False
    points = np.hstack([states, actions])
    units = scale / scale[: task.model.dimension, None]
    coarse, fine = (
        units * derivatives.expand(task.model, points, radius * scale, with_pairs=False).jacobians
        for radius in SEARCH.radii
    )
    gaps = np.linalg.norm(coarse - fine, axis=(1, 2))
    return bool(np.median(gaps - SEARCH.smooth * np.linalg.norm(coarse, axis=(1, 2))) <= 0)
