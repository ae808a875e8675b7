"""What an agent knows, as tables over a finite world's states. One that keeps no table is asked."""

import functools
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints, Observation
from rltoolkit.drawing import style
from rltoolkit.drawing.diagrams.scales import ActionScale
from rltoolkit.drawing.run import Knowledge
from rltoolkit.envs import wrappers
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.solvers.solution import q_values
from rltoolkit.viewer.finite.atlas import Atlas

# An agent is asked about no more states than this.
_MOST_ASKED = 100_000
# A policy that draws its actions is said to take each that is at least this likely, beside its likeliest.
_LIKELY = 0.5
# Q-values tie if they differ by no more than rounding: this share of their size.
_TIE = 1e-9


class Tables:
    """Whatever the agent lacks is None. Methods take (n,) states, so that their cost follows what is in sight.

    Attributes:
        shared_range: That of agents side by side. It is in rewards, since some may count costs and others not.
    """

    def __init__(self, atlas: Atlas, knowledge: Knowledge) -> None:
        self._atlas = atlas
        self.knowledge = knowledge
        self.shared_range: tuple[float, float] | None = None
        self._has_table = knowledge.policy is not None and len(knowledge.policy) == atlas.n_states
        # A planner that an earlier release saved does not say that its values are costs.
        self.costs = knowledge.costs or (self._has_table and atlas.world.minimize and not wrappers.changes(atlas.env))
        self.sign = -1.0 if self.costs else 1.0

    @cached_property
    def actions(self) -> ActionScale:
        return self._atlas.actions(self.knowledge.actions)

    @property
    def value_title(self) -> str:
        """An agent that is paid a world's costs as negative rewards has values in those."""
        given = self._atlas.world.titles.value
        if self.costs:
            return given or "Cost"
        if self._atlas.world.minimize:
            return "Value (−cost)"
        return given or "Value"

    @cached_property
    def values(self) -> Floats | None:
        """(S,), with NaN in the states of which it knows nothing."""
        knowledge = self.knowledge
        if self._has_table:
            if knowledge.values is None or self.unknown is None:
                return knowledge.values
            return np.where(self.unknown, np.nan, knowledge.values)
        if knowledge.value_of is None or self._observations is None:
            return None
        return np.ravel(knowledge.value_of(self._observations))

    @cached_property
    def unknown(self) -> Bools | None:
        """(S,): the states that it has never acted in, or that the world which it came from lacked."""
        tried = self.knowledge.tried
        if tried is not None and len(tried) == self._atlas.n_states:
            return np.asarray(~functools.reduce(np.logical_or, tried.T))  # `any` is slow along so short an axis.
        return self.knowledge.unknown

    @cached_property
    def policy(self) -> Array | None:
        """(S,) actions' numbers, or (S, A) probabilities."""
        action_for = self.knowledge.action_for
        if self._has_table:
            return self.knowledge.policy
        if action_for is None or self._observations is None or not len(self._atlas.listed_actions):
            return None
        return Indexer(self._atlas.env.action_space).many(action_for(self._observations))

    @cached_property
    def q(self) -> Floats | None:
        """(S, A): its own, or else one step of the world's model from its values."""
        if self._has_table and self.knowledge.q_values is not None:
            return self.knowledge.q_values
        mdp = self._atlas.mdp
        if mdp is None or self.values is None or mdp.minimize != self.costs or not np.isfinite(self.values).all():
            return None
        return q_values(mdp, self.values)

    @property
    def is_empty(self) -> bool:
        return self.values is None and self.policy is None

    @property
    def is_stochastic(self) -> bool:
        return self.policy is not None and self.policy.ndim == 2

    @cached_property
    def own_range(self) -> tuple[float, float] | None:
        """Of its values in the states with actions, in rewards."""
        if self.values is None:
            return None
        return self._signed(style.value_range(self.values[self._atlas.acting]))

    @property
    def value_range(self) -> tuple[float, float]:
        return self._signed(self.shared_range or self.own_range or (0, 0))

    def q_range(self) -> tuple[float, float]:
        if self.shared_range is not None:
            return self.value_range
        every = self._atlas.n_states // _MOST_ASKED + 1
        return style.value_range(self.q_of(np.arange(self._atlas.n_states)[self._atlas.acting][::every]))

    def q_of(self, states: Ints) -> Floats:
        """(n, A), with NaN for an action that is unavailable, or has not been tried."""
        assert self.q is not None
        known = self.available(states)
        tried = self.knowledge.tried
        if tried is not None and tried.shape == self.q.shape:
            known &= tried[states]
        return np.where(known, self.q[states], np.nan)

    def available(self, states: Ints) -> Bools:
        """(n, A). None is, where the agent knows nothing."""
        mask = self._atlas.world.available
        available = np.ones((len(states), len(self.actions.names)), np.bool_) if mask is None else mask[states]
        if self.unknown is None:
            return available
        return np.asarray(available & ~self.unknown[states, None])

    def action(self, states: Ints) -> Ints:
        """The one that it takes, or its likeliest."""
        assert self.policy is not None
        if self.is_stochastic:
            return np.asarray(self.policy[states].argmax(axis=1))
        return np.asarray(self.policy[states])

    def taken(self, states: Ints) -> Bools:
        """(n, A): its action, with any that its own Q-values tie with that; or all its likely ones."""
        assert self.policy is not None
        available = self.available(states)
        if self.is_stochastic:
            probabilities = self.policy[states]
            return np.asarray(available & (probabilities >= _LIKELY * probabilities.max(axis=1, keepdims=True)))
        actions = self.policy[states][:, None]
        taken = actions == np.arange(available.shape[1])
        if self._has_table and self.knowledge.q_values is not None:
            q = self.knowledge.q_values[states]
            own = np.take_along_axis(q, actions, axis=1)
            with np.errstate(invalid="ignore"):  # Infinities tie with their like.
                taken |= (q == own) | (np.abs(q - own) < _TIE * np.abs(own))
        return np.asarray(available & taken)

    def undecided(self, states: Ints) -> Bools:
        """(n,): where it has a choice, and its Q-values favour nothing: as before it has learned anything."""
        available = self.available(states)
        if self.is_stochastic:
            return np.asarray(~available.any(axis=1))
        return np.asarray((self.taken(states) == available).all(axis=1) & (available.sum(axis=1) != 1))

    def _signed(self, ends: tuple[float, float]) -> tuple[float, float]:
        """From costs to rewards, or back, if its values are costs."""
        low, high = sorted(self.sign * end + 0.0 for end in ends)
        return low, high

    @cached_property
    def _observations(self) -> Observation | None:
        """All of them, as a batch."""
        space = self._atlas.env.observation_space
        if self._atlas.n_states > _MOST_ASKED:
            return None
        firsts, counts = zip(*finite.digits(space) or (), strict=True)
        return finite.assembled(space, np.indices(counts).reshape(len(counts), -1).T + np.array(firsts))
