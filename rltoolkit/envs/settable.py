"""Using a Gymnasium environment as a simulator, by setting its state."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.core import generators
from rltoolkit.core.arrays import Action, Array, Bools, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs import advice, capabilities, registry, wrappers
from rltoolkit.envs.spaces import masks
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.simulator import Simulator, Stepped, check_actions, states_of, wrapped

# Enough steps to span a few short episodes, in which hidden state would show.
_REPLAYED_STEPS = 150
# Observations are often rounded to single precision.
_RELATIVE_ERROR = 1e-4
_ABSOLUTE_ERROR = 1e-6
# For an approximate state: how near a step must come, the share of the steps that may fail to, and the share of the
# coordinates that an observation may clip.
_APPROXIMATE_ERROR = 0.02
_APPROXIMATE_FAILURES = 0.25
_APPROXIMATE_CLIPPED = 0.45


def _get_attribute(env: Env) -> ArrayLike:
    state: ArrayLike = env.state  # type: ignore[attr-defined]
    return state


def _set_attribute(env: Env, state: Floats) -> None:
    env.state = state  # type: ignore[attr-defined]


@dataclass(frozen=True)
class StateAccess:
    """The facts that make an environment a simulator. Pass one to `rl.to_simulator`, or keep it on the
    environment as its `state_access` attribute.

    Attributes:
        get_state, set_state: `(env) -> state` and `(env, state)`, on the unwrapped environment. By default
            they use its `state` attribute.
        observe, state_of: Batched conversions, where an observation is not the state.
        bounds: `(low, high)`. By default those of the observations, where these are the state.
        angles: Coordinates that wrap.
        approximate: For a physics engine, whose observations may be clipped and whose solver carries a little over
            from step to step. Most replayed steps must then be near the real ones, where otherwise all must be exact.
    """

    get_state: Callable[[Any], ArrayLike] = _get_attribute
    set_state: Callable[[Any, Floats], None] = _set_attribute
    observe: Callable[[Floats], Array] | None = None
    state_of: Callable[[Array], Floats] | None = None
    bounds: tuple[ArrayLike, ArrayLike] | None = None
    angles: Sequence[int] = ()
    names: Sequence[str] | None = None
    approximate: bool = False


@dataclass(frozen=True)
class Circles:
    """The first `count` coordinates are angles, each observed as its cosine and sine."""

    count: int

    def observe(self, states: Floats) -> Array:
        angles = states[:, : self.count]
        pairs = np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(states), -1)
        return np.hstack([pairs, states[:, self.count :]]).astype(np.float32)

    def state_of(self, observations: Array) -> Floats:
        pairs = observations[:, : 2 * self.count]
        return np.concatenate([np.arctan2(pairs[:, 1::2], pairs[:, ::2]), observations[:, 2 * self.count :]], axis=1)

    def access(self, speeds: list[float], names: Sequence[str]) -> StateAccess:
        high = np.array([np.pi] * self.count + speeds)
        return StateAccess(
            observe=self.observe, state_of=self.state_of, bounds=(-high, high), angles=range(self.count), names=names
        )


def known_access(inner: Env) -> StateAccess:
    """The facts for an unwrapped environment: its own, those that we keep for Gymnasium's, or the defaults."""
    own = getattr(inner, "state_access", None)
    if isinstance(own, StateAccess):
        return own
    stock = registry.stock_facts(inner).state_access
    if stock is not None:
        return stock()
    # A simulator describes the state even where it no longer describes the step.
    stated = capabilities.stated_simulator(inner)
    if stated is None:
        return StateAccess()
    return StateAccess(
        observe=stated.observe, state_of=stated.state_of, bounds=stated.bounds, angles=stated.angles, names=stated.names
    )


class SettableCopy:
    """A private copy of an environment, put into each state in turn."""

    def __init__(self, env: Env, access: StateAccess) -> None:
        self.env = wrappers.private_copy(env)
        self.access = access
        self._lock = threading.Lock()
        self.env.reset(seed=0)

    def step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        inner = self.env.unwrapped
        step = self.env.step
        get_state = self.access.get_state
        set_state = self.access.set_state
        next_states = np.empty(np.shape(states))
        rewards = np.empty(len(states))
        terminated = np.empty(len(states), np.bool_)
        with self._lock:
            inner.np_random = rng
            for row, (state, move) in enumerate(zip(np.array(states, float), self._moves(actions), strict=True)):
                set_state(inner, state)
                _, rewards[row], terminated[row], _, _ = step(move)
                next_states[row] = get_state(inner)
        return wrapped(next_states, self.access.angles), rewards, terminated

    def start(self, count: int, rng: np.random.Generator) -> Floats:
        starts = []
        with self._lock:
            self.env.unwrapped.np_random = rng
            for _ in range(count):
                self.env.reset()
                starts.append(self.state())
        return np.array(starts)

    def state(self) -> Floats:
        return np.array(self.access.get_state(self.env.unwrapped), float, ndmin=1)

    def _moves(self, actions: Array) -> list[Action] | Array:
        """The actions as the environment's `step` takes them."""
        space = self.env.action_space
        if isinstance(space, spaces.Discrete):
            return list(np.asarray(actions).tolist())
        return np.array(actions, space.dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {"env": self.env, "access": self.access}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())


def simulate(env: Env, access: StateAccess | None = None) -> Simulator:
    """The simulator of an environment, once replaying some of its episodes shows that setting the state works."""
    space = env.observation_space
    if not isinstance(space, spaces.Box):
        raise InputError(
            f"{wrappers.name_of(env)} has no continuous state: it observes {space}. {advice.samples_only(env)}"
        )
    check_actions(env.action_space)
    access = access or known_access(env.unwrapped)
    copy = SettableCopy(env, access)
    try:
        dimension = len(copy.state())
    except (AttributeError, TypeError, ValueError):
        raise _cannot_be_set(env, "it has no `state` array") from None
    bounds = access.bounds
    if bounds is None and access.state_of is None and space.shape == (dimension,):
        bounds = (space.low, space.high)
    simulator = Simulator(
        copy.step,
        actions=env.action_space,
        start=copy.start,
        bounds=bounds,
        angles=access.angles,
        max_steps=wrappers.time_limit(env),
        names=access.names,
        observe=access.observe,
        state_of=access.state_of,
    )
    problem = _replay_problem(SettableCopy(env, access), simulator)
    if problem:
        raise _cannot_be_set(env, problem)
    return simulator


def _cannot_be_set(env: Env, reason: str) -> InputError:
    return InputError(
        f"The state of {wrappers.name_of(env)} cannot be set: {reason}. Describe it with rl.StateAccess. "
        f"{advice.samples_only(env)}"
    )


class _Played(NamedTuple):
    """A real step, and the seed of its random numbers."""

    seed: int
    state: Floats
    action: Action
    next_state: Floats
    reward: float
    terminated: bool


def _replay_problem(live: SettableCopy, simulator: Simulator) -> str | None:
    """Play some steps, and simulate them again in reverse order with the same random numbers."""
    env = live.env
    env.action_space.seed(0)
    error = _APPROXIMATE_ERROR if live.access.approximate else _ABSOLUTE_ERROR
    failures_left = _APPROXIMATE_FAILURES * _REPLAYED_STEPS if live.access.approximate else 0
    share_clipped = _APPROXIMATE_CLIPPED if live.access.approximate else 0
    log = []
    over = True
    for seed in range(_REPLAYED_STEPS):
        if over:
            _, info = env.reset(seed=seed)
        state = live.state()
        action = env.action_space.sample()
        if masks.forbidding(info, env.action_space, action) is not None:
            return "it masks some actions, and a planner would try them all"
        with _seeded(seed) as env.unwrapped.np_random:
            observation, reward, terminated, truncated, info = env.step(action)
        seen = states_of(simulator, np.asarray(observation, float).reshape(1, -1))[0]
        if len(seen) != len(state) or 1 - _close(seen, live.state(), simulator, error).mean() > share_clipped:
            return "its observations are not its state"
        log.append(_Played(seed, state, action, live.state(), float(reward), bool(terminated)))
        over = terminated or truncated
    for played in reversed(log):
        failures_left -= not _replays(played, simulator, error)
        if failures_left < 0:
            return (
                f"a step replayed from {played.state.round(4).tolist()} differed, so something else matters too: "
                "more state, or a generator other than self.np_random"
            )
    return None


def _replays(played: _Played, simulator: Simulator, error: float) -> bool:
    with _seeded(played.seed) as rng:
        next_states, rewards, terminated = simulator(played.state[None], np.array([played.action]), rng)
    same_reward = np.isclose(rewards[0], played.reward, _RELATIVE_ERROR, error)
    same_state = _close(next_states[0], played.next_state, simulator, error).all()
    return bool(same_state and same_reward and terminated[0] == played.terminated)


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[np.random.Generator]:
    """A generator, with the global ones seeded too for as long, since many environments draw from those."""
    with generators.seeded(seed):
        yield np.random.default_rng(seed)


def _close(one: Floats, other: Floats, simulator: Simulator, error: float) -> Bools:
    gap = np.abs(wrapped(one - other, simulator.angles))
    return np.asarray(gap <= _RELATIVE_ERROR * np.abs(other) + error)
