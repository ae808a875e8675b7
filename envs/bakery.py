"""How many loaves to bake each morning. Bread keeps for one more day, and weekends are busier."""

from typing import Any, NamedTuple

import rltoolkit as rl

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
WEEKDAY_DEMAND = {2: 0.2, 3: 0.4, 4: 0.3, 5: 0.1}
WEEKEND_DEMAND = {4: 0.1, 6: 0.3, 8: 0.4, 10: 0.2}
MAX_STEPS = 28


class Morning(NamedTuple):
    day: str
    leftover: int

    def __str__(self) -> str:
        return f"{self.day}, {self.leftover} left"


def make(oven: int = 8, price: float = 4, cost: float = 1.5, lighting: float = 3) -> rl.MDP:
    """`oven` is its capacity, and `lighting` the cost of using it at all."""

    def step(morning: Morning, baked: int) -> list[tuple[Any, ...]]:
        tomorrow = DAYS[(DAYS.index(morning.day) + 1) % 7]
        outcomes = []
        for demand, chance in (WEEKEND_DEMAND if morning.day in DAYS[5:] else WEEKDAY_DEMAND).items():
            sold = min(demand, morning.leftover + baked)
            fresh_left = baked - max(sold - morning.leftover, 0)  # Yesterday's bread sells first.
            profit = price * sold - cost * baked - lighting * (baked > 0)
            outcomes.append((chance, Morning(tomorrow, fresh_left), profit))
        return outcomes

    return rl.MDP.from_function(step, start=Morning("Mon", 0), actions=range(oven + 1))
