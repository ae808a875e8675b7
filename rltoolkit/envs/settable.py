"""Using a Gymnasium environment as a simulator, by setting its state."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core import generators
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs import registry, wrappers
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.simulator import Simulator, Stepped, check_actions, wrapped

_SAMPLES_ONLY = "Agents that only need samples, such as learned-linear, fitted-q and ppo, will work."


def _get_attribute(env: Any) -> Any:
    return env.state


def _set_attribute(env: Any, state: Floats) -> None:
    env.state = state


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
    """

    get_state: Callable[[Any], Any] = _get_attribute
    set_state: Callable[[Any, Floats], None] = _set_attribute
    observe: Callable[[Floats], Array] | None = None
    state_of: Callable[[Array], Floats] | None = None
    bounds: Any = None
    angles: Sequence[int] = ()
    names: Sequence[str] | None = None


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


def known_access(env: Any) -> StateAccess:
    """The facts for an unwrapped environment: its own, those of a classic-control one, or the defaults."""
    if isinstance(own := getattr(env, "state_access", None), StateAccess):
        return own
    stock = registry.stock_facts(env).state_access
    if stock is not None:
        return stock()
    if callable(getattr(env, "as_simulator", None)):
        own = env.as_simulator()
        return StateAccess(
            observe=own.observe, state_of=own.state_of, bounds=own.bounds, angles=own.angles, names=own.names
        )
    return StateAccess()


class Puppet:
    """A private copy of an environment, put into each state in turn."""

    def __init__(self, env: Env, access: StateAccess) -> None:
        self.env, self.access, self._lock = wrappers.private_copy(env), access, threading.Lock()
        self.env.reset(seed=0)

    def step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        inner, step, get, put = (self.env.unwrapped, self.env.step, self.access.get_state, self.access.set_state)
        after, rewards, ended = (np.empty(np.shape(states)), np.empty(len(states)), np.empty(len(states), np.bool_))
        space = self.env.action_space
        moves = np.asarray(actions).tolist() if isinstance(space, spaces.Discrete) else np.array(actions, space.dtype)
        with self._lock:
            inner.np_random = rng
            for row, (state, move) in enumerate(zip(np.array(states, float), moves, strict=True)):
                put(inner, state)
                _, rewards[row], ended[row], _, _ = step(move)
                after[row] = get(inner)
        return wrapped(after, self.access.angles), rewards, ended

    def start(self, count: int, rng: np.random.Generator) -> Floats:
        with self._lock:
            self.env.unwrapped.np_random = rng
            return np.array([(self.env.reset(), self.state())[1] for _ in range(count)])

    def state(self) -> Floats:
        return np.array(self.access.get_state(self.env.unwrapped), float, ndmin=1)

    def __getstate__(self) -> dict[str, Any]:
        return {"env": self.env, "access": self.access}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())


def simulate(env: Env, access: StateAccess | None = None) -> Simulator:
    """The simulator of an environment, once replaying some of its episodes shows that setting the state works."""
    name, space = wrappers.name_of(env), env.observation_space
    if not isinstance(space, spaces.Box):
        raise InputError(f"{name} has no continuous state: it observes {space}. Try value-iteration or q-learning.")
    check_actions(env.action_space)
    access = access or known_access(env.unwrapped)
    puppet = Puppet(env, access)
    try:
        size = len(puppet.state())
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"The state of {name} cannot be set: it has no `state` array. Describe it with rl.StateAccess. "
            f"{_SAMPLES_ONLY}"
        ) from None
    bounds = (
        (space.low, space.high)
        if access.bounds is None and access.state_of is None and space.shape == (size,)
        else access.bounds
    )
    simulator = Simulator(
        puppet.step,
        actions=env.action_space,
        start=puppet.start,
        bounds=bounds,
        angles=access.angles,
        max_steps=wrappers.time_limit(env),
        names=access.names,
        observe=access.observe,
        state_of=access.state_of,
    )
    if problem := replay_problem(Puppet(env, access), simulator):
        raise InputError(
            f"The state of {name} cannot be set: {problem}. Describe it with rl.StateAccess. {_SAMPLES_ONLY}"
        )
    return simulator


def replay_problem(live: Puppet, simulator: Simulator, steps: int = 150) -> str | None:
    """Play some steps, and simulate them again in reverse order with the same random numbers."""
    env, log, over = live.env, [], True
    env.action_space.seed(0)
    for step in range(steps):
        if over:
            env.reset(seed=step)
        state, action = live.state(), env.action_space.sample()
        with _seeded(step) as env.unwrapped.np_random:
            observation, reward, terminated, truncated, _ = env.step(action)
        seen = np.asarray(observation, float).reshape(1, -1)
        seen = seen if simulator.state_of is None else simulator.state_of(seen)
        if seen.shape[1] != len(state) or not _close(seen[0], live.state(), simulator):
            return "its observations are not its state"
        log.append((step, state, action, live.state(), float(reward), bool(terminated)))
        over = terminated or truncated
    for step, state, action, after, reward, terminated in reversed(log):
        with _seeded(step) as rng:
            (again,), (paid,), (ended,) = simulator(state[None], np.array([action]), rng)
        if not (_close(again, after, simulator) and np.isclose(paid, reward, 1e-4, 1e-6) and ended == terminated):
            return (
                f"a step replayed from {state.round(4).tolist()} differed, so something else matters too: "
                "more state, or a generator other than self.np_random"
            )
    return None


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[np.random.Generator]:
    """A generator, with the global ones seeded too for as long, since many environments draw from those."""
    with generators.kept():
        generators.seed(seed)
        yield np.random.default_rng(seed)


def _close(one: Floats, other: Floats, simulator: Simulator) -> bool:
    return bool((np.abs(wrapped(one - other, simulator.angles)) <= 1e-4 * np.abs(other) + 1e-6).all())
