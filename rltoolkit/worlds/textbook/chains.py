"""Worlds whose states lie in a row, numbered from the left."""

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.titles import Titles

# Swimming right, as (probability, move): from the left bank, in midstream, and at the right bank.
_FROM_LEFT_BANK = ((0.4, 0), (0.6, 1))
_IN_MIDSTREAM = ((0.05, -1), (0.6, 0), (0.35, 1))
_AT_RIGHT_BANK = ((0.4, -1), (0.6, 0))


def river_swim(length: int = 6, small_reward: float = 0.005, large_reward: float = 1, discount: float = 0.99) -> MDP:
    """RiverSwim, with the numbers of Osband, Russo and Van Roy (2013). It starts at the left bank, and never ends.

    Swimming left always works, and pays `small_reward` at the left bank. Swimming right, against the current, often
    fails, and pays `large_reward` at the right bank.
    """
    right_bank = checks.whole("length", length, 2) - 1
    small_reward = checks.number("small_reward", small_reward)
    large_reward = checks.number("large_reward", large_reward)
    at_banks = {0: _FROM_LEFT_BANK, right_bank: _AT_RIGHT_BANK}

    def step(place: int, action: str) -> list[tuple[float, int, float]]:
        if action == "left":
            return [(1.0, max(place - 1, 0), small_reward * (place == 0))]
        reward = large_reward * (place == right_bank)
        return [(probability, place + move, reward) for probability, move in at_banks.get(place, _IN_MIDSTREAM)]

    mdp = MDP.from_function(step, start=0, actions=("left", "right"), discount=discount)
    return mdp.replace(titles=Titles("Place, from the left bank"))


def random_walk(
    states: int = 5, left_reward: float = 0, right_reward: float = 1, jump: int = 1, discount: float = 1.0
) -> MDP:
    """A walk from the middle, which ends on leaving by either side (Sutton and Barto, example 6.2). It has one action.

    Each step goes up to `jump` states to the left or the right, all equally likely. Their example 7.1 has 19 states
    and a `left_reward` of -1, and 9.1 has 1,000 of them and a `jump` of 100.
    """
    states = checks.whole("states", states)
    left_reward = checks.number("left_reward", left_reward)
    right_reward = checks.number("right_reward", right_reward)
    distances = np.arange(1, checks.whole("jump", jump) + 1)

    def step(places: Array, actions: Array, moves: Array) -> tuple[Array, Array, Array]:
        after = places[:, 0] + moves
        off_left = after < 0
        off_right = after >= states
        return after.clip(0, states - 1), left_reward * off_left + right_reward * off_right, off_left | off_right

    moves = np.concatenate([-distances, distances])
    middle = (states - 1) // 2
    mdp = MDP.from_dynamics(step, shape=states, actions=["walk"], shocks=moves, discount=discount, start=middle)
    return mdp.replace(titles=Titles("Place, from the left"))
