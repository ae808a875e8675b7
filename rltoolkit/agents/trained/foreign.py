"""Somebody else's object with `predict`, as an agent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rltoolkit.agents.trained.base import Agent
from rltoolkit.core import checks


@dataclass(frozen=True, eq=False, repr=False)
class ForeignAgent(Agent):
    """Passes on to a plug-in's own object, `inner`."""

    inner: Any

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        action, memory = self._ask(observation, state=state, episode_start=episode_start, deterministic=deterministic)
        return self.as_run(observation, action), memory

    @cached_property
    def _ask(self) -> Callable[..., tuple[Any, Any]]:
        return checks.predictor(self.inner)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ask"}
