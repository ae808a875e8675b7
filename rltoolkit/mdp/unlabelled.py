"""Telling how an array, or somebody else's agent, numbers the states of a model whose labels are whole numbers.

Where those have gaps, as the cliff leaves in CliffWalking, it may count by the model's places or by the labels.
"""

from numbers import Integral

import numpy as np

from rltoolkit.mdp.labels import Axis, Labels, is_whole
from rltoolkit.mdp.model import MDP


def own_numbers(mdp: MDP) -> list[int] | None:
    """The labels of the states that need an action, if they are whole numbers and some differ from their places."""
    if mdp.labels.states.origin == "numbered":
        return None
    places = np.flatnonzero(~mdp.terminal).tolist()
    texts = [mdp.labels.states.texts[place] for place in places]
    if not all(map(is_whole, texts)):
        return None
    numbers = list(map(int, texts))
    if numbers == places:
        return None
    return numbers


def of_array(mdp: MDP, length: int) -> Labels | None:
    """The labels of an array with a row for each number up to the last state's, unless it has one for each place.

    Its actions must be the same by either count.
    """
    if length == mdp.n_states or own_numbers(mdp) is None or not mdp.labels.actions.counts_from_zero:
        return None
    numbers = [int(text) for text in mdp.labels.states.texts if is_whole(text)]
    if min(numbers) < 0 or length != max(numbers) + 1:
        return None
    return Labels(Axis(range(length), "numbered"), mdp.labels.actions)


def of_agent(mdp: MDP, agent: object) -> Labels | None:
    """The labels of an agent whose observation space holds the states' own numbers, and is not that of their places."""
    observations = _members(agent, "observation_space")
    if observations is None or observations == range(mdp.n_states):
        return None
    numbers = own_numbers(mdp)
    if numbers is None or not all(number in observations for number in numbers):
        return None
    actions = _members(agent, "action_space")
    states = Axis(observations, "numbered")
    if actions is not None:
        return Labels(states, Axis(actions, "numbered"))
    if mdp.labels.actions.counts_from_zero:
        return Labels(states, mdp.labels.actions)
    return None


def _members(agent: object, name: str) -> range | None:
    """Those of its space, if it has one that is discrete."""
    space = getattr(agent, name, None)
    count = getattr(space, "n", None)
    if not isinstance(count, Integral):
        return None
    first = int(getattr(space, "start", 0))
    return range(first, first + int(count))
