"""Somebody else's object with `predict`, as an agent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rltoolkit.agents.trained import numbering
from rltoolkit.agents.trained.base import Agent, Flags
from rltoolkit.core import checks
from rltoolkit.core.arrays import Action, Memory, Observation
from rltoolkit.envs.playing import players


@dataclass(frozen=True)
class OfObservation:
    """Gives `predict` to a function from one observation to an action."""

    function: Callable[[Observation], Action]

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        return self.function(observation), None


@dataclass(frozen=True, eq=False, repr=False)
class ForeignAgent(Agent):
    """Passes on to a plug-in's own object, `inner`, memory included."""

    takes_batches = False
    predict_is_checked = True  # By `_ask`.

    inner: Any

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        action, memory = self._ask(observation, state=state, episode_start=episode_start, deterministic=deterministic)
        if self.available is not None:
            action = numbering.as_run(self.available, observation, action)
        return action, memory

    @property
    def reads_episode_start(self) -> bool:
        return players.reads_episode_start(self.inner)

    @cached_property
    def _ask(self) -> Callable[..., tuple[Action, Memory]]:
        return checks.predictor(self.inner)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_ask"}
