"""The samples that a planner works from: states, and the successors of every action in each."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.simulation.simulator import Simulator, Stepped

# The successors to average, by default, where the simulator is noisy.
NOISY_SAMPLES = 8
# The steps that are repeated to see whether it is: many if it drew from our generator, and otherwise a few, since it
# may have one of its own.
_MANY_REPEATS = 4096
_FEW_REPEATS = 64
# A batch of another size may be rounded differently.
_RELATIVE_ROUNDING = 1e-10
_ABSOLUTE_ROUNDING = 1e-14


class Successors(NamedTuple):
    """k draws for each of A actions in each of m states: (k, m, A, d) states, and (k, m, A) of the others."""

    next_states: Floats
    rewards: Floats
    terminated: Bools

    @property
    def samples(self) -> int:
        return len(self.next_states)


def sample_states(low: Floats, high: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Uniform states in mirrored pairs, so that chance gives the fit no lean to either side."""
    half = rng.uniform(-1, 1, ((count + 1) // 2, len(low)))
    offsets = np.concatenate([half, -half])[:count]
    return np.asarray((low + high) / 2 + (high - low) / 2 * offsets)


def sample_successors(
    simulator: Simulator, states: Floats, actions: Array, samples: int | None, rng: np.random.Generator
) -> Successors:
    """Try every action `samples` times in every state. By default once, unless the simulator is seen to be noisy."""
    tried = states.repeat(len(actions), axis=0)
    taken = tiled(actions, len(states))
    rng_before = rng.bit_generator.state
    draws = [simulator(tried, taken, rng)]
    if samples is None:
        repeats = _FEW_REPEATS if rng.bit_generator.state == rng_before else _MANY_REPEATS
        samples = 1 if _is_repeatable(simulator, tried, taken, draws[0], repeats, rng) else NOISY_SAMPLES
    for _ in range(checks.whole("samples", samples) - 1):
        draws.append(simulator(tried, taken, rng))
    next_states, rewards, terminated = (np.stack(part) for part in zip(*draws, strict=True))
    shape = (len(draws), len(states), len(actions))
    return Successors(next_states.reshape(*shape, -1), rewards.reshape(shape), terminated.reshape(shape))


def tiled(actions: Array, times: int) -> Array:
    """All the actions, over and over. On a small batch `np.tile` takes longer than a step."""
    return actions[None].repeat(times, axis=0).reshape(-1, *actions.shape[1:])


def _is_repeatable(
    simulator: Simulator, states: Floats, actions: Array, first: Stepped, repeats: int, rng: np.random.Generator
) -> bool:
    rows = slice(None, None, 1 + len(states) // repeats)
    second = simulator(states[rows], actions[rows], rng)
    return all(
        np.allclose(old[rows], new, _RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING)
        for old, new in zip(first, second, strict=True)
    )
