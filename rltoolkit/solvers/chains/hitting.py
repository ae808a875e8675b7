"""Whether a chain that never ends gets to some states, and how soon.

The graph alone says where it is sure to, and where it cannot. The rest are the values of a chain that stops on arrival,
and is paid 1 for arriving, or 1 for each step. They come from elimination where that is cheap, and otherwise as a
policy's values do.
"""

import numpy as np

from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows, submodel
from rltoolkit.solvers.chains import moves
from rltoolkit.solvers.chains.balance.sparse import sparse_totals
from rltoolkit.solvers.chains.balance.weights import cheap_plan
from rltoolkit.solvers.chains.balance.wide import narrowed
from rltoolkit.solvers.policy_value import chain_values


def probabilities(chain: Rows, targets: Bools) -> Floats:
    """(S,) probabilities of ever being in one of the `targets`."""
    possible, sure = _possible_and_sure(chain, targets)
    result = until_leaving(chain, possible & ~sure, 0.0, sure.astype(float), "These probabilities")
    return np.clip(result, 0.0, 1.0)


def mean_steps(chain: Rows, targets: Bools) -> Floats:
    """(S,) mean steps until first being in one of the `targets`, which is inf unless that is sure."""
    _, sure = _possible_and_sure(chain, targets)
    steps = until_leaving(chain, sure & ~targets, 1.0, np.zeros(chain.states), "These numbers of steps")
    return np.where(sure, steps, np.inf)


def until_leaving(chain: Rows, inside: Bools, reward: float, values: Floats, what: str) -> Floats:
    """(S,) totals of a `reward` for each step `inside`, and then the `values` of the first state outside.

    None of those may be negative, and the chain must be sure to leave. A refusal calls the totals `what`.
    """
    states = np.flatnonzero(inside)
    result = np.where(inside, 0.0, values)
    if len(states) and (reward or values[~inside].any()):
        part = submodel(chain._replace(rewards=np.full(chain.states, reward)), 1.0, states, values)
        result[states] = _totals(part, what)
    return result


def _totals(chain: Rows, what: str) -> Floats:
    """Those of a chain that is sure to end. For elimination, it ends by moving to one more state."""
    end = chain.states
    ending = moves.leading(np.arange(end), end, chain.ending_probabilities())
    plan = cheap_plan(moves.joined(moves.of_chain(chain), ending).between_states().chain(end + 1))
    if plan is None:
        return chain_values(chain, 1.0, str, what)
    totals = narrowed(sparse_totals(plan, np.append(chain.rewards, 0.0))[:end])
    if not np.isfinite(totals).all():
        raise InputError(f"{what} are finite, but too large for floating point.")
    return totals


def _possible_and_sure(chain: Rows, targets: Bools) -> tuple[Bools, Bools]:
    possible = graph.mask(graph.reaching(chain, targets), chain.states)
    if possible.all():
        return possible, possible
    may_miss = graph.reaching(graph.restrict(chain, ~targets), ~possible)
    return possible, ~graph.mask(may_miss, chain.states)
