"""What training gives: agents, and reports of progress."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit import checks
from rltoolkit.arrays import Array, Bools, Floats, Ints
from rltoolkit.envs.indexing import Indexer
from rltoolkit.envs.sampling import random_policy
from rltoolkit.errors import InputError
from rltoolkit.files import archive
from rltoolkit.finite.labels import Keys


@dataclass(frozen=True, eq=False, repr=False)
class Agent:
    """Anything that acts, with Stable-Baselines3's `predict`.

    Attributes:
        env_steps: Steps of the live environment that training took. `simulator_steps` are counted apart.
        finished: False if training was interrupted.
        method: What training settled on, in words.
        settings: The options that it was given, as text.
        state_labels, action_labels: The names in its finite world, as text; None where that had only numbers.
        discovered: Holds "states" or "actions" if their order there was only that of a search.
        available: (S, A) mask of the actions that it may name, where its world rules some out.
    """

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    _: KW_ONLY
    name: str = "agent"
    method: str = ""
    env_steps: int = 0
    simulator_steps: int = 0
    finished: bool = True
    settings: Mapping[str, str] = field(default_factory=dict)
    state_labels: Keys | None = None
    action_labels: Keys | None = None
    discovered: tuple[str, ...] = ()
    available: Bools | None = None
    # Parts of the environment that it acts through, which a file refers to by name.
    borrowed: Mapping[str, object] = field(default_factory=dict, compare=False)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        """`(action, None)` for one observation, ready for `env.step`; or the actions for a batch."""
        raise NotImplementedError

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the agent to a file, for `rl.load`."""
        archive.save(path, "agent", self, overwrite=overwrite, borrowed=self.borrowed)

    def __repr__(self) -> str:
        return f"<{self.name} agent{f': {self.method}' * bool(self.method)}{', unfinished' * (not self.finished)}>"


@dataclass(frozen=True, eq=False, repr=False)
class TableAgent(Agent):
    """Takes `actions[policy[s]]` in the state s that `indexer` gives. `policy` may instead be (S, A) chances.

    Attributes:
        minimize: Its values are costs.
        unknown: (S,) mask of the states that the world which it came from lacked. It refuses to act in those.
    """

    indexer: Indexer
    actions: Array
    policy: Ints
    values: Floats | None = None
    q_values: Floats | None = None
    seed: int = 0
    minimize: bool = field(default=False, kw_only=True)
    unknown: Bools | None = field(default=None, kw_only=True)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        single = self.indexer.is_single(observation)
        choice = self.policy[self.indexer.one(observation) if single else self.indexer.many(observation)]
        if self.policy.ndim == 2:  # A policy that is chances stays so: its likeliest action is another policy.
            passed = choice.cumsum(axis=-1)
            choice = (passed[..., :-1] <= self._rng.random((*choice.shape[:-1], 1)) * passed[..., -1:]).sum(axis=-1)
        action = self.actions[choice]
        return int(action) if single and self.actions.ndim == 1 else np.array(action, self.action_space.dtype), None


@dataclass(frozen=True, eq=False, repr=False)
class TimedAgent(TableAgent):
    """Follows `schedule[t]` after t steps, and its last row from then on. Its memory, `state`, is t."""

    schedule: Ints = field(kw_only=True)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        single = self.indexer.is_single(observation)
        states = np.array([self.indexer.one(observation)]) if single else self.indexer.many(observation)
        fresh = state is None or (episode_start is not None and np.asarray(episode_start))
        steps = np.where(fresh, 0, np.zeros(len(states), int) if state is None else state)
        actions = self.actions[self.schedule[np.minimum(steps, len(self.schedule) - 1), states]]
        return int(actions[0]) if single else actions, steps + 1


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousAgent(Agent):
    """Acts by `policy(states)`. `value(states)` is what it steers by, and `model` a simulator that it learned."""

    policy: Callable[[Floats], Array]
    value: Callable[[Floats], Floats] | None = None
    state_of: Callable[[Array], Floats] | None = None
    model: Any = None

    def states(self, observations: Any) -> Floats:
        """The (n, d) states behind one observation or a batch."""
        array, shape = checks.floats("observation", observations), self.observation_space.shape or ()
        if shape not in (array.shape, array.shape[1:]) or not isfinite(array.sum()):
            raise InputError(
                f"An observation must be finite numbers of shape {shape}, or a batch of them; not {observations!r}."
            )
        rows = array.reshape(1 if array.shape == shape else len(array), -1)
        return rows if self.state_of is None else np.asarray(self.state_of(rows), float)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        actions = self.policy(self.states(observation))
        single = len(actions) == 1 and np.shape(observation) == self.observation_space.shape
        if actions.ndim == 1:
            return int(actions[0]) if single else actions, None
        return (actions[0] if single else actions).astype(self.action_space.dtype), None


@dataclass(frozen=True, eq=False, repr=False)
class RandomAgent(Agent):
    """Acts uniformly at random, whatever `deterministic` says."""

    seed: int = 0

    @cached_property
    def _act(self) -> Callable[[Any], Any]:
        return random_policy(self.action_space, self.seed)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        count = batch_size(self.observation_space, observation)
        return self._act(None) if count is None else np.array([self._act(None) for _ in range(count)]), None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_act"}


@dataclass(frozen=True, eq=False, repr=False)
class ForeignAgent(Agent):
    """Passes on to a plug-in's own object, `inner`."""

    inner: Any

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        return self._ask(observation, state=state, episode_start=episode_start, deterministic=deterministic)

    @cached_property
    def _ask(self) -> Callable[..., tuple[Any, Any]]:
        return checks.predictor(self.inner)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ask"}


@dataclass(frozen=True)
class Progress:
    """One moment of training.

    Attributes:
        agent: The agent so far.
        label: What just happened, in words.
        model: Its `MDP` or `Simulator`, if it has one.
        residual: How much its values just changed, for a planner.
        episodes: (n, 2): environment steps and return, for up to 2,000 of the training episodes so far.
    """

    agent: Agent
    label: str = ""
    model: Any = None
    residual: float | None = None
    episodes: Floats = field(default_factory=lambda: np.empty((0, 2)))


def batch_size(space: spaces.Space[Any], observation: Any) -> int | None:
    """How many observations this is, or None for a single one."""
    if isinstance(space, spaces.Dict):
        name = next(iter(space.spaces))
        return batch_size(space[name], observation[name])
    if isinstance(space, spaces.Tuple):
        return (
            batch_size(space[0], observation[0])
            if isinstance(observation, tuple)
            else len(observation)
            if np.ndim(observation) > 1
            else None
        )
    return len(observation) if space.shape is not None and np.ndim(observation) > len(space.shape) else None
