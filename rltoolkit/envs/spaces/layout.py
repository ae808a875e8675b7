"""What an environment calls its states and actions, and which actions it allows: all that an agent must fit."""

import contextlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities, wrappers
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.labels import Axis, Labels, key
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.titles import Titles


@dataclass(frozen=True, eq=False)
class Layout:
    """An environment's spaces and, if it offers a finite model, its labels and masks. It tells nothing of dynamics.

    Attributes:
        hidden: The labels of a model that lies under a wrapper which may change observations or actions.
        titles: Words for figures and explanations. Such a wrapper hides them too.
    """

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    _mdp: MDP | None = None
    hidden: Labels | None = None
    titles: Titles = field(default_factory=Titles)

    @classmethod
    def of(cls, env: Env) -> "Layout":
        mdp = stated_model(env)
        if keeps_numbers(env):
            return cls(env.observation_space, env.action_space, mdp, titles=capabilities.titles(env, mdp))
        if mdp is None:
            return cls(env.observation_space, env.action_space)
        return cls(env.observation_space, env.action_space, hidden=mdp.labels)

    @cached_property
    def is_finite(self) -> bool:
        return (self.is_ours or finite.is_small(self.observation_space)) and isinstance(
            self.action_space, spaces.Discrete
        )

    @property
    def is_ours(self) -> bool:
        """Whether it offers a finite model, whose numbers no wrapper changes."""
        return self._mdp is not None

    @property
    def names_states(self) -> bool:
        return self.is_ours and self.labels.states.origin != "numbered"

    @property
    def names_actions(self) -> bool:
        return self.is_ours and self.labels.actions.origin != "numbered"

    @cached_property
    def labels(self) -> Labels:
        if self._mdp is not None:
            return self._mdp.labels
        return Labels(axis_of(self.observation_space), axis_of(self.action_space))

    @cached_property
    def available(self) -> Bools | None:
        """The (S, A) mask, or None if nothing is known to be ruled out."""
        if self._mdp is None or self._mdp.pairs.is_full:
            return None
        return self._mdp.available

    @cached_property
    def terminal(self) -> Bools:
        """(S,): the states in which no action is ever taken."""
        if self._mdp is None:
            return np.zeros(Indexer(self.observation_space).size, np.bool_)
        return self._mdp.terminal

    def state_label(self, number: int) -> Hashable:
        if self._mdp is not None:
            return self._mdp.state_labels[number]
        return self.labels.states.keys[number]

    def action_label(self, number: int) -> Hashable:
        if self._mdp is not None:
            return self._mdp.action_labels[number]
        return self.labels.actions.keys[number]

    def action_name(self, number: int) -> str:
        if self.titles.action_names:
            return self.titles.action_names[number]
        return str(self.action_label(number))

    @property
    def minimize(self) -> bool:
        return self._mdp is not None and self._mdp.minimize


def stated_model(env: Env) -> MDP | None:
    """The model that the innermost environment offers, if that fits its spaces.

    A subclass may observe something else. Only a planner needs to refuse that, and `to_mdp` does.
    """
    with contextlib.suppress(InputError):
        return capabilities.model(env)
    return None


def keeps_numbers(env: Env) -> bool:
    """Whether the wrappers leave observations and actions as the innermost environment numbers them."""
    inner = env.unwrapped
    if env.observation_space != inner.observation_space or env.action_space != inner.action_space:
        return False
    renumbering = gymnasium.ObservationWrapper | gymnasium.ActionWrapper
    return not any(isinstance(layer, renumbering) for layer in wrappers.layers(env))


def axis_of(space: spaces.Space[Any]) -> Axis:
    """The members of a finite space as labels, in the order in which an `Indexer` numbers them."""
    labels = finite.labels(space)
    if isinstance(labels, range):
        return Axis(labels, "numbered")
    return Axis(tuple(map(key, labels)), "numbered")
