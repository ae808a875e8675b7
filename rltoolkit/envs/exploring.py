"""The model of a deterministic, finite environment that has no table, found by trying everything on copies of it.

The search is breadth first. It keeps a copy of the environment for each new observation, and steps a copy of that for
each action. Starts may be random. The result is then tested against `step`, which exposes chance and hidden state.

A state that is met only as an episode is truncated is terminal, unless the cause is a clock that it does not show.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rltoolkit.core import generators
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.door import entry
from rltoolkit.envs.playing.episodes import Episode, Info
from rltoolkit.envs.playing.players import RandomPolicy
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.envs.spaces.indexing import Indexer, MetStates
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP

# Resets that test a stated start, or stand in for one: enough to give each probability to about 0.01.
RESETS = 3000
# Random play comes first, since it shows most obstacles for far less than a search costs.
_SURVEY_STEPS = 2000
_SURVEY_EPISODE = 200
# States recur, so that a table is of use, if that play meets no more than this many.
_MOST_SURVEYED_STATES = 600
# An observation of more numbers than this is a picture, which is left to a network.
_MOST_DIGITS = 5000
# The search stops when it has copied this many objects: a measure of its time that is the same on any machine.
_MOST_COPIED = 3_000_000
# Steps and copies may be slow in ways that no count shows, so the survey and the search also stop after these times.
_SURVEY_SECONDS = 10
_SEARCH_SECONDS = 30
# Where whole numbers have no bounds, the states may well have no end, and the search gives up sooner.
_MOST_UNBOUNDED_STATES = 10_000
# What the model of a large space calls the state for all the observations that never occur.
_UNMET_LABEL = "never met"
_TOO_MANY = "its states are too many to explore"
_NOT_DETERMINISTIC = "its steps are random, or depend on more than it shows"


class _Move(NamedTuple):
    successor: Hashable
    reward: float
    terminated: bool


class _Survey(NamedTuple):
    states_recur: bool
    is_deterministic: bool
    # One observation came both with and without truncation.
    hides_a_clock: bool = False


class Obstacle(Exception):
    """Why there is no model to be found, in words that follow "it has no table, and"."""


class Copier:
    """Copies environments in mid-episode, until a search's budget is spent."""

    def __init__(self, *constants: object) -> None:
        """The copies share the `constants`."""
        self._constants = constants
        self._copied = 0
        self._deadline = time.monotonic() + _SEARCH_SECONDS

    def copy(self, env: Env) -> Env:
        inner = env.unwrapped
        # With a generator of its own, each copy would draw the same numbers, and chance would pass for a rule.
        shared = [inner.np_random, inner.spec, inner.observation_space, inner.action_space, env.observation_space]
        memo: dict[int, Any] = {id(value): value for value in (*shared, *self._constants)}
        copy = wrappers.snapshot(env, memo)
        self._copied += len(memo)
        self.check()
        return copy

    def check(self) -> None:
        if self._copied > _MOST_COPIED:
            raise Obstacle(_TOO_MANY)
        if time.monotonic() > self._deadline:
            raise Obstacle(f"{_TOO_MANY} in {_SEARCH_SECONDS} seconds")


def model(env: Env) -> MDP | None:
    """The tested model, or None if there is an `obstacle`."""
    found = _found(env)
    return found if isinstance(found, MDP) else None


def obstacle(env: Env) -> str | None:
    found = _found(env)
    return found if isinstance(found, str) else None


def states_recur(env: Env) -> bool:
    """Whether random play comes back to the same observations, and those hold only whole numbers or text."""
    try:
        return _survey(env).states_recur
    except InputError:  # It cannot be copied, and its own steps are the learner's; or it shows a fraction.
        return False


def indexer_for(space: spaces.Space[Any], mdp: MDP) -> Indexer:
    """From the observations of an environment to the states of its model."""
    if mdp.state_labels[0] == _UNMET_LABEL:
        return MetStates.of_labels(space, list(mdp.state_labels)[1:])
    return Indexer(space)


def _found(env: Env) -> MDP | str:
    def find() -> MDP | str:
        try:
            with generators.seeded(0):
                return _tested_model(env)
        except Obstacle as reason:
            return str(reason)

    return entry.remembered(env, "explored", find)


def _tested_model(env: Env) -> MDP:
    from rltoolkit.envs.checking import agreement

    if not (finite.is_countable(env.observation_space) and finite.has_few_actions(env.action_space)):
        raise Obstacle("it is not finite")
    try:
        copy = wrappers.private_copy(env, timed=True)
    except InputError:
        raise Obstacle("it cannot be copied") from None
    survey = _survey(env)
    if not survey.is_deterministic:
        raise Obstacle(_NOT_DETERMINISTIC)
    if not survey.states_recur:
        raise Obstacle(_TOO_MANY)
    mdp = _Search(copy, survey.hides_a_clock).run()
    if agreement.disagreement(env, mdp, timed=True):
        raise Obstacle(_NOT_DETERMINISTIC)
    return mdp


def _survey(env: Env) -> _Survey:
    def find() -> _Survey:
        with generators.seeded(0):
            return _surveyed(env)

    return entry.remembered(env, "survey", find)


def _surveyed(env: Env) -> _Survey:
    """Play stops as soon as it has shown what there is to know."""
    space = env.observation_space
    if sum(math.prod(leaf.shape or ()) for leaf in finite.leaves(space)) > _MOST_DIGITS:
        return _Survey(states_recur=False, is_deterministic=True)
    is_small = finite.is_small(space)
    seen: set[Hashable] = set()
    moves: dict[Hashable, _Move] = {}
    is_deterministic = True
    cut_in: set[Hashable] = set()
    for state, action, move, truncated in _random_moves(wrappers.private_copy(env, timed=True)):
        seen.add(state)
        if truncated:
            cut_in.add(move.successor)
        is_deterministic &= moves.setdefault((state, action), move) == move
        if is_small and not is_deterministic:
            break
        if not is_small and len(seen) > _MOST_SURVEYED_STATES:
            return _Survey(False, is_deterministic)
    return _Survey(True, is_deterministic, hides_a_clock=not seen.isdisjoint(cut_in))


def _random_moves(env: Env) -> Iterator[tuple[Hashable, Hashable, _Move, bool]]:
    """(state, action, move, whether the environment truncated the episode)."""
    deadline = time.monotonic() + _SURVEY_SECONDS
    space = env.observation_space
    policy = RandomPolicy(env.action_space, 0)
    steps = 0
    while steps < _SURVEY_STEPS:
        episode = Episode(env, _SURVEY_EPISODE, seed=steps)
        state = _label(space, episode.observation)
        for step in episode.play(policy):
            successor = _label(space, step.next_observation)
            move = _Move(successor, step.reward, step.terminated)
            yield state, finite.label(env.action_space, step.action), move, step.truncated and not episode.cut
            if time.monotonic() > deadline:
                return
            state = successor
        steps += episode.length


def _label(space: spaces.Space[Any], observation: object) -> Hashable:
    try:
        return finite.label(space, observation)
    except (TypeError, ValueError, LookupError):
        raise InputError(f"The observation {observation!r} is not in {space}.") from None


class _Search:
    """Finds `moves[state][action]` for each state in which an episode can call for an action."""

    def __init__(self, env: Env, hides_a_clock: bool) -> None:
        self._env = env
        self._hides_a_clock = hides_a_clock
        self._limit = wrappers.time_limit(env) or math.inf
        self._is_bounded = finite.is_bounded(env.observation_space)
        self._depths: dict[Hashable, int] = {}
        # So far each state has come only after one number of steps, and so tells the time.
        self._shows_time = True
        self._actions = finite.all_actions(env.action_space)
        self._moves: dict[Hashable, dict[int, _Move]] = {}
        self._waiting: deque[tuple[Hashable, Env, Info]] = deque()
        self._copier = Copier()

    def run(self) -> MDP:
        starts: Counter[Hashable] = Counter()
        self._env.reset(seed=0)
        for _ in range(RESETS):
            self._copier.check()
            observation, info = self._env.reset()
            state = _label(self._env.observation_space, observation)
            starts[state] += 1
            if state not in self._moves:
                self._enqueue(state, self._copier.copy(self._env), info, depth=0)
        while self._waiting:
            self._expand(*self._waiting.popleft())
        return _as_model(self._env, self._moves, starts)

    def _enqueue(self, state: Hashable, env: Env, info: Info, depth: int) -> None:
        self._copier.check()
        if not self._is_bounded and len(self._moves) == _MOST_UNBOUNDED_STATES:
            raise Obstacle(_TOO_MANY)
        self._depths[state] = depth
        self._moves[state] = {}
        self._waiting.append((state, env, info))

    def _expand(self, state: Hashable, env: Env, info: Info) -> None:
        mask = masks.read(masks.joint(info, env.action_space), len(self._actions))
        allowed = [number for number in range(len(self._actions)) if mask is None or mask[number]]
        depth = self._depths[state] + 1
        for number in allowed:
            trial = env if number == allowed[-1] else self._copier.copy(env)
            observation, reward, terminated, truncated, next_info = trial.step(self._actions[number])
            successor = _label(env.observation_space, observation)
            self._moves[state][number] = _Move(successor, float(reward), bool(terminated))
            if terminated:
                continue
            if successor in self._moves:
                self._shows_time &= self._depths[successor] == depth
            elif not (truncated and self._state_explains_truncation(depth)):
                self._enqueue(successor, trial, next_info, depth)

    def _state_explains_truncation(self, depth: int) -> bool:
        """If not, the cause is a clock that is no part of the model, and the search goes on past it."""
        return self._shows_time or not (self._hides_a_clock or depth >= self._limit)


def _as_model(env: Env, moves: dict[Hashable, dict[int, _Move]], starts: Counter[Hashable]) -> MDP:
    """A small space keeps its own numbers. A state in which no action was tried is terminal."""
    space = env.observation_space
    met = dict.fromkeys([*moves, *(move.successor for tried in moves.values() for move in tried.values())])
    labels = finite.labels(space) if finite.is_small(space) else [_UNMET_LABEL, *met]
    numbers = {label: number for number, label in enumerate(labels)}
    stray = next((label for label in met if label not in numbers), None)
    if stray is not None:
        raise InputError(f"The observation {stray!r} is not in {space}.")
    action_labels = finite.labels(env.action_space)
    table = [
        [
            [(1.0, numbers[move.successor], move.reward, move.terminated)] if move else []
            for move in map(moves.get(label, {}).get, range(len(action_labels)))
        ]
        for label in labels
    ]
    start = np.array([starts[label] for label in labels]) / RESETS
    terminal = np.array([label not in moves for label in labels])
    return MDP.from_table(table, start=start, terminal=terminal, state_labels=labels, action_labels=action_labels)
