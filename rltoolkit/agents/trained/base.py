"""What training gives: agents, and reports of progress."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout, axis_of
from rltoolkit.files.saved import archive
from rltoolkit.mdp.labels import Axis, Keys, Labels, Match, match, unchanged
from rltoolkit.simulation.simulator import action_grid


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
        return replace(self, available=world.available, **label_fields(world))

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
        refuse_unknown(self, self.matching.absent, states)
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


def label_fields(world: Layout) -> dict[str, Any]:
    """A finite world's labels, as an agent keeps them."""
    states, actions = world.labels
    return {
        "state_labels": None if states.origin == "numbered" else states.texts,
        "action_labels": None if actions.origin == "numbered" else actions.texts,
        "discovered": tuple(kind for kind, axis in world.labels._asdict().items() if axis.origin == "found"),
    }


def refuse_unknown(agent: Agent, unknown: Bools, states: int | Ints) -> None:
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
