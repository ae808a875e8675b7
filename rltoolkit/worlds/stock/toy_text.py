"""Gymnasium's toy-text environments, of which all but Blackjack have a table `P`."""

from dataclasses import replace
from functools import partial

import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from rltoolkit.envs.arrangement import Arrangement, Place
from rltoolkit.envs.capabilities import TextMap
from rltoolkit.envs.registry import StockFacts
from rltoolkit.mdp.titles import Titles
from rltoolkit.worlds.stock import surfaces
from rltoolkit.worlds.textbook import blackjack

_TABULAR = StockFacts(table_is_true=True, safe_to_copy=True, constant_attributes=("P",), drop_surfaces=surfaces.blank)
_MAP = ("Row", "Column")

_STANDS = "RGYB"
_TAXI_TITLES = Titles(
    (*_MAP, "Passenger", "Destination"),
    action_names=("south", "north", "east", "west", "pick up", "drop off"),
    level_names={"Passenger": [*(f"at {stand}" for stand in _STANDS), "aboard"], "Destination": list(_STANDS)},
    shape=(5, 5, len(_STANDS) + 1, len(_STANDS)),
)
_PASSENGER = "☺"
_DESTINATION = "⚑"

# The totals with which a player can act: two cards make at least 4, or 12 with an ace that counts as 11.
_LEAST_TOTAL = 4
_LEAST_SOFT_TOTAL = 12
_BEST_TOTAL = 21


def _frozen_lake(env: FrozenLakeEnv) -> StockFacts:
    def text_map() -> TextMap:
        symbols = np.char.replace(np.asarray(env.desc, str), "F", ".").tolist()
        return TextMap(symbols, arrows="←↓→↑")

    titles = Titles(_MAP, action_names=("left", "down", "right", "up"), shape=np.shape(env.desc))
    return replace(_TABULAR, text_map=text_map, titles=titles)


def _cliff_walking(env: CliffWalkingEnv) -> StockFacts:
    def text_map() -> TextMap:
        symbols = np.where(env._cliff, "C", ".")
        symbols.flat[env.start_state_index] = "S"
        symbols[-1, -1] = "G"
        return TextMap(symbols.tolist(), arrows="↑→↓←")

    titles = Titles(_MAP, action_names=("up", "right", "down", "left"), shape=env.shape)
    return replace(_TABULAR, text_map=text_map, titles=titles)


def _taxi(env: TaxiEnv) -> StockFacts:
    """A fickle passenger's change of mind is missing from `P`."""
    arrangement = partial(_taxi_arrangement, env)
    return replace(_TABULAR, table_is_true=not env.fickle_passenger, titles=_TAXI_TITLES, arrangement=arrangement)


def _taxi_arrangement(env: TaxiEnv) -> Arrangement:
    """In its map, which has a frame, cells alternate with what parts them. It ends when the passenger arrives."""
    partitions = env.desc[1:-1, 2:-1:2]
    rows, gaps = partitions.shape
    walls = [((row, column), (row, column + 1)) for row, column in np.argwhere(partitions == b"|").tolist()]
    shape = (rows, gaps + 1, len(env.locs) + 1, len(env.locs))
    _, _, passengers, destinations = np.indices(shape)

    def signs(passenger: int, destination: int) -> dict[Place, str]:
        return {
            place: letter + _PASSENGER * (stand == passenger) + _DESTINATION * (stand == destination)
            for stand, (place, letter) in enumerate(zip(env.locs, _STANDS, strict=False))
        }

    meanings = {_PASSENGER: "passenger", _DESTINATION: "destination"}
    return Arrangement(shape, (passengers == destinations).ravel(), "↓↑→←⊕⊖", signs, meanings, walls)


def _blackjack(env: BlackjackEnv) -> StockFacts:
    """Its observations are tuples, which do not stack into an array. Most of those in its space never occur."""

    def arrangement() -> Arrangement:
        shape = (32, 11, 2)
        total, shown, usable_ace = np.indices(shape)
        least = np.where(usable_ace, _LEAST_SOFT_TOTAL, _LEAST_TOTAL)
        return Arrangement(shape, ((total < least) | (total > _BEST_TOTAL) | (shown == 0)).ravel())

    titles = replace(blackjack.TITLES, action_names=blackjack.ACTIONS)
    return StockFacts(drop_surfaces=surfaces.remove, titles=titles, arrangement=arrangement)


FACTS = {BlackjackEnv: _blackjack, CliffWalkingEnv: _cliff_walking, FrozenLakeEnv: _frozen_lake, TaxiEnv: _taxi}
