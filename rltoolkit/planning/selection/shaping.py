"""Reward shaping: planning on the distance from a good state, in place of the true reward.

Where the task is only to survive, the true values are flat wherever it is safe and fall off a cliff at the edge.
Squared distance has smooth values, and a policy that keeps it small survives. This shaping is not potential-based:
it changes the best policy, so its plans are always judged on the true reward.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError
from rltoolkit.planning.options import is_automatic
from rltoolkit.planning.sampling import Successors, sample_states, sample_successors
from rltoolkit.planning.selection.task import Task
from rltoolkit.simulation.simulator import action_grid, wrapped

Shaping: TypeAlias = bool | Literal["auto"]

# A shaped fit may use up to this multiple of an action's effect. The slack keeps its values near to quadratic.
_MOST_STRENGTH = 2.0
# The cross-entropy search for the best state. Widening each generation keeps it from closing in too soon.
_GENERATIONS = 8
_POPULATION = 300
_ELITE = 40
_WIDENING = 1.2
# Keeps a unit of measure above 0.
_TINY = 1e-300

_SHAPING = "shaping toward"


@dataclass(frozen=True)
class Target:
    """The (d,) `state` to keep near, the (d,) `scale` in which distance from it is measured, and its name."""

    state: Floats
    scale: Floats
    angles: tuple[int, ...]
    name: str

    def squared_distance(self, states: Floats) -> Floats:
        return np.asarray(np.square(wrapped(states - self.state, self.angles)) @ self.scale**-2.0)


def check_shaping(shaping: object) -> None:
    if not (isinstance(shaping, bool | np.bool_) or is_automatic(shaping)):
        raise InputError(f"shaping must be 'auto', True or False, not {shaping!r}.")


def describe_reward(target: Target | None) -> str:
    if target is None:
        return "true reward"
    return f"{_SHAPING} {target.name}"


def is_shaped(method: str) -> bool:
    """Whether a plan's `method` says that its values are for a shaped reward."""
    return _SHAPING in method


def target_for(task: Task) -> Target:
    """The start if the task is to survive, and else the state that pays best."""
    if task.is_survival:
        return _target(task, task.start, "the start")
    return _target(task, _best_state(task), "the best state")


def _target(task: Task, state: Floats, name: str) -> Target:
    angles = tuple(task.model.angles)
    scale = np.abs(wrapped(task.typical_states - state, angles)).max(axis=0)
    return Target(state, np.where(scale > 0, scale, 1.0), angles, name)


def shaped_successors(
    task: Task, target: Target, states: Floats, effort: float, samples: int, rng: np.random.Generator
) -> Successors:
    """Successors that pay minus the squared distance from the target, and never end.

    Switching quickly between actions acts like one of a strength in between. So the choice here is of a strength u for
    the mean effect of an extreme action, at a cost of `effort` * u^2. The "actions" are u = 0 and then, for each
    effect, the least and the most u. `max_over_strengths` finds the best u from those three.
    """
    extremes = action_grid(task.model.actions, 2)
    draws = sample_successors(task.model, states, extremes, samples, rng).next_states
    moves = wrapped(draws - states[:, None], target.angles).mean(axis=0)
    drift = np.einsum("mad->md", moves) / len(extremes)
    effects = moves.swapaxes(0, 1) - drift
    if len(effects) == 2:  # They are opposites.
        effects = effects[:1]
    idle = states + drift
    ends = [idle + strength * effect for effect in effects for strength in (-_MOST_STRENGTH, _MOST_STRENGTH)]
    next_states = np.stack([idle, *ends], axis=1)[None]
    costs = target.squared_distance(next_states)
    costs[..., 1:] += effort * _MOST_STRENGTH**2
    return Successors(next_states, -costs, np.zeros(costs.shape, np.bool_))


@kernel
def max_over_strengths(q: Floats) -> Floats:
    """The (m,) tops of the parabolas through the (A, m) values of `shaped_successors`. For a quadratic V, exact."""
    best: Floats = q[0].copy()
    for row in range(1, len(q), 2):
        for state in range(len(best)):
            least = q[row, state]
            most = q[row + 1, state]
            slope = (most - least) / 2
            curvature = (most + least) / 2 - q[0, state]
            top_is_inside = abs(slope) < -2 * curvature
            top = q[0, state] - slope**2 / (4 * curvature) if top_is_inside else max(least, most)
            best[state] = max(best[state], top)
    return best


def _best_state(task: Task) -> Floats:
    """A state that pays well and can be stayed in, by the cross-entropy method."""
    rng = np.random.default_rng(task.seed)
    angles = task.model.angles
    states = sample_states(*task.box, _POPULATION, rng)
    for generation in range(_GENERATIONS):
        successors = sample_successors(task.model, states, task.actions, 1, rng)
        rewards = successors.rewards[0]
        moves = wrapped(successors.next_states[0] - states[:, None], angles)
        if generation == 0:
            reward_unit = rewards.std() + _TINY
            move_unit = moves.std(axis=(0, 1)) + _TINY
        merits = (rewards / reward_unit - np.square(moves / move_unit).sum(axis=2)).max(axis=1)
        elite = states[np.argsort(-merits)[:_ELITE]]
        elite = elite[0] + wrapped(elite - elite[0], angles)
        states = rng.normal(elite.mean(axis=0), _WIDENING * elite.std(axis=0), states.shape)
        states = states.clip(*task.model.bounds)
    return np.asarray(elite.mean(axis=0))
