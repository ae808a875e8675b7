"""An identified model as a controller sees it: linear about the set point, with a load, and with every delay inside."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.model import IdentifiedSimulator
from rltoolkit.learning.identification.state_space import StateSpace
from rltoolkit.planning.equilibrium import equilibria
from rltoolkit.planning.tracking.margins import System

# In finding a steady state, a miss of the target counts this little beside a drift, and a free variable's distance
# from its mean that little.
_TARGET_WEIGHT = 1e-3
_FREE_WEIGHT = 1e-6
# Keeps the bounds of a constant reading apart.
_SLACK = 1e-6
# How far a secant reaches on each side, in deviations. A controller keeps its readings close by moving its actions far.
_READING_REACH = 0.2
_ACTION_REACH = 1.2
_OTHER_ACTION_REACHES = (0.2, 3.0)


@dataclass(frozen=True, eq=False)
class Plant:
    """s' = A s + B a + offset + of_load @ load, where the load has the units of the readings."""

    space: StateSpace

    @cached_property
    def system(self) -> System:
        A, B, _ = self._matrices
        size = len(self.space.equation.offset)
        return System(A, B, np.eye(size, len(A)), np.zeros((size, B.shape[1])))

    @property
    def offset(self) -> Floats:
        return self._matrices[2]

    @cached_property
    def of_load(self) -> Floats:
        return self.space.of_error() / self.space.units.scale[: len(self.system.C)]

    def rest(self, given: Bools, weights: Floats, idle: Floats, tie_break: float) -> tuple[Floats, Floats]:
        """The steady [s, a] as constant + gain @ [wanted readings, load], for the (p,) readings that are `given`.

        It comes as near to those as it can, by the (p + k,) `weights` of the readings and actions. The rest are drawn
        toward `idle`, with their weights times `tie_break`.
        """
        A, B, offset = self._matrices
        scale = self.space.scale
        size = len(given)
        pushes = np.column_stack([offset, np.zeros((len(A), given.sum())), self.of_load])
        particular, directions = (scale[:, None] * each for each in equilibria(A, B, pushes, scale))

        named = np.r_[:size, len(A) : len(scale)]
        is_given = np.append(given, np.zeros(B.shape[1], np.bool_))
        wanted = np.zeros((len(named), pushes.shape[1]))
        wanted[:, 0] = np.where(is_given, 0, idle)
        wanted[is_given, 1 : 1 + given.sum()] = np.eye(given.sum())
        weights = (weights * np.where(is_given, 1, tie_break))[:, None]
        moves = np.linalg.lstsq(weights * directions[named], weights * (wanted - particular[named]), rcond=None)[0]
        solution = particular + directions @ moves
        return solution[:, 0], solution[:, 1:]

    @cached_property
    def _matrices(self) -> tuple[Floats, Floats, Floats]:
        return self.space.matrices()


def plants(model: IdentifiedSimulator, goal: Floats) -> list[Plant]:
    """The model, and then each that it is checked against, about the (p,) goal, in which NaN marks a free reading."""
    equations = [model.predictor.equation, *model.rivals]
    if not equations[0].is_linear:
        equations = _linearized(model, equations, goal)
    equations += [equations[0].with_gains(gains) for gains in model.gains]
    return [Plant(StateSpace(equation, model.units)) for equation in equations]


def _linearized(model: IdentifiedSimulator, equations: list[Equation], goal: Floats) -> list[Equation]:
    """Each by its secants. The model's own narrower and wider ones follow, where those have the higher gain.

    A tangent will not do. In a dead zone it is flat, or has the wrong sign, and the loop soon leaves that.
    """
    mean, scale = model.units
    logged = (np.hstack([model.report.readings, model.report.actions]) - mean) / scale
    low = np.nanmin(logged, axis=0) - _SLACK
    high = np.nanmax(logged, axis=0) + _SLACK
    low[list(model.angles)] = -np.inf
    high[list(model.angles)] = np.inf
    wanted = (np.pad(goal, (0, len(mean) - len(goal)), constant_values=np.nan) - mean) / scale
    point = _operating_point(equations[0], wanted, low, high)
    is_reading = np.arange(len(point)) < len(goal)

    def secant(equation: Equation, action_reach: float) -> Equation:
        reach = np.where(is_reading, _READING_REACH, action_reach)
        return equation.linearized(point, np.maximum(point - reach, low), np.minimum(point + reach, high))

    def effect(equation: Equation) -> Floats:
        return np.asarray(equation.weights[:, :, len(goal) :].sum(axis=0))

    usual = [secant(equation, _ACTION_REACH) for equation in equations]
    own = effect(usual[0])
    others = [secant(equations[0], reach) for reach in _OTHER_ACTION_REACHES]
    return usual + [other for other in others if np.vdot(effect(other), own) > np.vdot(own, own)]


def _operating_point(equation: Equation, wanted: Floats, low: Floats, high: Floats) -> Floats:
    """The steady [y, u] within these bounds that is nearest to the one `wanted`, in which NaN is free."""
    from scipy.optimize import least_squares

    size = len(equation.offset)
    weights = np.where(np.isnan(wanted), _FREE_WEIGHT, _TARGET_WEIGHT)

    def misses(point: Floats) -> Floats:
        drift = equation.weights.sum(axis=0) @ equation.regressors(point[None])[0] + equation.offset - point[:size]
        return np.append(drift, weights * (point - np.nan_to_num(wanted))) / _TARGET_WEIGHT

    return np.asarray(least_squares(misses, np.nan_to_num(wanted).clip(low, high), bounds=(low, high)).x)
