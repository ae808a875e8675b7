"""Gymnasium's Box2D environments, which can only be sampled."""

from gymnasium.envs.box2d import BipedalWalker, CarRacing, LunarLander

from rltoolkit.envs.registry import StockFacts
from rltoolkit.worlds.stock import surfaces

FACTS = dict.fromkeys((BipedalWalker, CarRacing, LunarLander), lambda env: StockFacts(drop_surfaces=surfaces.blank))
