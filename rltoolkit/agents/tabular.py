"""The learners that keep a table, under the names that the catalog gives."""

from rltoolkit.agents.counting import learned_tabular
from rltoolkit.agents.temporal_difference import q_learning, sarsa

__all__ = ["learned_tabular", "q_learning", "sarsa"]
