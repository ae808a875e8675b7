"""Modified policy iteration inside one kernel, for a discounted model so small that calls from Python would cost more.

A policy is evaluated by sweeps while those are quick, and after that by dense elimination.
"""

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import kernel, subroutine, unsigned
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.solvers.numerics import dense, kernels
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.meter import Meter

# Up to this many states, elimination is quicker than any sweeps.
_TINY_STATES = 12
# Sweeps are quick while each shrinks the spread by this factor, on average, give or take the second.
_QUICK = 0.7
_LEEWAY = 2.0
# They leave this share of the spread, or none if the policy has not changed.
_FORCING = 1e-3
# Tied actions may swap for ever.
_MOST_ROUNDS = 30


def iterate(bellman: Bellman, values: Floats, goal: float, meter: Meter) -> Backup:
    """The last backup: one whose spread is under `goal`, unless the model is too slow for its size."""
    rows = bellman.own_rows
    result = np.empty(len(values))
    policy = np.empty(len(values), INDEX)
    limit = _MOST_ROUNDS
    if meter.cap is not None:
        limit = min(limit, max(meter.cap - meter.iterations, 1))
    spreads = np.empty(limit)
    rounds, *changes = _iterate(rows, bellman.discount, bellman.may_end, values, goal, spreads, result, policy)
    for spread in spreads[:rounds].tolist():
        meter.count(spread)
    return bellman.checked(result, policy, *changes)


@kernel
def _iterate(
    rows: Rows,
    discount: float,
    may_end: bool,
    start: Floats,
    goal: float,
    spreads: Floats,
    result: Floats,
    policy: Array,
) -> tuple[int, float, float, float]:
    """Returns the number of backups, and what the last of them does. That leaves its `result` and `policy`.

    There is one backup at most for each of the `spreads`, which it fills in.
    """
    states = len(start)
    values = np.empty(states)
    evaluated = np.empty(states, np.uint32)
    for state in range(states):
        values[state] = start[state]
        evaluated[state] = len(rows.rewards)
    mixes_slowly = states <= _TINY_STATES
    rounds = 0
    while True:
        low, high, size = kernels.backup(0, states, rows, discount, values, result, policy)
        rounds += 1
        is_stable = True
        for state in range(states):
            is_stable &= policy[state] == evaluated[state]
            evaluated[state] = policy[state]
        spread = kernels.spread(low, high, may_end)
        spreads[rounds - 1] = spread
        if not spread > goal or (is_stable and mixes_slowly) or rounds == len(spreads):
            break
        if not mixes_slowly:
            aim = goal / 2 if is_stable else max(goal / 2, _FORCING * spread)
            mixes_slowly = not _relax(rows, discount, may_end, policy, result, values, spread, aim)
        if mixes_slowly and states > dense.FEW_STATES:
            break
        if mixes_slowly:
            dense.evaluate(rows, discount, policy, values)
    return rounds, low, high, size


@subroutine
def _relax(
    rows: Rows, discount: float, may_end: bool, policy: Array, start: Floats, values: Floats, spread: float, aim: float
) -> bool:
    """Sweep a policy's `values` from `start`, whose spread is given, down to the `aim`. False if that proves slow."""
    before = np.empty(len(values))
    for state in range(len(values)):
        values[state] = start[state]
    expected = _LEEWAY * spread
    while aim < spread <= expected:
        for state in range(len(values)):
            before[state] = values[state]
        for state in range(unsigned(len(values))):
            values[state] = kernels.long_row_value(rows, policy[state], discount, before)
        low, high, _ = kernels.changes(0, len(values), before, values)
        spread = kernels.spread(low, high, may_end)
        expected *= _QUICK
    return spread <= aim
