"""What training gives: agents, and reports of progress."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.envs.sampling import RandomPolicy, random_policy
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout, axis_of
from rltoolkit.files.saved import archive
from rltoolkit.mdp.labels import Axis, Keys, Labels, Match, match, unchanged
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.solvers import policies


@dataclass(frozen=True, eq=False, repr=False)
class Agent:
    """Anything that acts, with Stable-Baselines3's `predict`.

    Attributes:
        env_steps: Steps of the live environment that training took. `simulator_steps` are counted apart.
        finished: False if training was interrupted.
        method: What training settled on, in words.
        settings: The options that it was given, as text.
        state_labels, action_labels: The names in its finite world, as text; None where that had only numbers.
        discovered: Holds "states" or "actions" if their order there was only that of a search. With no labels, it
            says that they are counted in the order in which `MDP.from_function` finds them.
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

    @cached_property
    def labels(self) -> Labels | None:
        """Those of its world's states and actions, or None if that was not finite."""
        if not self._is_finite:
            return None
        return Labels(
            self._axis("states", self.state_labels, self.observation_space),
            self._axis("actions", self.action_labels, self.action_space),
        )

    def policy_table(self) -> Array:
        """In a finite world: the (S,) places of its first actions, or their (S, A) chances."""
        indexer = Indexer(self.observation_space)
        fresh = np.ones(1, np.bool_)
        actions = (self.predict(indexer.observation(state), None, fresh)[0] for state in range(indexer.size))
        return np.array([self._place_of(action) for action in actions])

    def fitted_to(self, world: Layout) -> "Agent":
        """This agent for `world`: in its numbers, matched by label, and naming only the actions that it allows.

        A space that has no labels on either side is not matched. It must simply be the same, as `check_spaces` tests.
        """
        if self.labels is None or not (self._is_finite and world.is_finite):
            return self
        named_states = self.state_labels is not None or world.names_states
        named_actions = self.action_labels is not None or world.names_actions
        if not named_states and self.observation_space != world.observation_space:
            return self
        if not named_actions and self.action_space != world.action_space:
            return self
        matching = match(self.labels, world.labels)
        if matching is None and self._shares_spaces(world):
            return self.settled_in(world)
        return self.renumbered(matching or unchanged(self.labels, world.labels), world)

    def settled_in(self, world: Layout) -> "Agent":
        """This agent, which already uses the numbers of `world`, with that world's labels and mask."""
        if not world.is_ours or not self._shares_spaces(world):
            return self
        return replace(self, available=world.available, **_label_fields(world))

    @property
    def _is_finite(self) -> bool:
        return Layout(self.observation_space, self.action_space).is_finite

    def _shares_spaces(self, world: Layout) -> bool:
        return bool(self.observation_space == world.observation_space and self.action_space == world.action_space)

    def _place_of(self, action: Any) -> int:
        try:
            return Indexer(self.action_space).one(np.asarray(action).item())
        except ValueError:
            raise InputError(f"The agent chose {action!r}, which is not in {self.action_space}.") from None

    def renumbered(self, matching: Match, world: Layout) -> "Agent":
        """This agent in the numbers of `world`, which is the target of `matching`."""
        names = "name", "method", "env_steps", "simulator_steps", "finished", "settings"
        record = {name: getattr(self, name) for name in names}
        agent = RenumberedAgent(world.observation_space, world.action_space, self, matching, **record)
        return agent.settled_in(world)

    def _axis(self, kind: str, keys: Keys | None, space: spaces.Space[Any]) -> Axis:
        if keys is None:
            return replace(axis_of(space), in_search_order=kind in self.discovered)
        return Axis(keys, "found" if kind in self.discovered else "listed")

    def as_run(self, observation: Any, action: Any) -> Any:
        """One action or a batch. In place of any that is not available comes the one that its world would run."""
        if self.available is None:
            return action
        count = self.available.shape[1]
        actions = np.asarray(action)
        if actions.dtype.kind not in "iu" or not 0 <= actions.min() <= actions.max() < count:
            return action  # Whoever plays it says what is wrong.
        states = np.reshape(observation, actions.shape)
        allowed = self.available[states, actions]
        if allowed.all():
            return action
        run = np.where(allowed, actions, self.available[states].argmax(axis=-1))
        return run if run.ndim else int(run)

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
    policy: Array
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
        states = self.indexer.one(observation) if single else self.indexer.many(observation)
        self._check_known(states)
        choice = self.policy[states]
        if self.policy.ndim == 2:  # A policy that is chances stays so: its likeliest action is another policy.
            passed = choice.cumsum(axis=-1)
            choice = (passed[..., :-1] <= self._rng.random((*choice.shape[:-1], 1)) * passed[..., -1:]).sum(axis=-1)
        action = self.actions[choice]
        return int(action) if single and self.actions.ndim == 1 else np.array(action, self.action_space.dtype), None

    def choose_among(self, observation: Any, mask: Bools) -> int:
        """Its best action among those in an (A,) mask or, with no Q-values to rank them by, the first."""
        choices = np.flatnonzero(mask)
        if self.q_values is None:
            return int(self.actions[choices[0]])
        values = self.q_values[self.indexer.one(observation), choices]
        return int(self.actions[choices[values.argmin() if self.minimize else values.argmax()]])

    @cached_property
    def labels(self) -> Labels | None:
        if self._is_finite:
            return super().labels
        # Cells of a Box and levels of an action have only their numbers.
        return Labels(Axis(range(self.indexer.size), "numbered"), Axis(range(len(self.actions)), "numbered"))

    def policy_table(self) -> Array:
        return self.policy

    def settled_in(self, world: Layout) -> Agent:
        agent = super().settled_in(world)
        assert isinstance(agent, TableAgent)
        return agent if agent.available is None else replace(agent, **agent._tables_as_run(agent.available))

    def _tables_as_run(self, available: Bools) -> dict[str, Any]:
        if self.policy.ndim == 2:
            return {"policy": policies.probabilities_as_run(available, self.policy)}
        return {"policy": policies.as_run(available, self.policy)}

    def renumbered(self, matching: Match, world: Layout) -> Agent:
        unknown = matching.absent
        if self.unknown is not None:
            unknown = unknown | self.unknown[matching.states]
        unknown = unknown & ~world.terminal
        renumbered = replace(
            self,
            observation_space=world.observation_space,
            action_space=world.action_space,
            indexer=Indexer(world.observation_space),
            actions=action_grid(world.action_space),
            available=None,
            unknown=unknown if unknown.any() else None,
            **_label_fields(world),
            **self._renumbered_tables(matching, world.terminal),
        )
        return renumbered.settled_in(world)

    def _renumbered_tables(self, matching: Match, idle: Bools) -> dict[str, Any]:
        tables: dict[str, Any] = {}
        if self.policy.ndim == 2:
            tables["policy"] = matching.probabilities(self.policy.astype(float), idle)
        else:
            tables["policy"] = matching.policy(self.policy, idle)
        if self.values is not None:
            tables["values"] = matching.values(self.values, 0.0)
        if self.q_values is not None:
            q = matching.table(self.q_values, np.inf if self.minimize else -np.inf)
            tables["q_values"] = np.where(matching.absent[:, None], 0.0, q)
        return tables

    def _check_known(self, states: int | Ints) -> None:
        if self.unknown is not None:
            _refuse_unknown(self, self.unknown, states)


@dataclass(frozen=True, eq=False, repr=False)
class TimedAgent(TableAgent):
    """Follows `schedule[t]` after t steps, and its last row from then on. Its memory, `state`, is t."""

    schedule: Ints = field(kw_only=True)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        single = self.indexer.is_single(observation)
        states = np.array([self.indexer.one(observation)]) if single else self.indexer.many(observation)
        self._check_known(states)
        fresh = state is None or (episode_start is not None and np.asarray(episode_start))
        steps = np.where(fresh, 0, np.zeros(len(states), int) if state is None else state)
        actions = self.actions[self.schedule[np.minimum(steps, len(self.schedule) - 1), states]]
        return int(actions[0]) if single else actions, steps + 1

    def _tables_as_run(self, available: Bools) -> dict[str, Any]:
        schedule = policies.as_run(available, self.schedule).astype(self.schedule.dtype)
        return {"policy": schedule[0], "schedule": schedule}

    def _renumbered_tables(self, matching: Match, idle: Bools) -> dict[str, Any]:
        return super()._renumbered_tables(matching, idle) | {"schedule": matching.policy(self.schedule, idle)}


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
    """Takes any available action at random, whatever `deterministic` says."""

    seed: int = 0

    @cached_property
    def _act(self) -> RandomPolicy:
        return random_policy(self.action_space, self.seed)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, None]:
        count = batch_size(self.observation_space, observation)
        if count is None:
            return self._draw(observation), None
        if self.available is None:
            return np.array([self._act(None) for _ in range(count)]), None
        return np.array([self._draw(state) for state in observation]), None

    def choose_among(self, observation: Any, mask: Bools) -> int:
        return self._act.choose_among(observation, mask)

    def policy_table(self) -> Array:
        shape = Indexer(self.observation_space).size, Indexer(self.action_space).size
        allowed = np.ones(shape) if self.available is None else self.available
        return np.asarray(allowed / allowed.sum(axis=1, keepdims=True))

    def _draw(self, observation: Any) -> Any:
        if self.available is None:
            return self._act(observation)
        return self.choose_among(observation, self.available[observation])

    def fitted_to(self, world: Layout) -> Agent:
        """Names make no difference to it."""
        return self.settled_in(world)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_act"}


@dataclass(frozen=True, eq=False, repr=False)
class ForeignAgent(Agent):
    """Passes on to a plug-in's own object, `inner`."""

    inner: Any

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        action, memory = self._ask(observation, state=state, episode_start=episode_start, deterministic=deterministic)
        return self.as_run(observation, action), memory

    @cached_property
    def _ask(self) -> Callable[..., tuple[Any, Any]]:
        return checks.predictor(self.inner)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ask"}


@dataclass(frozen=True, eq=False, repr=False)
class RenumberedAgent(Agent):
    """Asks `inner`, which knows the same states and actions by other numbers."""

    inner: Agent
    matching: Match

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        indexer = Indexer(self.observation_space)
        single = indexer.is_single(observation)
        states = np.array([indexer.one(observation)]) if single else indexer.many(observation)
        _refuse_unknown(self, self.matching.absent, states)
        asked = list(map(Indexer(self.inner.observation_space).observation, self.matching.states[states]))
        chosen, memory = self.inner.predict(
            asked[0] if single else np.array(asked), state, episode_start, deterministic
        )
        places = [self.matching.action(self.inner._place_of(action)) for action in np.ravel(chosen)]
        actions = action_grid(self.action_space)[places]
        return self.as_run(observation, int(actions[0]) if single else actions), memory

    def policy_table(self) -> Array:
        return self.matching.policy(self.inner.policy_table(), self.matching.absent)

    def fitted_to(self, world: Layout) -> Agent:
        return self.inner.fitted_to(world)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """The inner agent has its own labels, so it can be matched again when it is opened."""
        self.inner.save(path, overwrite=overwrite)


def _label_fields(world: Layout) -> dict[str, Any]:
    """A finite world's labels, as an agent keeps them."""
    states, actions = world.labels
    return {
        "state_labels": None if states.origin == "numbered" else states.texts,
        "action_labels": None if actions.origin == "numbered" else actions.texts,
        "discovered": tuple(kind for kind, axis in world.labels._asdict().items() if axis.origin == "found"),
    }


def _refuse_unknown(agent: Agent, unknown: Bools, states: int | Ints) -> None:
    met = np.atleast_1d(states)[np.atleast_1d(unknown[states])]
    if len(met):
        assert agent.labels is not None
        raise InputError(
            f"The agent has nothing for state {agent.labels.states.texts[met[0]]}, which was reached here. "
            "It was made for another world, or explored from another start."
        )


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
