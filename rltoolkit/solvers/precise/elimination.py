"""The values of a Markov chain by `numerics/elimination.py`, each with a bound on its rounding, at whatever cost.

Gains and losses are carried apart, so that only positive numbers are ever added, and every value keeps its relative
accuracy.
"""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array
from rltoolkit.core.compiled import uncompiled
from rltoolkit.mdp.components import Components, strong_components
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.solvers.numerics.elimination import Number, Position, System, advance
from rltoolkit.solvers.numerics.fill import fill_reducing_ranks
from rltoolkit.solvers.precise.arithmetic import Arithmetic, Budget, OutOfRange, TooCostly

# Multiply-adds between returns to Python, where Ctrl-C is noticed.
_SLICE = 50_000_000
# Each substitution moves a row's entries by at most five roundoffs, and a value is a ratio of two polynomials
# that are linear in that row (the Markov chain tree theorem). So it moves by ten; two more are margin.
_ROUNDOFFS_PER_SUBSTITUTION = 12
# Past this many steps, a probability that underflowed in floating point might have mattered.
_MOST_FLOAT_STEPS = 1e250


@dataclass(frozen=True)
class ChainValues:
    """(S,) `values`, the most that rounding can have changed each, and the mean discounted `steps` to the end."""

    values: Array
    errors: Array
    steps: Array


def eliminate(chain: Rows, leak: Number, arithmetic: Arithmetic, budget: Budget) -> ChainValues:
    """The values of a chain at the discount `1 - leak`. With no leak, it must be sure to end.

    Raises `TooCostly` past the budget, and `OutOfRange` if floats cannot hold the numbers involved.
    """
    budget.spend_on_pass(chain, arithmetic)
    discount = 1 - leak
    carried = np.column_stack(
        [
            leak + discount * arithmetic.convert(chain.ending_probabilities()),
            arithmetic.convert(np.maximum(chain.rewards, 0)),
            arithmetic.convert(np.maximum(-chain.rewards, 0)),
            arithmetic.convert(np.ones(chain.states)),
        ]
    )
    system = System(
        components=_in_order_of_elimination(chain),
        begins=chain.indptr[:-1].copy(),
        stops=chain.indptr[1:].copy(),
        successors=chain.successors.copy(),
        probabilities=discount * arithmetic.convert(chain.probabilities),
        carried=carried,
        first_width=chain.states,
        row=arithmetic.convert(np.zeros(chain.states)),
        earlier=np.empty(chain.states, INDEX),
        later=np.empty(chain.states, INDEX),
    )
    substitutions = _run(system, arithmetic, budget)

    _, gains, losses, steps = carried.T
    if arithmetic.is_float and not (steps.max() < _MOST_FLOAT_STEPS and np.isfinite(gains - losses).all()):
        raise OutOfRange
    operations = substitutions + len(chain.probabilities) + 1
    relative_error = _ROUNDOFFS_PER_SUBSTITUTION * operations * arithmetic.roundoff
    return ChainValues(gains - losses, relative_error * (gains + losses), steps)


def _in_order_of_elimination(chain: Rows) -> Components:
    """The chain's components, each in an order that adds few entries even to a lattice."""
    components = strong_components(chain)
    labels = components.labels()
    moves = chain.matrix().tocoo(copy=True)
    moves.data *= labels[moves.row] == labels[moves.col]
    moves.eliminate_zeros()
    order = np.lexsort((fill_reducing_ranks(moves), labels))
    return Components(order.astype(INDEX), np.argsort(order).astype(INDEX), components.starts)


def _run(system: System, arithmetic: Arithmetic, budget: Budget) -> int:
    """Eliminate every state, a slice at a time. Returns how many substitutions that took."""
    states = len(system.row)
    run_slice = advance if arithmetic.is_float else uncompiled(advance)
    position = Position(used=len(system.successors))
    while position.done < states:
        if position.used + states > len(system.successors):
            size = 2 * (position.used + states)
            budget.check_room(size)
            successors = np.resize(system.successors, size)
            system = system._replace(successors=successors, probabilities=np.resize(system.probabilities, size))
        before = position.work
        position = run_slice(system, position, before + _SLICE / arithmetic.cost, np.inf)
        budget.spend((position.work - before) * arithmetic.cost)
        # The w states that one row leads to will all lead to each other, which takes w^3 / 3 more.
        latest = system.components.order[position.done - 1]
        width = float(system.stops[latest] - system.begins[latest])
        if width**3 / 3 * arithmetic.cost > budget.left:
            raise TooCostly
    return int(position.substitutions)
