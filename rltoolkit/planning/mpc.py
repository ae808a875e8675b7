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

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError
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
_OPEN_LOOP, _REFINED, _REGULATED = _LAWS = range(3)
FEWEST_SAMPLES = len(_STEP_SHARES) + 3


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
        return self.act_with_memory(states, None)[0]

    def act_with_memory(self, states: Floats, memory: Floats | None) -> tuple[Array, Floats]:
        """The actions for (n, d) states, and a memory with a row for each. A row of zeros, or None, holds no plan."""
        count, size = states.shape
        if size != self.simulator.dimension:  # The kernels check no index.
            raise InputError(f"This controller takes states of {self.simulator.dimension} coordinates, not {size}.")
        width = len(self._idle)
        if memory is None:
            memory = np.zeros((count, 1 + self.horizon * (width + size)))
        ages = memory[:, 0].astype(np.int64)
        steps = memory[:, 1:].reshape(count, self.horizon, width + size).copy()
        steps[ages == 0, :, :width] = self._idle
        group = max(_MOST_ROWS // self.samples, 1)
        for first in range(0, count, group):
            rows = slice(first, first + group)
            steps[rows] = self._improved(states[rows], steps[rows], ages[rows] > 0, ages[rows])
            if ages[rows].all():
                continue
            cold = first + np.flatnonzero(ages[rows] == 0)
            for iteration in range(1, _COLD_ITERATIONS):
                steps[cold] = self._improved(
                    states[cold], steps[cold], np.ones(len(cold), np.bool_), ages[cold] - iteration
                )
        moved_on = np.concatenate([steps[:, 1:], steps[:, -1:]], axis=1)
        return self._as_actions(steps[:, 0, :width]), np.column_stack([ages + 1, moved_on.reshape(count, -1)])

    def plan_in(self, memory: Floats) -> tuple[Array, Floats]:
        """What one row of a memory holds: the actions still to be taken, and the states expected for them.

        A plan that runs into the end of an episode stops there.
        """
        steps = memory[1:].reshape(self.horizon, -1)[:-1]  # The last row is only padding.
        actions, states = np.hsplit(steps, [len(self._idle)])
        moves = np.flatnonzero(np.diff(states, axis=0).any(axis=1))  # Past an end, the state is repeated.
        count = moves[-1] + 2 if len(moves) else 1
        return self._as_actions(actions[:count]), states[:count]

    def _improved(self, states: Floats, plans: Floats, is_warm: Bools, turns: Ints) -> Floats:
        """The best candidate for each episode.

        Args:
            plans: (n, H, k + d), as is the result: each action, and then the state in which it is taken.
            is_warm: Whether a plan has been run, so that it has its states.
            turns: Choose each episode's set of random changes.
        """
        count = len(states)
        width = len(self._idle)
        planned, expected = plans[..., :width], plans[..., width:]
        nominal, gains = (np.repeat(law[None], count, axis=0) for law in self._feedback)
        laws, shares, changes = self._candidates
        changes = changes[turns % len(changes)]  # (n, H, samples, k)
        if self._is_discrete:
            actions = np.where(changes == proposals.KEEP, planned[:, :, None], changes)
        else:
            actions = changes + (laws != _REGULATED)[:, None] * planned[:, :, None]
        if self.scale is not None and is_warm.any():
            assert self.tail is None or isinstance(self.tail, Tail)
            rows = slice(None) if is_warm.all() else is_warm
            nominal[:, _REFINED] = expected
            steps, gains[rows, _REFINED] = refinement(
                self.simulator, expected[rows], planned[rows], self.scale, self.tail
            )
            actions[rows] += shares[:, None] * steps[:, :, None]
        actions = np.ascontiguousarray(actions.swapaxes(0, 1))
        visited, returns = self._run(states, actions, nominal, gains)
        best = (slice(None), np.arange(count), returns.argmax(axis=1))
        return np.concatenate([actions[best], visited[best]], axis=2).swapaxes(0, 1)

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
                states = np.array(next_states, float, order="C").reshape(rows, size)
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
    def _feedback(self) -> tuple[Floats, Floats]:
        """The (H, d) nominal states and (H, k, d) gains of each kind of law, with those of iLQR left at 0."""
        size = self.simulator.dimension
        nominal = np.zeros((len(_LAWS), self.horizon, size))
        gains = np.zeros((len(_LAWS), self.horizon, len(self._idle), size))
        if self.regulator is not None:
            nominal[_REGULATED] = self.regulator.target
            gains[_REGULATED] = -self.regulator.gain
        return nominal, gains

    @cached_property
    def _candidates(self) -> tuple[Ints, Floats, Array]:
        """For each candidate: its law, its share of iLQR's step, and (sets, H, samples, k) changes to the plan.

        A regulated candidate takes those in place of the plan, so they include the action that holds its target.
        """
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
        if self.regulator is not None:
            noise[:, :, laws == _REGULATED] += self.regulator.hold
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
