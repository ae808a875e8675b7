"""Choosing a tracking controller that can be trusted, or refusing to.

Each design is tried in closed loop on the model, and on models that were fitted to parts of the log. How far
those disagree is how little the log knows, so a poor log gets a gentle controller, and a very poor one gets none.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import one_blas_thread
from rltoolkit.learning.failures import Unstabilisable, UnsupportedController
from rltoolkit.learning.identification.model import IdentifiedSimulator
from rltoolkit.planning.equilibrium import half_range
from rltoolkit.planning.tracking.controller import TrackingController
from rltoolkit.planning.tracking.design import Designer
from rltoolkit.planning.tracking.excitation import check_excitation, experiment
from rltoolkit.planning.tracking.margins import Loop
from rltoolkit.planning.tracking.plant import Plant, plants

# The cost of acting is raised by these factors in turn, unless the user gave one.
_CAUTIONS = (1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 1e4)
# How fast the load is taken to wander, from the quickest integral action to the slowest.
_LOAD_RATES = tuple(10.0 ** np.arange(-1, -13, -1))
# Peak sensitivities. Under the first, the gain margin is over 2.6 and the phase margin over 36 degrees. An unstable
# plant may not allow that. Past the second, a design fails.
_COMFORTABLE = 1.6
_TOLERABLE = 4.0
# A sensor's noise should move an action by no more than this share of half its range.
_COMFORTABLE_JITTER = 0.1
# A design is scored by the log of its squared error after a load, plus so many times the log of that after a new set
# point, and of each excess over those. So a peak that is a tenth too high must leave a sixth of the error.
_SETPOINT_WEIGHT = 3
_PEAK_WEIGHT = 19
_JITTER_WEIGHT = 4
# More caution is tried until it has brought no gain this many times in a row.
_PATIENCE = 2
# A loop has settled within this share of a step in the set point. A rival's must come within that share of it, in
# twice the time.
_SETTLED = 0.05
_RIVAL_SETTLED = 0.3
_DOUBLINGS = 22
# A loop that takes more than this many times the length of the log to settle rests on guesswork.
_LONGEST_SETTLING = 8

_ANOTHER = "a model fitted to another part of the log, so the log says too little, or the device changed during it"


def tracking_controller(
    model: IdentifiedSimulator, goal: Floats, Q: Floats, R: Floats, low: Floats, high: Floats, keeps_costs: bool
) -> TrackingController:
    """The quickest design that has good margins. NaN in the (p,) goal leaves a reading free."""
    check_excitation(model)
    with one_blas_thread():
        plant, *rivals = plants(model, goal)
        designer = Designer(model, plant, goal, Q, R, low, high)
        cautions = _CAUTIONS[:1] if keeps_costs else _CAUTIONS
        designs = [design for load in designer.loads if (design := _choose(designer, rivals, cautions, load))]
        design = min(designs, key=lambda design: math.inf if design.flaw else design.score, default=None)
        if design is None or design.flaw:
            flaw = design.flaw if design else "no feedback can bring the model to rest"
            advice = " Or let the costs be chosen for you, or raise that of the action." if keeps_costs else ""
            if not model.predictor.equation.is_linear:
                advice += " A linear model (--linear, or nonlinear=False) may also do."
            raise UnsupportedController(f"No controller passes its check: {flaw}. {experiment(model)}{advice}")
    own, *others = design.loops
    choices = (
        f"R times {design.caution:g}, a load on the {design.load} that wanders by {design.load_rate:g} of the noise"
    )
    return replace(
        design.controller,
        poles=own.poles,
        margins=own.margins,
        checks=tuple(loop.margins for loop in others),
        method=f"LQR with a Kalman filter and integral action ({choices})",
    )


@dataclass(frozen=True, eq=False)
class _Design:
    designer: Designer
    rivals: Sequence[Plant]
    caution: float
    load: str
    load_rate: float
    controller: TrackingController

    @cached_property
    def loops(self) -> list[Loop]:
        """With the model, and then with each rival."""
        system = self.controller.system()
        return [Loop(plant.system, system) for plant in (self.designer.plant, *self.rivals)]

    @property
    def is_stable(self) -> bool:
        return bool(abs(self.loops[0].poles[0]) < 1)

    @cached_property
    def excess(self) -> float:
        """What its worst peak and its jitter add to its score."""
        peak = max(loop.peak_sensitivity for loop in self.loops)
        of_peak = _PEAK_WEIGHT * math.log(max(peak / _COMFORTABLE, 1))
        return of_peak + _JITTER_WEIGHT * math.log(max(self._jitter / _COMFORTABLE_JITTER, 1))

    @cached_property
    def score(self) -> float:
        """Less is better."""
        designer = self.designer
        size = len(designer.goal)
        scale = designer.model.units.scale
        given = ~np.isnan(designer.goal)
        of_actions = self.loops[0].after_load() * np.square(scale[size:] / scale[:size, None])
        after_load = math.sqrt(of_actions[given].sum() * self.loops[0].after_offset().diagonal()[given].sum())
        # Each sample of the response stands for as many steps as came before it.
        after_setpoint = 1 + 2.0 ** np.arange(_DOUBLINGS) @ np.square(self._misses).sum(axis=(1, 2))
        return math.log(after_load + np.finfo(float).tiny) + _SETPOINT_WEIGHT * math.log(after_setpoint) + self.excess

    @cached_property
    def _misses(self) -> Floats:
        """(doublings, c, c): how far the model's response to a step in the set point is from where it ends."""
        responses = self._responses(self.loops[0])
        return np.asarray(responses - responses[-1])

    @cached_property
    def flaw(self) -> str | None:
        """Why it fails the check, if it does."""
        own, *others = self.loops
        for loop in self.loops:
            where = "the model" if loop is own else _ANOTHER
            if abs(loop.poles[0]) >= 1:
                return f"the loop is unstable on {where}"
            if loop.peak_sensitivity > _TOLERABLE:
                return f"the loop is close to instability on {where}"
        unsettled = np.flatnonzero(np.abs(self._misses).max(axis=(1, 2)) > _SETTLED)
        settled = int(unsettled.max(initial=-1)) + 1
        if 2**settled > _LONGEST_SETTLING * len(self.designer.model.report.readings):
            return "the loop would take far longer to settle than the log lasts"
        final = self._responses(own)[-1]
        for loop in others:
            if np.abs(self._responses(loop)[settled + 1] - final).max() > _RIVAL_SETTLED:
                return f"the loop does not reach its set point on {_ANOTHER}"
        return None

    def _responses(self, loop: Loop) -> Floats:
        """(doublings, c, c) of the controlled readings to their set points, each in its own deviations."""
        given = np.flatnonzero(~np.isnan(self.designer.goal))
        scale = self.designer.model.units.scale[given]
        return np.asarray(loop.after_setpoint(_DOUBLINGS)[:, given] * scale / scale[:, None])

    @cached_property
    def _jitter(self) -> float:
        designer = self.designer
        process, sensor = designer.noise
        # Least squares of a high order has put any noise of the sensor's into the equation.
        noise = sensor + process * (designer.model.order > 1)
        deviations = np.sqrt(self.loops[0].noise_gain() @ noise.diagonal())
        ranges = np.where(np.isfinite(designer.high - designer.low), half_range(designer.low, designer.high), np.inf)
        return float((deviations / ranges).max())


def _choose(designer: Designer, rivals: Sequence[Plant], cautions: Sequence[float], load: str) -> _Design | None:
    """The design with the best score among those that pass. If none does, the one with the least excess."""
    best = None
    tried = []
    misses = 0
    for caution in cautions:
        misses += best is not None
        for design in _designs(designer, rivals, caution, load):
            tried.append(design)
            if design.is_stable and (best is None or design.score < best.score) and not design.flaw:
                best = design
                misses = 0
            if not design.excess and best is not None:  # Slower ones would only be worse.
                break
        if misses >= _PATIENCE:
            break
    return best or min(tried, key=lambda design: design.excess, default=None)


def _designs(designer: Designer, rivals: Sequence[Plant], caution: float, load: str) -> Iterator[_Design]:
    for load_rate in _LOAD_RATES:
        try:
            controller = designer.controller(caution, load_rate * designer.loads[load])
        except Unstabilisable:
            continue
        yield _Design(designer, rivals, caution, load, load_rate, controller)
