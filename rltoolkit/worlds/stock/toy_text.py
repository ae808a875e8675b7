"""Gymnasium's toy-text environments, of which all but Blackjack have a table `P`."""

from dataclasses import replace

import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from rltoolkit.envs.capabilities import TextMap
from rltoolkit.envs.registry import StockFacts
from rltoolkit.worlds.stock import surfaces

_TABULAR = StockFacts(table_is_true=True, safe_to_copy=True, constant_attributes=("P",), drop_surfaces=surfaces.blank)
# Its observations are tuples, which do not stack into an array.
_BLACKJACK = StockFacts(drop_surfaces=surfaces.remove)


def _frozen_lake(env: FrozenLakeEnv) -> StockFacts:
    def text_map() -> TextMap:
        symbols = np.char.replace(np.asarray(env.desc, str), "F", ".").tolist()
        return TextMap(symbols, arrows="←↓→↑")

    return replace(_TABULAR, text_map=text_map)


def _taxi(env: TaxiEnv) -> StockFacts:
    """A fickle passenger's change of mind is missing from `P`."""
    return replace(_TABULAR, table_is_true=not env.fickle_passenger)


FACTS = {
    BlackjackEnv: lambda env: _BLACKJACK,
    CliffWalkingEnv: lambda env: _TABULAR,
    FrozenLakeEnv: _frozen_lake,
    TaxiEnv: _taxi,
}
