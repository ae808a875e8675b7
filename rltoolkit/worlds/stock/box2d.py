"""Gymnasium's Box2D environments, which can only be sampled."""

from dataclasses import replace

import numpy as np
from gymnasium.envs.box2d import BipedalWalker, CarRacing, LunarLander

from rltoolkit.envs.framing import Framing
from rltoolkit.envs.registry import StockFacts
from rltoolkit.mdp.titles import Titles
from rltoolkit.worlds.stock import surfaces

_BOX2D = StockFacts(drop_surfaces=surfaces.blank)

# Its places are measured from the pad, in halves of the picture's width and height. Its bounds are far wider.
_LANDER = Titles(
    ("x (half-widths)", "y (half-heights)", "x_dot", "y_dot", "angle (rad)", "spin", "left_leg", "right_leg"),
    action_names=("do nothing", "left engine", "main engine", "right engine"),
)
_IN_SIGHT = Framing(limits=((-1, -0.25, -2, -2, -np.pi / 2, -2, 0, 0), (1, 1.6, 2, 2, np.pi / 2, 2, 1, 1)))


def _lunar_lander(env: LunarLander) -> StockFacts:
    titles = _LANDER
    if env.continuous:
        titles = replace(_LANDER, action_names=("main engine", "side engines"))
    return replace(_BOX2D, titles=titles, framing=_IN_SIGHT)


FACTS = {BipedalWalker: lambda env: _BOX2D, CarRacing: lambda env: _BOX2D, LunarLander: _lunar_lander}
