"""A learned simulator, fenced in: far outside its data it knows nothing, and may blow up."""

from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.learning.learned_simulator import bounds_around
from rltoolkit.simulation.rollouts import going_on_pays
from rltoolkit.simulation.simulator import Simulator, Stepped, states_of, wrapped
from rltoolkit.simulation.transitions import Transitions

if TYPE_CHECKING:
    from rltoolkit.learning.automatic.observer import Observer

# The fence stands this many times the width of the model's bounds from their middle.
_REACH = 1.5
# A model knows only a few first states, from which a fragile plan may survive by luck. So they are moved by up to
# this many standard deviations of the data.
_JITTER = 0.25


def memory_of(model: Simulator) -> "Observer | None":
    """What keeps the past for a model whose states hold some of it, which single observations lack."""
    observer: Observer | None = getattr(model, "observer", None)
    return observer if getattr(observer, "lags", 0) else None


def states_seen(model: Simulator, transitions: Transitions) -> Floats:
    """The (n, d) states of the model that lie behind the observations."""
    observer = memory_of(model)
    if observer is not None:
        steps = observer.in_states(transitions)
        return np.concatenate([steps.states, steps.next_states])
    return states_of(model, np.concatenate([transitions.states, transitions.next_states]))


def fenced(model: Simulator, transitions: Transitions) -> Simulator:
    """Where episodes have been seen to end badly, crossing the fence is such an end. Elsewhere it only holds."""
    seen = states_seen(model, transitions)
    jitter = _JITTER * seen.std(axis=0)
    seen_bounds = bounds_around(seen, model.angles)
    low, high = np.where(np.isfinite(model.bounds), model.bounds, seen_bounds)
    middle = (low + high) / 2
    reach = _REACH * np.abs(high - low)
    rewards_at_ends = transitions.rewards[transitions.terminated]
    end_reward = np.inf
    if len(rewards_at_ends):
        end_reward = rewards_at_ends.mean()

    def step_or_fail(states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        next_states, rewards, terminated = model.step(states, actions, rng)
        outside = np.abs(wrapped(next_states - middle, model.angles)) > reach
        if not outside.any():
            return next_states, rewards, terminated
        lost = outside.any(axis=1)
        return next_states, np.where(lost, end_reward, rewards), terminated | lost

    def step_and_hold(states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        next_states, rewards, terminated = model.step(states, actions, rng)
        return np.clip(next_states, middle - reach, middle + reach), rewards, terminated

    def start_nearby(count: int, rng: np.random.Generator) -> Floats:
        return model.starts(count, rng) + rng.uniform(-jitter, jitter, (count, model.dimension))

    step = step_and_hold
    start = model.start
    ends_are_bad = going_on_pays(transitions.rewards, end_reward)
    if ends_are_bad:
        step = step_or_fail
        start = start_nearby
    max_steps = model.max_steps or transitions.max_steps
    return Simulator(step, actions=model.actions, start=start, angles=model.angles, max_steps=max_steps)
