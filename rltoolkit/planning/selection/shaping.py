"""Reward shaping: planning on the distance from a good state, in place of the true reward.

Where the task is only to survive, the true values are flat wherever it is safe and fall off a cliff at the edge.
Squared distance has smooth values, and a policy that keeps it small survives. This shaping is not potential-based:
it changes the best policy, so its plans are always judged on the true reward.
"""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.planning.fitted_value_iteration import sample_states
from rltoolkit.planning.selection.search import Task
from rltoolkit.simulation.simulator import Stepped, action_grid, successors, wrapped

# Multiples of each action's effect, from almost none to double, and closest together near none.
_STRENGTHS = np.linspace(0, 2, 9)[1:] ** 2 / 2
# The cross-entropy search for the best state. Widening each generation keeps it from closing in too soon.
_GENERATIONS = 8
_POPULATION = 300
_ELITE = 40
_WIDENING = 1.2
_TINY = 1e-300


@dataclass(frozen=True)
class Target:
    """The (d,) `state` to keep near, the (d,) `scale` in which distance from it is measured, and its name."""

    state: Floats
    scale: Floats
    angles: tuple[int, ...]
    name: str

    def squared_distance(self, states: Floats) -> Floats:
        return np.asarray(np.square(wrapped(states - self.state, self.angles) / self.scale).sum(axis=-1))

    @property
    def description(self) -> str:
        return f"shaping toward {self.name}"


def target_for(task: Task) -> Target:
    """The start if the task is to survive, and else the state that pays best."""
    if task.is_survival:
        state, name = task.home, "the start"
    else:
        state, name = _best_state(task), "the best state"
    angles = tuple(task.model.angles)
    scale = np.abs(wrapped(task.typical_states - state, angles)).max(axis=0)
    return Target(state, np.where(scale > 0, scale, 1.0), angles, name)


def shaped_outcomes(
    task: Task, target: Target, states: Floats, effort: float, samples: int, rng: np.random.Generator
) -> Stepped:
    """Like `successors`, but paying minus the squared distance from the target, and never ending.

    Switching quickly between actions acts like one of a strength in between. So the choices here are the mean effects
    of the extreme actions at several strengths, each at a cost of `effort` times its square.
    """
    extremes = action_grid(task.model.actions, 2)
    draws, _, _ = successors(task.model, states, extremes, samples, rng)
    moves = wrapped(draws - states[:, None], target.angles).mean(axis=0, keepdims=True)
    drift = moves.mean(axis=2, keepdims=True)
    scaled_moves = [drift + strength * (moves - drift) for strength in _STRENGTHS]
    next_states = states[:, None] + np.concatenate([drift, *scaled_moves], axis=2)
    strengths = np.append(0, _STRENGTHS.repeat(len(extremes)))
    costs = target.squared_distance(next_states) + effort * strengths**2
    return next_states, -costs, np.zeros(costs.shape, np.bool_)


def _best_state(task: Task) -> Floats:
    """A state that pays well and can be stayed in, by the cross-entropy method."""
    rng = np.random.default_rng(task.seed)
    angles = task.model.angles
    states = sample_states(*task.box, _POPULATION, rng)
    for generation in range(_GENERATIONS):
        next_states, rewards, _ = (part[0] for part in successors(task.model, states, task.actions, 1, rng))
        moves = wrapped(next_states - states[:, None], angles)
        if generation == 0:
            reward_unit = rewards.std() + _TINY
            move_unit = moves.std(axis=(0, 1)) + _TINY
        merits = (rewards / reward_unit - np.square(moves / move_unit).sum(axis=2)).max(axis=1)
        elite = states[np.argsort(-merits)[:_ELITE]]
        elite = elite[0] + wrapped(elite - elite[0], angles)
        states = rng.normal(elite.mean(axis=0), _WIDENING * elite.std(axis=0), states.shape)
        states = states.clip(*task.model.bounds)
    return np.asarray(elite.mean(axis=0))
