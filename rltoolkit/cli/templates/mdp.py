"""A finite problem: a dice game. Roll to add to the pot, or bank it. Rolling a one loses it all."""

from typing import Any

import rltoolkit as rl


def make(limit: int = 30) -> rl.MDP:
    """Options arrive as keywords: --set limit=50."""

    def step(pot: int, action: str) -> list[tuple[Any, ...]]:
        """Each outcome is (probability, next state, reward), with True after it if the episode ends."""
        if action == "bank":
            return [(1.0, "done", pot, True)]
        return [(1 / 6, "done", 0, True)] + [(1 / 6, min(pot + face, limit), 0) for face in range(2, 7)]

    return rl.MDP.from_function(step, start=0, actions=["roll", "bank"], discount=1)
