"""Which actions are available, as any environment may say in `info["action_mask"]`."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Action, Array, Bools, Floats, Ints
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer

KEY = "action_mask"


def read(info: Mapping[str, Any], count: int) -> Bools | None:
    """The (count,) mask in `info`. None if there is none, if it is for other actions, or if it leaves nothing."""
    if KEY not in info:
        return None
    mask = np.asarray(info[KEY])
    if mask.shape != (count,) or not mask.any():
        return None
    return mask.astype(np.bool_)


def joint(info: Mapping[str, Any], space: spaces.Space[Any]) -> Mapping[str, Any]:
    """`info`, with one flag for each of `finite.listed_actions` where an action is several choices.

    Such a mask may come as one array for each choice, as Gymnasium has it, or joined end to end, as sb3-contrib has.
    """
    if KEY not in info or isinstance(space, spaces.Discrete):
        return info
    if info[KEY] is None or not finite.has_few_actions(space):
        return {}
    counts = [count for _, count in finite.digits(space) or ()]
    flags = _flags(info[KEY], space)
    if len(flags) == sum(counts):
        flags = functools.reduce(np.logical_and.outer, np.split(flags, np.cumsum(counts)[:-1]))
    return {KEY: flags.ravel()}


def by_choice(info: Mapping[str, Any], space: spaces.Space[Any]) -> Bools:
    """The mask as sb3-contrib has it: a flag for each value of each choice, end to end. With none, all are set."""
    counts = [count for _, count in finite.digits(space) or ()]
    flags = np.zeros(0, np.bool_) if info.get(KEY) is None else _flags(info[KEY], space)
    if len(flags) == sum(counts) and flags.any():
        return flags
    if len(flags) == math.prod(counts) and flags.any():
        table = flags.reshape(counts)
        return np.concatenate(
            [np.moveaxis(table, axis, 0).reshape(count, -1).any(1) for axis, count in enumerate(counts)]
        )
    return np.ones(sum(counts), np.bool_)


def _flags(mask: Any, space: spaces.Space[Any]) -> Bools:
    if isinstance(mask, dict):
        mask = finite.leaf_values(space, mask)
    if isinstance(mask, np.ndarray) and mask.dtype != object:
        return mask.ravel().astype(np.bool_)
    return np.concatenate([np.ravel(part) for part in mask]).astype(np.bool_)


def forbidding(info: Mapping[str, Any], space: spaces.Space[Any], action: Action) -> Bools | None:
    """The (A,) mask in `info` if it rules this action out, and else None."""
    info = joint(info, space)
    if KEY not in info:
        return None
    if isinstance(space, spaces.Discrete):
        place = action - int(space.start)
        count = int(space.n)
    else:
        actions = Indexer(space)
        place = actions.one(action)
        count = actions.size
    mask = np.asarray(info[KEY])
    if mask.ndim == 1 and place < len(mask) and mask[place]:
        return None
    return read(info, count)


def best_action(space: spaces.Space[Any], mask: Bools, scores: Floats | None = None) -> Action:
    """The action with the highest of (A,) scores among those in an (A,) mask or, with no scores, the first."""
    choices = np.flatnonzero(mask)
    place = 0 if scores is None else scores[choices].argmax()
    return Indexer(space).observation(choices[place])


def forbidding_in_batch(info: Mapping[str, Any], space: spaces.Discrete[Any], actions: Ints) -> tuple[Ints, Bools]:
    """The copies of a vector environment whose masks rule out their (n,) actions, and those masks."""
    given = np.asarray(info.get(KEY, ()))
    if given.dtype == object:  # Gymnasium gathers lists and tuples as they are, with None for a copy that gave none.
        given = _stacked(given, int(space.n))
    if given.shape != (len(actions), space.n):
        return np.empty(0, np.int64), np.empty((0, space.n), np.bool_)
    copies = np.flatnonzero(given[np.arange(len(actions)), actions - space.start] == 0)
    copies = copies[given[copies].any(axis=1)]
    return copies, given[copies] != 0


def _stacked(given: Array, count: int) -> Array:
    """Objects as (n, count) masks. Any that is not a mask of that length becomes zeros, which rule nothing out."""
    nothing = np.zeros(count)
    return np.array([mask if np.shape(mask) == (count,) else nothing for mask in given])


def gathered(infos: Sequence[Mapping[str, Any]] | None) -> Mapping[str, Any]:
    """The masks in several copies' infos, as a vector environment's `info` would hold them."""
    if infos is None:
        return {}
    return {KEY: np.fromiter((info.get(KEY) for info in infos), object)}


def of_copy(info: Mapping[str, Any], number: int) -> Mapping[str, Any]:
    """From a vector environment's `info`, one that holds any mask of one copy."""
    if KEY not in info or info[KEY][number] is None:
        return {}
    return {KEY: info[KEY][number]}


def draw(weights: Bools | Floats, rng: np.random.Generator) -> Ints:
    """The place of one action for each row of (..., A) probabilities, or of masks, whose actions are equally likely."""
    cumulative = weights.cumsum(axis=-1)
    rank = rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]
    return np.asarray((cumulative[..., :-1] <= rank).sum(axis=-1))


class SeenMasks:
    """What a learner has been told of each state's actions, as (S, A) masks.

    One observation may come with different masks: it may be a whole cell of states, or hide part of the state.

    Attributes:
        latest: Available at the last visit. Before any, it is `prior`, or else everything.
        restricting: `latest`, or None so long as nothing has been ruled out.
        ever: Available at some visit.
        safe: Available at every visit or, where no action was, at some.
    """

    def __init__(self, shape: tuple[int, int], prior: Bools | None) -> None:
        self.latest = np.ones(shape, np.bool_)
        self.restricting: Bools | None = None
        if prior is not None:
            self.latest = self.restricting = prior.copy()
        self.ever = self.latest.copy()
        self.safe = self.latest.copy()
        self._always = self.latest.copy()
        self._last_told: dict[int, bytes] = {}

    def see(self, state: int, info: Mapping[str, Any]) -> None:
        if KEY not in info:
            return
        told = np.asarray(info[KEY]).tobytes()
        before = self._last_told.get(state)
        if told == before:
            return
        mask = read(info, self.latest.shape[1])
        if mask is None:
            return
        self._last_told[state] = told
        self.latest[state] = mask
        if not mask.all():
            self.restricting = self.latest
        if before is None:
            self.ever[state] = self.safe[state] = self._always[state] = mask
            return
        self.ever[state] |= mask
        self._always[state] &= mask
        if self._always[state].any():
            self.safe[state] = self._always[state]
        else:
            self.safe[state] = self.ever[state]
