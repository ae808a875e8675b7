"""Any simulator, near one state and action, as a linear one with a quadratic reward."""

from dataclasses import dataclass, replace

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.learning.failures import Unstabilisable
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.learning.rewards import QuadraticReward
from rltoolkit.planning.derivatives import expand
from rltoolkit.planning.resting import best_rest, holding_action, usual_scale
from rltoolkit.simulation import noise, rollouts
from rltoolkit.simulation.runaway import leashed
from rltoolkit.simulation.simulator import Simulator, Stepped, check_simulator, some_actions, wrapped

# The radii of the differences, in half ranges. The reward's is wider, so that a kink at its peak reads as a curve.
_STEP_RADIUS = 1e-4
_REWARD_RADIUS = 0.01
# Enough states to tell whether a simulator is noisy.
_PROBE_STATES = 16
# What a linearisation takes over from its simulator.
_KEPT = ("actions", "start", "bounds", "angles", "max_steps", "names", "observe", "state_of")


def linearize(simulator: Simulator, state: ArrayLike | None = None, action: ArrayLike | None = None) -> LinearSimulator:
    """s' = A s + B a + offset, which is exact at (`state`, `action`), with the reward to second order there.

    Args:
        state: By default the equilibrium that pays best.
        action: By default the one that comes nearest to holding that state.

    Noise is left out. `rl.lqr` of the result holds that state, at a cost that it reads from that reward.
    """
    check_simulator(simulator)
    space = simulator.actions
    if not isinstance(space, spaces.Box):
        raise InputError(f"linearize needs continuous (Box) actions, not {space}. Try the mpc agent.")
    if state is None and action is not None:
        raise InputError("linearize was given an action, so it needs the state too.")
    simulator = noise.mean_model(simulator)
    within_reach = leashed(simulator, seed=0)
    visited = rollouts.random_play(within_reach, some_actions(space), seed=0).visited
    smooth = differentiable(simulator, visited)
    scale = usual_scale(smooth, visited)
    if state is None:
        rest = best_rest(smooth, visited, seed=0)
        if rest is None:
            raise Unstabilisable(
                "No state was found in which this simulator can rest. Give linearize a state and action."
            )
        return linear_about(smooth, rest.point, scale)
    state = _checked("state", state, simulator.dimension)
    action = holding_action(smooth, state, scale) if action is None else _checked("action", action, space.shape[0])
    return linear_about(smooth, np.append(state, action), scale)


def linear_about(simulator: Simulator, point: Floats, scale: Floats) -> LinearSimulator:
    """About a (p,) point [s, a], where each coordinate has a usual size of `scale`."""
    size = simulator.dimension
    jacobian = expand(simulator, point[None], _STEP_RADIUS * scale, with_pairs=False).jacobians[0]
    local = expand(simulator, point[None], _REWARD_RADIUS * scale)
    (next_state,), (paid,), _ = simulator(point[None, :size], point[None, size:], noise.calm_generator())
    reward = QuadraticReward(point, float(paid), local.gradients[0], local.costs[0], scale, simulator.angles)
    linear = LinearSimulator.from_matrices(
        jacobian[:, :size],
        jacobian[:, size:],
        wrapped(next_state, simulator.angles, point) - jacobian @ point,
        reward=reward,
        **{name: getattr(simulator, name) for name in _KEPT},
    )
    return replace(linear, step=replace(linear.step, dynamics=replace(linear.dynamics, centre=point[:size])))


def differentiable(simulator: Simulator, visited: Floats) -> Simulator:
    """One with continuous actions, whose noise does not spoil differences. `visited` are some of its states."""
    if isinstance(simulator.actions, spaces.Discrete):
        shares = spaces.Box(0.0, 1.0, (int(simulator.actions.n) - 1,), np.float64)
        simulator = noise.with_step(simulator, _Mixture(simulator), actions=shares)
    return noise.repeatable(simulator, *probe(simulator, visited))


def probe(simulator: Simulator, visited: Floats) -> tuple[Floats, Array]:
    """A few of the states, each with an action."""
    states = visited[:: 1 + len(visited) // _PROBE_STATES]
    actions = some_actions(simulator.actions)
    return states, actions[np.arange(len(states)) % len(actions)]


@dataclass(frozen=True)
class _Mixture:
    """Discrete actions as continuous ones: the mean step, given the share of each action but the first."""

    simulator: Simulator

    def __call__(self, states: Floats, shares: Floats, rng: np.random.Generator) -> Stepped:
        count, others = shares.shape
        choices = np.tile(some_actions(self.simulator.actions), count)
        next_states, rewards, ended = self.simulator(states.repeat(others + 1, axis=0), choices, rng)
        changes = wrapped(next_states.reshape(count, others + 1, -1) - states[:, None], self.simulator.angles)
        weights = np.column_stack([1 - shares.sum(axis=1), shares])
        mean_rewards = (weights * rewards.reshape(count, -1)).sum(axis=1)
        all_end = np.asarray(ended.reshape(count, -1).all(axis=1))
        return states + np.einsum("na,nad->nd", weights, changes), mean_rewards, all_end


def _checked(name: str, given: ArrayLike, size: int) -> Floats:
    values = np.atleast_1d(checks.floats(name, given))
    if values.shape != (size,) or not np.isfinite(values).all():
        raise InputError(f"{name} must be {size} finite numbers, not {given!r}.")
    return values
