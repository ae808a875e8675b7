"""Making a whole simulator of an equation: its dynamics, noise, starts, bounds, reward and end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Floats
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.kalman import Predictor
from rltoolkit.learning.identification.model import (
    EndOfReadings,
    IdentifiedLinearSimulator,
    IdentifiedSimulator,
    RewardOfReadings,
)
from rltoolkit.learning.identification.report import ModelReport
from rltoolkit.learning.identification.rows import Rows, Units
from rltoolkit.learning.identification.state_space import NonlinearDynamics, StateSpace
from rltoolkit.learning.learned_simulator import Dynamics, LearnedStep, ObservedStarts, bounds_around
from rltoolkit.learning.linear_least_squares import LinearDynamics
from rltoolkit.learning.rewards import learn_reward
from rltoolkit.learning.termination import learn_termination
from rltoolkit.simulation.simulator import Ending, Reward, wrapped
from rltoolkit.simulation.transitions import Transitions


class Findings(NamedTuple):
    """What the search found, as `IdentifiedSimulator` names it."""

    predictor: Predictor
    report: ModelReport
    method: str
    rivals: Sequence[Equation]
    gains: Floats


def assemble(data: Transitions, rows: Rows, units: Units, findings: Findings) -> IdentifiedSimulator:
    predictor = findings.predictor
    equation = predictor.equation
    action_names = findings.report.action_names
    size = len(data.names)
    # A queue outside the state holds values, which discrete actions are not.
    delay = min(equation.delays) if isinstance(data.action_space, spaces.Box) else 0
    space = StateSpace(equation, units, delay)
    names = space.names(data.names, action_names)
    hidden = len(names) - size

    low, high = bounds_around(np.concatenate([data.states, data.next_states]), data.angles)
    starts = data.first_states
    if hidden:
        states, starts = _estimated_states(space, predictor, rows, data.angles)
        hidden_low, hidden_high = bounds_around(states[:, size:], ())
        low = np.append(low, hidden_low)
        high = np.append(high, hidden_high)
    noise_covariance = space.of_error() @ predictor.noise.process @ space.of_error().T
    kind = IdentifiedLinearSimulator if equation.is_linear else IdentifiedSimulator
    return kind(
        LearnedStep(_dynamics(space, data), noise_covariance, *_rules(data, delay, hidden > 0)),
        actions=data.action_space,
        start=ObservedStarts(starts),
        bounds=(low, high),
        angles=data.angles,
        max_steps=data.max_steps,
        names=names,
        delay=delay,
        input_names=action_names,
        sample_time=data.sample_time,
        units=units,
        **findings._asdict(),
    )


def _dynamics(space: StateSpace, data: Transitions) -> Dynamics:
    A, B, offset = space.matrices()
    size = len(data.names)
    centre = np.pad(space.units.mean[:size], (0, len(A) - size))
    linear = LinearDynamics(A, B, offset, data.action_space, data.angles, centre)
    if space.equation.is_linear:
        return linear
    variables = np.append(np.arange(size), space.arriving)
    return NonlinearDynamics(linear, space.equation.terms, space.of_terms(), variables, space.units)


def _estimated_states(
    space: StateSpace, predictor: Predictor, rows: Rows, angles: Sequence[int]
) -> tuple[Floats, Floats]:
    """Those of the rows whose past shows their state, and the first such of each run."""
    known = np.flatnonzero(rows.ages >= space.equation.order)
    states = wrapped(space.states(predictor.estimate(rows, rows.runs).states[known], rows, known), angles)
    return states, states[rows.ages[known] == space.equation.order]


def _rules(data: Transitions, delay: int, hides_state: bool) -> tuple[Reward | None, Ending]:
    size = len(data.names)
    terminated = learn_termination(data)
    reward: Reward | None = None
    if data.rewards is not None:
        reward = learn_reward(data.delayed_by(delay - data.delay), terminated, None, 0)
    if not hides_state:
        return reward, terminated
    return reward and RewardOfReadings(reward, size), EndOfReadings(terminated, size)
