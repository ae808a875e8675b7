"""Which view shows a world."""

from rltoolkit.drawing.view import View
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import stated_model
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer.continuous.view import ContinuousView
from rltoolkit.viewer.finite.view import FiniteView
from rltoolkit.viewer.offers import offered_view

# Diagrams hold a few numbers for each state. A world with more states than this, and no model, gets traces instead.
_MOST_STATES = 5_000_000


def view_of(env: Env) -> type[View]:
    """The one that it offers, or else the one for its kind of states. A continuous world gets charts beside either."""
    offered = offered_view(env)
    if offered is not None and (finite.is_countable(env.observation_space) or not offered.with_charts):
        return offered
    space = env.observation_space
    if finite.is_small(space) and (Indexer(space).size <= _MOST_STATES or stated_model(env) is not None):
        return FiniteView
    return ContinuousView
