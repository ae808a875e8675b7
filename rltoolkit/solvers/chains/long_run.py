"""Where a chain spends its time: within each recurrent class, on the way to one, and under a discount.

All three are stationary weights. To count the visits to some states before leaving them, add a state that is entered on
leaving, and that starts the chain again: the visits are the weights, in units of that state's.
"""

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, submodel
from rltoolkit.solvers.chains import moves
from rltoolkit.solvers.chains.balance.dense import dense_shares, is_dense
from rltoolkit.solvers.chains.balance.weights import weights, weights_of_small
from rltoolkit.solvers.chains.balance.wide import Wides, shares
from rltoolkit.solvers.chains.moves import TRANSIENT

# Classes of up to this many states are solved together, since a call for each would cost more than its arithmetic.
_SMALL_CLASS = 64
# The state that starts the chain again. It comes first, so that a search from it follows the flow.
_RESTART = 0


def members(classes: Ints) -> list[Ints]:
    """The states of each class, from the (S,) result of `closed_classes`."""
    states = np.flatnonzero(classes != TRANSIENT)
    states = states[np.argsort(classes[states], kind="stable")]
    stops = np.cumsum(np.bincount(classes[states])).tolist()
    return [states[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def if_irreducible(chain: Rows) -> Floats | None:
    """The (S,) stationary distribution, if the chain is dense and all one class. That spares a search for classes."""
    if is_dense(chain) and not chain.ends.any():
        return dense_shares(chain)
    return None


def within_classes(chain: Rows, classes: Ints) -> Floats:
    """(S,): each state's share of the time in its own class, which is 0 for a transient one."""
    if not classes.any():  # It is all one class.
        return shares(weights(chain))
    result = np.zeros(chain.states)
    recurrent = np.flatnonzero(classes != TRANSIENT)
    is_small = np.bincount(classes[recurrent])[classes[recurrent]] <= _SMALL_CLASS
    small = recurrent[is_small]
    if len(small):
        result[small] = shares(weights_of_small(_part(chain, small)), classes[small])
    large = classes.copy()
    large[small] = TRANSIENT
    for states in filter(len, members(large)):
        result[states] = shares(weights(_part(chain, states)))
    return result


def class_means(classes: Ints, within: Floats, numbers: Floats) -> Floats:
    """For each class, the long-run mean of (S,) `numbers`. `within` is from `within_classes`."""
    recurrent = classes != TRANSIENT
    return np.asarray(np.bincount(classes[recurrent], within[recurrent] * numbers[recurrent]), float)


def class_probabilities(chain: Rows, classes: Ints, start: Floats) -> Floats:
    """For each class, the probability that a chain which never ends settles in it."""
    count = int(classes.max()) + 1
    if count == 1:
        return np.ones(1)
    if not start[classes == TRANSIENT].any():
        return class_means(classes, start, np.ones(chain.states))
    reached = graph.reachable(chain, start > 0)
    passing = reached & (classes == TRANSIENT)
    settling = reached & ~passing
    # Each class that is reached becomes one state, which leads to the restart.
    found, numbers = np.unique(classes[settling], return_inverse=True)
    places = np.cumsum(passing)
    first_class = int(places[-1]) + 1
    places[settling] = first_class + numbers
    returns = moves.leading(first_class + np.arange(len(found)), _RESTART, 1.0)
    result = np.zeros(count)
    result[found] = shares(_restarted(chain, 1.0, start, passing, places, returns)[first_class:])
    return result


def visits(chain: Rows, discount: float, classes: Ints, start: Floats) -> Floats:
    """(S,): start (I - discount * P)^-1. At discount 1 it is inf in every class that is reached."""
    if discount == 0:
        return start.copy()
    reached = graph.reachable(chain, start > 0)
    passing = reached if discount < 1 else reached & (classes == TRANSIENT)
    result = np.where(reached, np.inf, 0.0)
    if not passing.any():
        return result
    places = np.where(passing, np.cumsum(passing), _RESTART)
    returns = moves.leading(places[passing], _RESTART, 1 - discount + discount * chain.ending_probabilities()[passing])
    restarted = _restarted(chain, discount, start, passing, places, returns)
    counts = shares(restarted, counted=np.arange(len(restarted)) == _RESTART)[1:]
    if not np.isfinite(counts).all():
        raise InputError("The numbers of visits are too large for floating point. Use a discount below 1.")
    result[passing] = counts
    return result


def _restarted(
    chain: Rows, discount: float, start: Floats, passing: Bools, places: Ints, returns: moves.Moves
) -> Wides:
    """The weights of the restart, of the `passing` states with all in their new `places`, and of any that `returns`."""
    every = moves.of_chain(chain)
    sources, targets, probabilities = every.where(passing[every.sources] & (every.probabilities > 0))
    first = np.flatnonzero(start)
    all_moves = moves.joined(
        moves.leading(_RESTART, places[first], start[first]),
        moves.Moves(places[sources], places[targets], discount * probabilities),
        returns,
    )
    return weights(all_moves.between_states().chain(int(returns.sources.max()) + 1))


def _part(chain: Rows, states: Ints) -> Rows:
    return submodel(chain, 1.0, states, np.zeros(chain.states))
