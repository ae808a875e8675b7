"""Stable-Baselines3's models as agents. Importing this does not import Stable-Baselines3."""

from rltoolkit.agents.deep.agent import DeepAgent, adopt
from rltoolkit.envs.sb3.models import is_sb3

__all__ = ["DeepAgent", "adopt", "is_sb3"]
