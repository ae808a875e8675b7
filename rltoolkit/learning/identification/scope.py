"""How far the search goes on a log: what the user fixed, and what the rows can support."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rltoolkit.learning.failures import TooFewTransitions
from rltoolkit.learning.identification import arx
from rltoolkit.learning.identification.rows import Rows, between

MOST_ORDER = 10
MOST_DELAY = 100
# The state has order * readings coordinates, and the actions add lagged columns too.
_MOST_STATES = 48
_MOST_LAGGED_ACTIONS = 400
# An order needs this many rows for each weight of a reading, and must leave this share of the rows usable.
_ROWS_PER_WEIGHT = 4
_LEAST_USABLE = 1 / 3
# The delay is at most this share of a run and of the log, since that many rows are lost in looking for it.
_DELAY_SHARE_OF_RUN = 1 / 4
_DELAY_SHARE_OF_LOG = 1 / 12
# A refinement takes no more parameters than this, and needs runs of this many rows for each lag.
_MOST_REFINED = 250
_ROWS_PER_LAG = 6
# A forecast is judged this many steps ahead, from this many readings or more.
HORIZON = 10
# The search sees about this many readings, in so many stretches spread over the log.
_MOST_READINGS = 30_000
_FEWEST_ROWS = 3000
_STRETCHES = 3
# Those are among the ones with this share of the most variance. Each takes so many rows more, from before any step that
# it begins with.
_LIVELY = 0.5
_RUN_UP = 200


@dataclass(frozen=True)
class Scope:
    """What is tried, and how it is judged.

    Attributes:
        orders: Those allowed.
        least_delays, extra_delay: Each action's delay is from its least to this much more.
        readings: How many there are in a row.
        angles: The readings that wrap.
        run_length: That of the run in which the typical row lies.
        longest_delay: Among the candidates, once they are known.
    """

    orders: range
    least_delays: tuple[int, ...]
    extra_delay: int
    readings: int
    angles: tuple[int, ...]
    run_length: int
    longest_delay: int = 0

    @property
    def warm_up(self) -> int:
        """The rows at the start of a run that are not forecast: its first readings, under actions that were logged."""
        given = max(min(HORIZON, self.run_length // 4), self.orders[-1])
        return min(given + self.longest_delay, self.run_length - 1)

    @property
    def horizon(self) -> int:
        return min(max((self.run_length - self.warm_up) // 2, 1), HORIZON)

    def among(self, orders: Sequence[int]) -> list[int]:
        """Those of these that are allowed, or else the one that is."""
        return [order for order in orders if order in self.orders] or [self.orders[0]]

    def can_refine(self, order: int, terms: int = 0) -> bool:
        parameters = order * self.readings * (self.readings + len(self.least_delays) + terms)
        return parameters <= _MOST_REFINED and self.run_length >= _ROWS_PER_LAG * order


def sample(rows: Rows) -> Rows:
    """The rows to search on: a few long stretches, which keep slow dynamics in sight, from those where most happens."""
    length = max(_MOST_READINGS // rows.readings.shape[1], _FEWEST_ROWS) // _STRETCHES
    count = len(rows) // length
    if count <= _STRETCHES:
        return rows
    tiles = np.nan_to_num(np.hstack([rows.readings / rows.spread, rows.actions])[: count * length]).reshape(
        count, length, -1
    )
    activity = tiles.var(axis=1).sum(axis=1)
    lively = np.flatnonzero(activity >= min(_LIVELY * activity.max(), np.sort(activity)[-_STRETCHES]))
    is_taken = np.zeros(len(rows), np.bool_)
    for tile in lively[np.linspace(0, len(lively) - 1, _STRETCHES).astype(int)]:
        is_taken[max(tile * length - _RUN_UP, 0) : (tile + 1) * length] = True
    stretches = np.flatnonzero(np.diff(is_taken, prepend=False, append=False)).reshape(-1, 2).tolist()
    return rows.within(np.vstack([between(rows.runs, start, stop) for start, stop in stretches]))


def scope_of(rows: Rows, order: int | None, delays: tuple[int, ...] | None, angles: tuple[int, ...]) -> Scope:
    size = rows.readings.shape[1]
    actions = rows.actions.shape[1]
    lengths = np.diff(rows.edges)
    run_length = int(np.median(np.repeat(lengths, lengths)))
    least_delays = delays or (0,) * actions
    steps = len(arx.usable(rows, 1, max(least_delays)))

    def supports(lags: int, delay: int) -> bool:
        needed = max(_ROWS_PER_WEIGHT * lags * (size + actions), _LEAST_USABLE * steps)
        return len(arx.usable(rows, lags, delay)) >= needed

    # In a step test, rows from before the step must be left to fit to.
    reach = _last_change(rows)
    if order is None:
        highest = min(MOST_ORDER, _MOST_STATES // size, reach // 2, run_length // 3)
        most = next((lags for lags in range(highest, 1, -1) if supports(lags, max(least_delays))), 1)
        orders = range(1, most + 1)
    else:
        orders = range(order, order + 1)
    needed = 2 * (orders[0] * (size + actions) + 1)
    if len(arx.usable(rows, orders[0], max(least_delays))) < needed:
        raise TooFewTransitions(
            f"The log is too short for a model of order {orders[0]} with a delay of {max(least_delays)}. That needs "
            f"{needed} steps with so much of their past unbroken, and better ten times as many."
        )
    limits = (_DELAY_SHARE_OF_RUN * run_length, _DELAY_SHARE_OF_LOG * steps, _MOST_LAGGED_ACTIONS / actions)
    extra_delay = max(int(min(MOST_DELAY, reach - orders[-1], *limits)), 0)
    while extra_delay and not supports(orders[-1], extra_delay):
        extra_delay //= 2
    return Scope(orders, least_delays, 0 if delays else extra_delay, size, angles, run_length)


def _last_change(rows: Rows) -> int:
    """How far into a run every action that ever changes still does."""
    changes = (np.diff(rows.actions, axis=0) != 0) & (rows.ages[1:, None] > 0)
    latest = (changes * rows.ages[1:, None]).max(axis=0)
    return int(latest[latest > 0].min(initial=len(rows)))
