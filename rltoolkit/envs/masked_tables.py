"""Taking out of a table the actions that its environment's masks rule out.

A mask is shown only on arriving in a state. So copies of the environment are led to each state that the table says
can be reached, by allowed actions alone.
"""

import math
import warnings
from collections import deque

import gymnasium
import numpy as np

from rltoolkit.core import generators
from rltoolkit.core.arrays import Bools
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.envs import capabilities, exploring, wrappers
from rltoolkit.envs.door import entry
from rltoolkit.envs.playing.episodes import Episode, Info
from rltoolkit.envs.playing.players import RandomPolicy
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP

# Random play shows whether there are masks at all, and whether they vary.
_PLAYED_STEPS = 600
_LONGEST_EPISODE = 100
# An action is repeated until an outcome not yet met was expected this many times, but no more often than the cap.
_EXPECTED_ARRIVALS = 12
_MOST_TRIES = 2000
# Its mask is only advice: it marks the actions that change nothing, which may be taken, and its published table has.
_TAXI = (("gymnasium.envs.toy_text.taxi", "TaxiEnv"),)


def under_masks(env: Env, mdp: MDP) -> MDP:
    """`mdp` has the environment's start. A state whose mask was never seen keeps all its actions."""
    if _has_only_known_masks(env):
        return mdp

    def find() -> MDP:
        with generators.seeded(0):
            return _Tour(env, mdp).run()

    return entry.remembered(env, "masked", find)


def _has_only_known_masks(env: Env) -> bool:
    """Whether it is ours or Gymnasium's, under no wrapper that could add a mask."""
    if wrappers.attribute(env, "action_masks") is not None or not capabilities.is_familiar(env.unwrapped):
        return False
    return all(type(layer).step is gymnasium.RewardWrapper.step for layer in wrappers.changes(env))


class _Tour:
    """Gathers the mask of each state. Where one state has several, an action that any allows is kept."""

    def __init__(self, env: Env, mdp: MDP) -> None:
        self._name = wrappers.name_of(env)
        self._env = wrappers.private_copy(env)
        self._mdp = mdp
        self._indexer = Indexer(env.observation_space)
        self._actions = finite.all_actions(env.action_space)
        self._masks: dict[int, Bools] = {}
        self._masks_vary = False
        self._has_masks = False
        self._met = mdp.terminal.copy()
        self._waiting: deque[tuple[int, Env]] = deque()
        self._copier = exploring.Copier(wrappers.attribute(self._env, "P"))

    def run(self) -> MDP:
        self._play()
        if not self._has_masks:
            return self._mdp
        try:
            self._visit_starts()
            while self._waiting:
                self._expand(*self._waiting.popleft())
        except exploring.Obstacle:
            pass  # The warning below counts the states that were missed.
        if self._is_advice():
            return self._mdp
        mdp = self._restricted()
        missed = graph.reachable(mdp.rows, mdp.start > 0) & ~self._met
        if self._masks_vary:
            self._warn("depend on more than it shows")
        elif missed.any():
            self._warn(f"were not seen in {missed.sum():,} of its states")
        return mdp

    def _play(self) -> None:
        policy = RandomPolicy(self._env.action_space, 0)
        steps = 0
        while steps < _PLAYED_STEPS:
            episode = Episode(self._env, _LONGEST_EPISODE, seed=steps)
            while not episode.over:
                self._note(self._indexer.one(episode.observation), episode.info)
                episode.step(policy(episode.observation, episode.info))
            steps += episode.length

    def _visit_starts(self) -> None:
        for _ in range(exploring.RESETS):
            observation, info = self._env.reset()
            state = self._indexer.one(observation)
            if not self._met[state]:
                self._arrive(state, self._copier.copy(self._env), info)
                if self._met[self._mdp.start > 0].all():
                    return

    def _expand(self, state: int, env: Env) -> None:
        for action in np.flatnonzero(self._allowed(state)).tolist():
            outcomes = list(self._mdp.outcomes.of(self._mdp.pairs.row(state, action)))
            tries = 0
            while tries < self._tries_for(outcomes):
                tries += 1
                trial = self._copier.copy(env)
                observation, _, terminated, truncated, info = trial.step(self._actions[action])
                successor = self._indexer.one(observation)
                if not (terminated or truncated or self._met[successor]):
                    self._arrive(successor, trial, info)

    def _tries_for(self, outcomes: list[tuple[float, int, float, bool]]) -> int:
        """Enough to come to the least likely state that has not been met."""
        chances = [chance for chance, after, _, ends in outcomes if chance > 0 and not ends and not self._met[after]]
        return math.ceil(min(_EXPECTED_ARRIVALS / min(chances, default=math.inf), _MOST_TRIES))

    def _arrive(self, state: int, env: Env, info: Info) -> None:
        self._met[state] = True
        self._note(state, info)
        self._waiting.append((state, env))

    def _note(self, state: int, info: Info) -> None:
        mask = masks.read(info, self._mdp.n_actions)
        self._has_masks |= mask is not None
        if mask is None:
            mask = np.ones(self._mdp.n_actions, np.bool_)
        before = self._masks.get(state, mask)
        self._masks_vary |= not np.array_equal(before, mask)
        self._masks[state] = before | mask

    def _allowed(self, state: int) -> Bools:
        return np.asarray(self._masks[state] & self._mdp.available[state])

    def _is_advice(self) -> bool:
        inner = self._env.unwrapped
        if not isinstance(inner, wrappers.imported(_TAXI)):
            return False
        own_mask = wrappers.attribute(inner, "action_mask")
        return all(np.array_equal(mask, own_mask(state)) for state, mask in self._masks.items())

    def _restricted(self) -> MDP:
        mdp = self._mdp
        available = mdp.available.copy()
        for state in self._masks:
            if self._allowed(state).any() and not mdp.terminal[state]:
                available[state] = self._allowed(state)
        if np.array_equal(available, mdp.available):
            return mdp
        return MDP.from_outcomes(
            mdp.outcomes,
            mdp.pairs,
            mdp.discount,
            terminal=mdp.terminal,
            available=available,
            start=mdp.start,
            state_labels=mdp.state_labels,
            action_labels=mdp.action_labels,
            minimize=mdp.minimize,
        )

    def _warn(self, cause: str) -> None:
        words = f"The action masks of {self._name} {cause}, so its model may allow actions that they rule out."
        warnings.warn(words, ToolkitWarning, stacklevel=1)
