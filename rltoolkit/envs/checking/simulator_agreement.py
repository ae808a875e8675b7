"""Testing that the simulator which an environment offers tells the truth about `reset` and `step`.

Each of n real results is set beside k simulated ones. If both come from one distribution then, in each coordinate,
the real one is as likely to be above a simulated one as below it, and lies outside all k with probability at most
2 / (k + 1). Hoeffding's inequality bounds how far the n results can stray from that by chance.
"""

import math
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from rltoolkit.core import generators
from rltoolkit.core.arrays import Array, Floats, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs import advice, wrappers
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.simulator import Simulator, wrapped

# n and k. The test runs before each plan, and a user's simulator may be a loop in Python.
_RESULTS = 500
_DRAWS = 16
# Episodes are cut here, so that one that never ends does not take up the whole test.
_LONGEST_EPISODE = 200
# The probability with which each comparison may refuse an honest simulator.
_FALSE_ALARM = 1e-7
# A random simulator may hide an event too rare for its draws to show, which a few real results then meet.
_RARE_EVENTS = 5
# Observations are often rounded to single precision.
_RELATIVE_ERROR = 1e-4
_ABSOLUTE_ERROR = 1e-5


def check(env: Env, simulator: Simulator) -> None:
    """Raise an `InputError` if a copy of `env` is seen to differ from `simulator`."""
    with generators.seeded(0):
        problem = _disagreement(wrappers.private_copy(env), simulator)
    if problem:
        raise InputError(
            f"The simulator of {wrappers.name_of(env)} disagrees with its step: {problem}. A plan made from it would "
            f"be wrong. {advice.samples_only(env)}"
        )


def _disagreement(env: Env, simulator: Simulator) -> str | None:
    if env.action_space != simulator.actions:
        return f"its actions are {simulator.actions}, and not {env.action_space}"
    observation, _ = env.reset(seed=0)
    if not isinstance(env.observation_space, spaces.Box) or len(_seen(observation, simulator)) != simulator.dimension:
        return f"its {simulator.dimension} coordinates are not what {env.observation_space} holds"
    return _step_problem(env, simulator) or _start_problem(env, simulator)


def _step_problem(env: Env, simulator: Simulator) -> str | None:
    states, actions, real = _play(env, simulator)
    rng = np.random.default_rng(0)
    unused = rng.bit_generator.state
    simulated = np.column_stack(simulator(states.repeat(_DRAWS, axis=0), actions.repeat(_DRAWS, axis=0), rng))
    misfit = _misfit(real, simulated, simulator.angles, is_random=rng.bit_generator.state != unused)
    if misfit is None:
        return None
    row, column = misfit
    name = [*(simulator.names or ()), "the reward", "terminated"][column]
    return (
        f"from {states[row].round(4).tolist()} under action {actions[row].tolist()}, {name} was {real[row, column]:g}, "
        f"where the simulator gives {simulated[row * _DRAWS, column]:g}"
    )


def _start_problem(env: Env, simulator: Simulator) -> str | None:
    real = np.array([_state(env, env.reset()[0], simulator) for _ in range(_RESULTS)])
    simulated = simulator.starts(_RESULTS * _DRAWS, np.random.default_rng(0))
    misfit = _misfit(real, simulated, simulator.angles, is_random=True)
    if misfit is None:
        return None
    row, _ = misfit
    return f"episodes start at states such as {real[row].round(4).tolist()}, more often than its `start` has them"


def _play(env: Env, simulator: Simulator) -> tuple[Floats, Array, Floats]:
    """Random steps: their (n, d) states, their actions, and (n, d + 2) next states, rewards and ends."""
    env.action_space.seed(0)
    states = []
    actions = []
    results: list[list[float]] = []
    while len(results) < _RESULTS:
        state = _state(env, env.reset()[0], simulator)
        for _ in range(min(_LONGEST_EPISODE, _RESULTS - len(results))):
            states.append(state)
            actions.append(env.action_space.sample())
            observation, reward, terminated, truncated, _ = env.step(actions[-1].copy())
            state = _state(env, observation, simulator)
            results.append([*state, float(reward), terminated])
            if terminated or truncated:
                break
    return np.array(states), np.array(actions), np.array(results, float)


def _seen(observation: Observation, simulator: Simulator) -> Floats:
    """The state that an observation shows."""
    row = np.array(observation, float).reshape(1, -1)
    if simulator.state_of is not None:
        row = simulator.state_of(row)
    return np.asarray(row[0])


def _state(env: Env, observation: Observation, simulator: Simulator) -> Floats:
    """The same unrounded, where the environment keeps it in `state`: at a threshold, rounding changes a step."""
    seen = _seen(observation, simulator)
    try:
        own = np.array(getattr(env.unwrapped, "state", ()), float, ndmin=1)
    except (TypeError, ValueError):
        return seen
    if own.shape == seen.shape and np.allclose(own, seen, _RELATIVE_ERROR, _ABSOLUTE_ERROR):
        return own
    return seen


def _misfit(real: Floats, simulated: Array, angles: Sequence[int], is_random: bool) -> tuple[int, int] | None:
    """The worst row of the first column in which (n, c) real results do not fit their (n * k, c) simulated ones."""
    gaps = wrapped(simulated - real.repeat(_DRAWS, axis=0), angles).reshape(_RESULTS, _DRAWS, -1)
    tolerance = _RELATIVE_ERROR * np.abs(real[:, None]) + _ABSOLUTE_ERROR
    # (n, c): from -1, where every simulated result is below the real one, to 1, where every one is above.
    sides = (np.sign(gaps) * (np.abs(gaps) > tolerance)).mean(axis=1)
    outside = np.count_nonzero(np.abs(sides) == 1, axis=0)
    margin = math.sqrt(math.log(2 / _FALSE_ALARM) / (2 * _RESULTS))
    varies = np.ptp(gaps, axis=1).any(axis=0)
    allowed = np.where(varies, _RESULTS * (2 / (_DRAWS + 1) + margin), _RARE_EVENTS if is_random else 0)
    wrong = np.flatnonzero((outside > allowed) | (np.abs(sides.mean(axis=0)) > 2 * margin))
    if not len(wrong):
        return None
    column = int(wrong[0])
    return int(np.abs(gaps[:, :, column].mean(axis=1)).argmax()), column
