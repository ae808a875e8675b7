"""Gymnasium's Box2D environments, which can only be sampled."""

from gymnasium.envs.box2d import BipedalWalker, CarRacing, LunarLander

from rltoolkit.envs.registry import StockFacts

FACTS = dict.fromkeys((BipedalWalker, CarRacing, LunarLander), lambda env: StockFacts(surfaces=("screen",)))
