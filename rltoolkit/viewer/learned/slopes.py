"""A and B of a learned model, and of the world itself, in the same coordinates and about the same point.

    o' = A o + B a + offset,    for observations o

As in `LinearSimulator`, discrete actions enter B as indicators of each but the first. The world's own are for show:
the viewer takes them from a copy of its simulator, and the agent never sees them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rltoolkit.approximation.features import centred_angles
from rltoolkit.core import generators
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.learning.forecasting import observations_of
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.planning.derivatives import expand
from rltoolkit.planning.linearization import differentiable
from rltoolkit.simulation.noise import calm_generator, with_step
from rltoolkit.simulation.simulator import Simulator, Stepped, some_actions, states_of, wrapped
from rltoolkit.simulation.transitions import Transitions, action_inputs

# The radius of the differences, in spreads. Any smaller, and observations in single precision would blur them.
_RADIUS = 0.01
# With no data, so many of a model's first states stand in for them.
_STARTS = 64
# Something that never varied is given a spread of this share of its size.
_LEAST_SPREAD = 0.01
_ROUNDING = 1e-6


class Point(NamedTuple):
    """(p + k,) each: an observation and an action's inputs, and how far each of those usually strays."""

    centre: Floats
    spread: Floats


class Comparison(NamedTuple):
    """(p, p + k) matrices [A B]. The last two are None if the world offers no simulator.

    Attributes:
        errors: The learned less the true. Observations such as a cosine and a sine cannot move in every direction, and
            no slope is the true one in a direction where they cannot. So those directions are left out.
    """

    point: Point
    learned: Floats
    true: Floats | None = None
    errors: Floats | None = None

    def effects(self, slopes: Floats) -> Floats:
        """What each entry adds to its row in one spread of its column, as a share of that row's usual change.

        This has no units, so entries can be compared. For [A B] itself, pass [A - I, B].
        """
        reference = self.learned if self.true is None else self.true
        usual = np.linalg.norm(changes(reference) * self.point.spread, axis=1, keepdims=True)
        least = _LEAST_SPREAD**2 * self.point.spread[: len(usual), None]  # For a row that never changes.
        return np.asarray(slopes * self.point.spread / np.maximum(usual, least))


def changes(slopes: Floats) -> Floats:
    """[A - I, B], from [A B]."""
    return slopes - np.eye(*slopes.shape)


def compare(model: Simulator, data: Transitions | None, world: Simulator | None) -> Comparison:
    """About the mean of the data or, without any, that of the model's first states. The model must have no memory."""
    point = _mean_point(model, data, world)
    angles = _observed_angles(world or model)
    if isinstance(model, LinearSimulator) and model.observe is None:
        learned = np.hstack([model.A, model.B])
    else:
        learned = _slopes(model, point, angles)
    if world is None:
        return Comparison(point, learned)
    true = _slopes(world, point, angles)
    possible = np.eye(len(point.centre))
    if world.observe is not None:  # The slopes of a step that changes nothing project onto the possible directions.
        possible[: len(true)] = _slopes(with_step(world, _stand_still), point, angles)
    return Comparison(point, learned, true, learned @ possible - true)


def _stand_still(states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
    return states, np.zeros(len(states)), np.zeros(len(states), np.bool_)


def _mean_point(model: Simulator, data: Transitions | None, world: Simulator | None) -> Point:
    if data is None:
        observations = observations_of(model, model.starts(_STARTS, np.random.default_rng(0)))
        actions = some_actions(model.actions)
    else:
        observations = data.states
        actions = data.actions
    # The mean is that of the states, since no state has the mean of a cosine and a sine as its observation.
    judge = world or model
    mean = centred_angles(states_of(judge, observations), judge.angles).mean(axis=0)
    [observation] = observations_of(judge, wrapped(mean[None], judge.angles))
    inputs = action_inputs(actions, model.actions)
    centre = np.append(observation, inputs.mean(axis=0))
    spread = np.append(wrapped(observations - observation, _observed_angles(judge)).std(axis=0), inputs.std(axis=0))
    has_varied = spread > _ROUNDING * np.abs(centre)
    return Point(centre, np.where(has_varied, spread, _LEAST_SPREAD * np.maximum(np.abs(centre), 1)))


def _observed_angles(simulator: Simulator) -> Sequence[int]:
    if simulator.observe is None:
        return simulator.angles
    return ()


def _slopes(simulator: Simulator, point: Point, angles: Sequence[int]) -> Floats:
    """[A B], by central differences. Every step meets the same noise, from whichever generator, so that it cancels."""
    size = len(point.centre) - _input_count(simulator.actions)
    observation = point.centre[None, :size]

    def step(observations: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        rows = []
        for state, action in zip(states_of(simulator, observations), actions, strict=True):
            with generators.seeded(0):
                next_state, _, _ = simulator(state[None], action[None], calm_generator())
            rows.append(observations_of(simulator, next_state))
        return _stand_still(np.concatenate(rows), actions, rng)

    def start(count: int, rng: np.random.Generator) -> Floats:
        return observation.repeat(count, axis=0)

    smooth = differentiable(Simulator(step, actions=simulator.actions, start=start, angles=angles), observation)
    return np.asarray(expand(smooth, point.centre[None], _RADIUS * point.spread, with_pairs=False).jacobians[0])


def _input_count(space: spaces.Space[object]) -> int:
    return int(action_inputs(some_actions(space)[:1], space).shape[1])
