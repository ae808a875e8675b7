"""The view of a finite world that offers none: its own picture, or else its states as tiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame

from rltoolkit.core.arrays import Observation
from rltoolkit.drawing import plain, style
from rltoolkit.drawing.run import Run
from rltoolkit.drawing.view import View
from rltoolkit.envs import capabilities
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.viewer import offers
from rltoolkit.viewer.pictures import OwnPicture

# Steps a second. Jumps between states are hard to follow any faster.
_FASTEST_FINITE_RATE = 3


class PlainView(View):
    turn_based = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        env = run.env
        self.rate = min(self.rate, _FASTEST_FINITE_RATE)
        self._mdp = None
        if Layout.of(env).is_ours:
            self._mdp = capabilities.model(env)
        self._picture = OwnPicture(run)

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        surface.fill(style.WHITE)
        if self._picture.exists:
            self._picture.draw(surface, surface.get_rect())
        else:
            self._draw_states(surface)

    def facts(self) -> list[tuple[str, str]]:
        steps = self.run.episode.steps
        if not steps or steps[-1].action is None:
            action = ""
        elif self._mdp is None:
            action = str(np.round(offers.action_numbers(self.run.env, steps[-1].action), 2))
        else:
            action = str(self._mdp.action_labels[steps[-1].action])
        return [("Last action", action)]

    def _draw_states(self, surface: pygame.Surface) -> None:
        knowledge = self.run.knowledge
        steps = self.run.episode.steps
        indexer = Indexer(self.run.env.observation_space)
        state = 0
        if steps:
            state = indexer.one(steps[-1].observation)
        policy = knowledge.policy
        if policy is not None and policy.ndim != 1:  # A tile has no room for probabilities.
            policy = None
        if self._mdp is None:
            actions = np.asarray(knowledge.actions).tolist()
            plain.draw_states(surface, _Observations(indexer), actions, state, knowledge.values, policy)
            return
        if policy is not None:
            policy = np.where(self._mdp.terminal, -1, policy)
        plain.draw_model(surface, self._mdp, state, knowledge.values, policy)


class _Observations(Sequence[Observation]):
    """All those of a finite space, each made only when it is asked for."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer

    def __len__(self) -> int:
        return self._indexer.size

    def __getitem__(self, number: Any) -> Observation:
        return self._indexer.observation(number)
