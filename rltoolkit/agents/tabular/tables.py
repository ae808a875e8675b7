"""The table that a learner keeps: over discrete observations as they are, or over continuous ones in cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core import checks
from rltoolkit.core.arrays import UNBOUNDED, Action, Array, Floats, Ints, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs.playing import sampling
from rltoolkit.envs.playing.episodes import Info, Transition, until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.players import RandomPolicy
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer, MetStates
from rltoolkit.envs.spaces.layout import Layout, stated_model
from rltoolkit.envs.spaces.masks import KEY, SeenMasks, joint
from rltoolkit.mdp.model import DEFAULT_DISCOUNT
from rltoolkit.planning import discretization
from rltoolkit.simulation import rollouts

# How many cells on each axis of a continuous space, or where their edges are.
Bins: TypeAlias = int | Sequence[int] | None
Edges: TypeAlias = Sequence[ArrayLike] | None

# By default, an axis of a continuous space is cut into this many bins at least, and at most.
_FEWEST_BINS = 2
_MOST_BINS = 24
# Finding the range of the observations may take one step in this many, and stops after so many steps.
_STEPS_PER_SCOUTING_STEP = 20
_MOST_SCOUTING_STEPS = 2000
# The share of what was seen that lies outside the range at each end, so that one wild episode cannot stretch it.
_OUTLYING = 0.01
# A space too large to list has a row for each step, up to this many. Any later observations share one.
_MOST_MET_STATES = 200_000
# A learner's own arrays, and the copies in its reports.
_BYTES_PER_ENTRY = 51.0


@dataclass(frozen=True, eq=False)
class Table:
    """Rows are numbered by `indexer`, and columns stand for `actions`. Finding the rows took the steps in `scouted`."""

    env: LiveEnv
    indexer: Indexer
    actions: Array
    scouted: Sequence[Transition] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.indexer.size, len(self.actions)

    @cached_property
    def moves(self) -> list[Action]:
        """For each column, what `env.step` takes."""
        space = self.env.action_space
        return [finite.as_action(space, action) for action in self.actions]

    @cached_property
    def masks(self) -> SeenMasks:
        return SeenMasks(self.shape, Layout.of(self.env).available)

    def row(self, observation: Observation, info: Info) -> int:
        """The row of an observation, noting which actions came with it."""
        state = self.indexer.meet(observation)
        if KEY in info:
            self.masks.see(state, joint(info, self.env.action_space))
        return state

    def column(self, action: Action) -> int:
        """The column of the nearest action."""
        distances = np.abs(self.actions - action).reshape(len(self.actions), -1).sum(axis=1)
        return int(distances.argmin())

    def agent(self, policy: Ints, q: Floats) -> TableAgent:
        """With its own copy of Q, as costs if the world's model has those. An unavailable action is the worst."""
        indexer = self.indexer.so_far()
        rows = slice(indexer.size)
        policy = policy[rows]
        q = np.where(self.masks.ever[rows], q[rows], -np.inf)
        if self._has_costs:
            q = -q
        return self._agent(indexer, policy, q[np.arange(len(q)), policy], q)

    def stochastic_agent(self, weights: Floats, values: Floats) -> TableAgent:
        """It draws among the available actions by their (S, A) weights, and has its own copy of the (S,) values."""
        indexer = self.indexer.so_far()
        rows = slice(indexer.size)
        available = self.masks.ever[rows]
        weights = weights[rows] * available
        weights = np.where(weights.any(axis=1, keepdims=True), weights, available)
        values = values[rows].copy()
        if self._has_costs:
            values = -values
        return self._agent(indexer, weights / weights.sum(axis=1, keepdims=True), values)

    def _agent(self, indexer: Indexer, policy: Array, values: Floats, q: Floats | None = None) -> TableAgent:
        own_spaces = self.env.observation_space, self.env.action_space
        return TableAgent(*own_spaces, indexer, self.actions, policy, values, q, minimize=self._has_costs)

    @cached_property
    def _has_costs(self) -> bool:
        mdp = stated_model(self.env)
        return mdp is not None and mdp.minimize


def table_for(
    env: LiveEnv, seed: int, bins: Bins = None, edges: Edges = None, action_levels: int = 3, cells: int = 1
) -> Table:
    """Continuous observations are cut at `edges`, into `bins` on each axis, or else into about `cells` cells."""
    space = env.observation_space
    actions = finite.listed_actions(env.action_space, action_levels)
    wants_cells = isinstance(space, spaces.Box) and (bins is not None or edges is not None)
    if finite.is_small(space) or Layout.of(env).is_ours:
        table = Table(env, Indexer(space), actions)
    elif finite.is_countable(space) and not wants_cells:
        assert env.cap is not None
        table = Table(env, MetStates(space, room=min(env.cap + 1, _MOST_MET_STATES)), actions)
    elif edges is not None:
        lattice = discretization.Lattice(discretization.checked_marks(edges, spaces.flatdim(space)), False)
        table = Table(env, Indexer(space, lattice), actions)
    else:
        table = _in_even_cells(env, seed, bins, actions, cells)
    _check_room(table.indexer.size, actions)
    return table


def discount_for(env: LiveEnv, given: float | None) -> float:
    """The given discount, or else the world's own."""
    if given is not None:
        return checks.number("discount", given, 0, 1)
    mdp = stated_model(env)
    if mdp is None:
        return DEFAULT_DISCOUNT
    return mdp.discount


def _in_even_cells(env: LiveEnv, seed: int, bins: Bins, actions: Array, cells: int) -> Table:
    space = env.observation_space
    dimension = spaces.flatdim(space)
    if bins is None:
        bins = int(np.clip(round(cells ** (1 / dimension)), _FEWEST_BINS, _MOST_BINS))
    counts = discretization.axis_counts(bins, dimension, 1)
    _check_room(math.prod(counts), actions)  # Before any step is spent.
    low, high, scouted = observed_range(env, seed)
    lattice = discretization.Lattice.uniform(low, high, counts, False)
    return Table(env, Indexer(space, lattice), actions, scouted)


def observed_range(env: LiveEnv, seed: int) -> tuple[Floats, Floats, list[Transition]]:
    """The bounds of a Box of observations or, if it lacks any, those of some random play; and that play."""
    space = env.observation_space
    assert isinstance(space, spaces.Box)
    low = space.low.astype(float).ravel()
    high = space.high.astype(float).ravel()
    if np.abs([low, high]).max() <= UNBOUNDED:
        return low, high, []
    scouted = _scout(env, seed)  # Bounds that are partly missing are seldom a guide at all.
    seen = sampling.as_transitions(scouted, env).next_states
    low, high = rollouts.spanned(np.quantile(seen, [_OUTLYING, 1 - _OUTLYING], axis=0))
    return low, high, scouted


def _scout(env: LiveEnv, seed: int) -> list[Transition]:
    """Some random play, to find the range of the observations."""
    assert env.cap is not None
    allowance = env.cap // _STEPS_PER_SCOUTING_STEP
    policy = RandomPolicy(env.action_space, seed)
    experience: list[Transition] = []
    for episode in until_cap(env, limit=max(allowance, 1)):
        experience += episode.play(policy)
        if env.steps >= min(allowance, _MOST_SCOUTING_STEPS):
            break
    if env.steps == env.cap:
        raise InputError(
            f"{env.cap} steps are too few to find the range of the observations and then learn. Raise steps."
        )
    return experience


def _check_room(states: int, actions: Array) -> None:
    size = _BYTES_PER_ENTRY * min(states, UNBOUNDED) * len(actions)
    checks.memory(size, f"A table of {states:,} states", "Use fewer bins, or fitted-q or ppo.")
