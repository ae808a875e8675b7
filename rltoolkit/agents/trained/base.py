"""What training gives: agents, and reports of progress."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.trained import numbering
from rltoolkit.core.arrays import Action, Array, Bools, Floats, Memory, Observation
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.files.saved import archive
from rltoolkit.mdp.labels import Keys, Labels

# One for each observation.
Flags: TypeAlias = Bools | None


@dataclass(frozen=True, eq=False, repr=False)
class Agent:
    """Anything that acts, with Stable-Baselines3's `predict`. A subclass needs only that method.

    Attributes:
        env_steps: Steps of the live environment that training took. `simulator_steps` are counted apart.
        finished: False if training was interrupted.
        method: What training settled on, in words.
        verdict: How well it did in training and, if poorly, the likely cause and what to try.
        settings: The options that it was given, as text. A Stable-Baselines3 agent's are all those that it used.
        state_labels, action_labels: The names in its finite world, as text; None where that had only numbers.
        knows_labels: False if it has not seen its world's labels, so that its numbers may be only places. So it is
            for one that was made by hand, trained under a wrapper that hid them, or stored without them.
        discovered: Holds "states" or "actions" if their order there was only that of a search. With no labels, it
            says that they are counted in the order in which `MDP.from_function` finds them.
        available: (S, A) mask of the actions that it may name, where its world rules some out.
        borrowed: Parts of the environment that it acts through, which a file refers to by name.
        takes_batches: Whether `predict` is sure to, so that episodes may be played side by side.
    """

    takes_batches: ClassVar[bool] = True

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    _: KW_ONLY
    name: str = "agent"
    method: str = ""
    verdict: str = ""
    env_steps: int = 0
    simulator_steps: int = 0
    finished: bool = True
    settings: Mapping[str, str] = field(default_factory=dict)
    state_labels: Keys | None = None
    action_labels: Keys | None = None
    knows_labels: bool = False
    discovered: tuple[str, ...] = ()
    available: Bools | None = None
    borrowed: Mapping[str, object] = field(default_factory=dict, compare=False)

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        """The action for one observation, ready for `env.step`, or the actions for a batch; and the next `state`.

        `state` is the agent's memory: None at first, and always for an agent that has none. `episode_start` marks
        the observations that begin an episode, for which the memory must be cleared.
        """
        raise NotImplementedError

    @property
    def as_saved(self) -> "Agent":
        """The agent that its file holds."""
        return self

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the agent to a file, for `rl.load`."""
        archive.save(path, "agent", self.as_saved, overwrite=overwrite, borrowed=self.as_saved.borrowed)

    def __repr__(self) -> str:
        text = f"{self.name} agent"
        if self.method:
            text += f": {self.method}"
        if not self.finished:
            text += ", unfinished"
        return f"<{text}>"

    # What `rl.compare` and `rl.collect` ask of an agent from a finite world.

    @cached_property
    def labels(self) -> Labels | None:
        """Those of its world's states and actions, or None if that was not finite."""
        return numbering.labels_of(self)

    def policy_table(self) -> Array:
        """The (S,) numbers of its first actions, or their (S, A) probabilities."""
        return numbering.first_actions(self)

    def fitted_to(self, world: Layout) -> "Agent":
        """This agent in the numbers of another world."""
        from rltoolkit.agents.trained import matching

        return matching.fitted_to(self, world)


@dataclass(frozen=True)
class Progress:
    """One moment of training.

    Attributes:
        agent: The agent so far.
        label: What just happened, in words.
        model: Its `MDP` or `Simulator`, if it has one.
        residual: How much its values just changed, for a planner.
        episodes: (n, 2): environment steps and return, for up to 2,000 of the training episodes so far.
        working: How its algorithm came by these values, for the viewer to show, if it keeps such a record.
        chosen: The values that it has settled on, for options that may be left to it.
        episode_count, total_return: How many training episodes have ended, and the sum of their returns.
    """

    agent: Agent
    label: str = ""
    model: Any = None
    residual: float | None = None
    episodes: Floats = field(default_factory=lambda: np.empty((0, 2)))
    working: object = None
    chosen: Mapping[str, object] = field(default_factory=dict)
    episode_count: int = 0
    total_return: float = 0.0
