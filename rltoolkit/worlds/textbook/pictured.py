"""A model with a picture of its own."""

from dataclasses import dataclass

from rltoolkit.envs.conversion import to_env
from rltoolkit.envs.native.base import Draw
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.model import MDP


@dataclass(frozen=True)
class Pictured:
    """`draw(surface, label)` paints a state."""

    mdp: MDP
    draw: Draw

    def as_env(self, render_mode: str | None, max_episode_steps: int | None) -> Env:
        return to_env(self.mdp, max_steps=max_episode_steps, render_mode=render_mode, draw=self.draw)
