"""The rows of a finite model's (S, A) mask of available actions, as `info["action_mask"]` gives them."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Ints, places
from rltoolkit.mdp import sampling
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.pairs import Pairs


@dataclass(frozen=True)
class SparseMasks:
    """Stands for the int8 table where that would dwarf the model, and makes each row as it is asked for."""

    pairs: Pairs

    @property
    def shape(self) -> tuple[int, int]:
        return self.pairs.shape

    def __getitem__(self, state: int) -> Array:
        mask = np.zeros(self.pairs.n_actions, np.int8)
        mask[self.pairs.actions_in(state)] = 1
        return mask

    def take(self, states: Ints, axis: int = 0) -> Array:
        """The (n, A) masks of n states."""
        first_rows = self.pairs.first[states].astype(np.int64)
        counts = self.pairs.first[states + 1] - first_rows
        actions = self.pairs.actions_of(first_rows.repeat(counts) + places(counts))
        masks = np.zeros((len(states), self.pairs.n_actions), np.int8)
        masks[np.arange(len(states)).repeat(counts), actions] = 1
        return masks


Masks: TypeAlias = Array | SparseMasks


def masks_of(mdp: MDP) -> Masks:
    if sampling.affords_tables(mdp.pairs):
        return mdp.available.view(np.int8)
    return SparseMasks(mdp.pairs)
