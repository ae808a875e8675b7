"""A problem as the searches see it, with the facts about it that their candidates share."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.planning import bounds
from rltoolkit.planning.sampling import sample_successors
from rltoolkit.planning.working import Onlooker
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.rollouts import Trial
from rltoolkit.simulation.simulator import Simulator

# Enough states to tell whether a simulator is noisy.
_PROBE_STATES = 32


@dataclass(frozen=True)
class Task:
    """Where plans are made and judged.

    Attributes:
        model: Plans are made in it.
        arena: Plans are judged in it. It differs from `model` where that was learned.
        actions: The actions to plan over.
        experience: (n, d) states met in the real environment, if there are any.
        thorough: Whether the slowest candidates are worth trying. They are not for a plan that is soon replaced.
        is_slow: Whether the model steps its rows one at a time, as a copy of an environment does.
        onlooker: Is told what the search does.
    """

    model: Simulator
    arena: Simulator
    actions: Array
    seed: int
    experience: Floats | None = None
    thorough: bool = True
    is_slow: bool = False
    onlooker: Onlooker = field(default_factory=Onlooker)

    @cached_property
    def random(self) -> Trial:
        """Episodes of random play."""
        return rollouts.random_play(self.arena, self.actions, self.seed)

    @cached_property
    def is_survival(self) -> bool:
        """Whether episodes end, and it pays to put that off."""
        return self.random.survival_pays

    @cached_property
    def start(self) -> Floats:
        """The middle of the first states."""
        return bounds.middle_start(self.model)

    @property
    def is_learned(self) -> bool:
        return self.experience is not None

    @property
    def typical_states(self) -> Floats:
        if self.experience is None:
            return self.random.visited
        return self.experience

    @cached_property
    def box(self) -> bounds.Box:
        """The model's bounds, made finite."""
        return bounds.finite_bounds(self.model, self.typical_states)

    def samples(self, given: int | None) -> int:
        """The successors to average: as given, or else 1 for a deterministic model and 8 for a noisy one."""
        default = self._default_samples  # Probed in any case, so that giving the default changes no count of steps.
        return int(given or default)

    @cached_property
    def _default_samples(self) -> int:
        probe = self.typical_states[:: 1 + len(self.typical_states) // _PROBE_STATES]
        return sample_successors(self.model, probe, self.actions, None, np.random.default_rng(self.seed)).samples
