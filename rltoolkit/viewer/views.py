"""Which view shows a world."""

from rltoolkit.drawing.view import View
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer.continuous.view import ContinuousView
from rltoolkit.viewer.finite.view import FiniteView
from rltoolkit.viewer.offers import offered_view


def view_of(env: Env) -> type[View]:
    """The one that it offers, or else the one for its kind of states. A continuous world gets charts beside either."""
    offered = offered_view(env)
    if offered is not None and (finite.is_countable(env.observation_space) or not offered.with_charts):
        return offered
    if finite.is_small(env.observation_space):
        return FiniteView
    return ContinuousView
