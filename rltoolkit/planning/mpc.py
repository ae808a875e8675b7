"""Model predictive control: plan some steps ahead, take the first, and plan again from what is left.

Each plan is the best of many, all run through the simulator as one batch (predictive sampling):

    the last plan, moved on by a step
    that plan improved by iLQR, by several shares of its step, where the simulator is smooth
    what a regulator would do, where there is one
    random changes to each of those

A candidate is a law  a_t = clip(feedforward_t + gain_t (s_t - nominal_t)),  which is open loop where the gain is 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import kernel
from rltoolkit.planning import proposals
from rltoolkit.planning.controller import Controller
from rltoolkit.planning.ilqr import refinement
from rltoolkit.planning.tail import Tail
from rltoolkit.simulation.noise import calm_generator
from rltoolkit.simulation.simulator import Simulator

# With no plan to start from, it plans this many times over.
_COLD_ITERATIONS = 3
# The line search of iLQR.
_STEP_SHARES = (1.0, 0.5, 0.25, 0.1, 0.03)
# One random change in this many is made to the regulator's plan.
_REGULATED_EVERY = 5
# Episodes are planned for in groups of at most this many candidates, which bounds the memory.
_MOST_ROWS = 8192
_OPEN_LOOP, _REFINED, _REGULATED = range(3)
FEWEST_SAMPLES = len(_STEP_SHARES) + 3


class _Trajectories(NamedTuple):
    """For n episodes: (n, H, k) actions, and the (n, H, d) states in which they are taken."""

    actions: Floats
    states: Floats


@dataclass(frozen=True, eq=False)
class PredictiveController:
    """A policy with a memory, which holds its plan.

    Attributes:
        samples: The candidates in each plan.
        scale: (d + k,) half the usual range of each coordinate and action, for iLQR's differences; or None for no iLQR.
        regulator: Its actions are among the candidates.
        tail: The value of the state at the horizon, or None for 0. With iLQR, it must be a `Tail`.
    """

    simulator: Simulator
    horizon: int
    samples: int
    scale: Floats | None = None
    regulator: Controller | None = None
    tail: Callable[[Floats], Floats] | None = None

    def __call__(self, states: Floats) -> Array:
        """The first actions of plans that are made from nothing."""
        return self.act(states, None)[0]

    def act(self, states: Floats, memory: Floats | None) -> tuple[Array, Floats]:
        """The actions for (n, d) states, and a memory with a row for each. A row of zeros, or None, holds no plan."""
        count, size = states.shape
        width = len(self._idle)
        if memory is None:
            memory = np.zeros((count, 1 + self.horizon * (width + size)))
        ages = memory[:, 0].astype(np.int64)
        steps = memory[:, 1:].reshape(count, self.horizon, width + size).copy()
        steps[ages == 0, :, :width] = self._idle
        group = max(_MOST_ROWS // self.samples, 1)
        for first in range(0, count, group):
            rows = np.arange(first, min(first + group, count))
            for iteration in range(_COLD_ITERATIONS):
                plan = _Trajectories(steps[rows, :, :width], steps[rows, :, width:])
                is_warm = (ages[rows] > 0) | (iteration > 0)
                steps[rows] = np.concatenate(
                    self._improved(states[rows], plan, is_warm, ages[rows] - iteration), axis=2
                )
                rows = rows[ages[rows] == 0]
                if not len(rows):
                    break
        moved_on = np.concatenate([steps[:, 1:], steps[:, -1:]], axis=1)
        return self._as_actions(steps[:, 0, :width]), np.column_stack([ages + 1, moved_on.reshape(count, -1)])

    def _improved(self, states: Floats, plan: _Trajectories, is_warm: Bools, turns: Ints) -> _Trajectories:
        """The best candidate for each episode. `turns` choose their sets of random changes."""
        count, size = states.shape
        width = len(self._idle)
        feedforward = np.zeros((count, 3, self.horizon, width))
        nominal = np.zeros((count, 3, self.horizon, size))
        gains = np.zeros((count, 3, self.horizon, width, size))
        feedforward[:] = plan.actions[:, None]
        steps = np.zeros_like(plan.actions)
        if self.scale is not None and is_warm.any():
            nominal[:, _REFINED] = plan.states
            assert self.tail is None or isinstance(self.tail, Tail)
            refined = refinement(self.simulator, plan.states[is_warm], plan.actions[is_warm], self.scale, self.tail)
            steps[is_warm], gains[is_warm, _REFINED] = refined
        if self.regulator is not None:
            feedforward[:, _REGULATED] = self.regulator.hold
            nominal[:, _REGULATED] = self.regulator.target
            gains[:, _REGULATED] = -self.regulator.gain

        laws, shares, changes = self._candidates
        actions = feedforward[:, laws].swapaxes(1, 2)  # (n, H, samples, k)
        changes = changes[turns % len(changes)]
        if self._is_discrete:
            actions = np.where(changes == proposals.KEEP, actions, changes)
        else:
            actions = actions + changes + shares[:, None] * steps[:, :, None]
        actions = np.ascontiguousarray(actions.swapaxes(0, 1))
        visited, returns = self._run(states, actions, nominal, gains)
        best = returns.argmax(axis=1)
        episodes = np.arange(count)
        return _Trajectories(actions[:, episodes, best].swapaxes(0, 1), visited[:, episodes, best].swapaxes(0, 1))

    def _run(self, starts: Floats, actions: Floats, nominal: Floats, gains: Floats) -> tuple[Floats, Floats]:
        """The (H, n, samples, d) states and (n, samples) returns. It adds feedback to `actions`, in place."""
        count, size = starts.shape
        rows = count * self.samples
        laws = self._candidates[0]
        visited = np.empty((self.horizon, count, self.samples, size))
        states = starts.repeat(self.samples, axis=0)
        returns = np.zeros(rows)
        running = np.ones(rows, np.bool_)
        rng = calm_generator()
        step = self.simulator.step
        with np.errstate(all="ignore"):  # A wild candidate may overflow, and then only loses.
            for time in range(self.horizon):
                taken = _steer(time, states, laws, nominal, gains, *self._limits, actions, visited)
                next_states, rewards, ended = step(states, self._as_actions(taken), rng)
                states = np.array(next_states, float, order="C")
                _settle(
                    visited[time].reshape(rows, size),
                    states,
                    _each(rewards, rows),
                    _each(ended, rows),
                    running,
                    returns,
                )
            if self.tail is not None:
                returns += np.where(running, self.tail(states), 0)
        return visited, np.where(np.isnan(returns), -np.inf, returns).reshape(count, self.samples)

    def _as_actions(self, numbers: Floats) -> Array:
        """(n, k) as the simulator takes them."""
        if isinstance(self.simulator.actions, spaces.Discrete):
            return np.asarray(numbers[:, 0].astype(np.int64) + self.simulator.actions.start)
        return numbers

    @cached_property
    def _is_discrete(self) -> bool:
        return isinstance(self.simulator.actions, spaces.Discrete)

    @cached_property
    def _limits(self) -> tuple[Floats, Floats, Bools]:
        """Of the actions, with discrete ones counted from 0; and which coordinates wrap."""
        space = self.simulator.actions
        is_angle = np.isin(np.arange(self.simulator.dimension), self.simulator.angles)
        if isinstance(space, spaces.Discrete):
            return np.zeros(1), np.array([space.n - 1.0]), is_angle
        assert isinstance(space, spaces.Box)
        return space.low.astype(float), space.high.astype(float), is_angle

    @cached_property
    def _idle(self) -> Floats:
        low, high, _ = self._limits
        return low if self._is_discrete else (low + high) / 2

    @cached_property
    def _candidates(self) -> tuple[Ints, Floats, Array]:
        """For each candidate: its law, its share of iLQR's step, and its (sets, H, samples, k) random changes."""
        low, high, _ = self._limits
        laws = np.full(self.samples, _OPEN_LOOP)
        shares = np.zeros(self.samples)
        if self._is_discrete:
            choices = proposals.held_actions(self.samples, self.horizon, int(high[0]) + 1)
            choices[:, :, 0] = proposals.KEEP
            return laws, shares, choices
        unchanged = 1
        if self.scale is not None:
            laws[1::2] = _REFINED
            laws[1 : 1 + len(_STEP_SHARES)] = _REFINED
            shares[1 : 1 + len(_STEP_SHARES)] = _STEP_SHARES
            unchanged += len(_STEP_SHARES)
        if self.regulator is not None:
            laws[unchanged::_REGULATED_EVERY] = _REGULATED
            unchanged += 1
        noise = proposals.smooth_noise(self.samples, self.horizon, (high - low) / 2)
        noise[:, :, :unchanged] = 0
        return laws, shares, noise


def _each(values: Array, rows: int) -> Floats:
    """A step may give one number for all its rows, or a column."""
    numbers = np.asarray(values, float)
    return numbers if numbers.shape == (rows,) else np.full(rows, numbers.ravel())


@kernel
def _steer(
    time: int,
    states: Floats,
    laws: Ints,
    nominal: Floats,
    gains: Floats,
    low: Floats,
    high: Floats,
    is_angle: Bools,
    actions: Floats,
    visited: Floats,
) -> Floats:
    """Add each candidate's feedback to `actions[time]`, and note its state. Returns a copy of them, as rows."""
    taken = np.empty((len(states), len(low)))
    for row in range(len(states)):
        episode, sample = divmod(row, len(laws))
        law = laws[sample]
        for axis in range(len(is_angle)):
            visited[time, episode, sample, axis] = states[row, axis]
            if law == _OPEN_LOOP:
                continue
            error = states[row, axis] - nominal[episode, law, time, axis]
            if is_angle[axis]:
                error -= 2 * np.pi * np.rint(error / (2 * np.pi))
            for action in range(len(low)):
                actions[time, episode, sample, action] += gains[episode, law, time, action, axis] * error
        for action in range(len(low)):
            taken[row, action] = min(max(actions[time, episode, sample, action], low[action]), high[action])
            actions[time, episode, sample, action] = taken[row, action]
    return taken


@kernel
def _settle(before: Floats, after: Floats, rewards: Floats, ended: Floats, running: Bools, returns: Floats) -> None:
    """Add up a step. A candidate that has ended, or left the finite numbers, stays where it last was."""
    for row in range(len(returns)):
        if running[row]:
            total = 0.0
            for axis in range(after.shape[1]):
                total += after[row, axis]
            returns[row] += rewards[row] if np.isfinite(total) else np.nan
            running[row] = ended[row] == 0 and np.isfinite(total)
        if not running[row]:
            for axis in range(after.shape[1]):
                after[row, axis] = before[row, axis]
