"""Stationary weights by iteration, for a chain so well connected that elimination would fill it in.

It works on the *flows* y(s) = x(s) P(leaving s), which balance under the chain J of jumps between different states.
Gauss-Seidel sweeps come first, and BiCGStab joins in if they are slow. Groups of states that only rare moves join are
beyond both, so they are weighed against each other as a small chain of their own (aggregation and disaggregation).

A small residual proves nothing, so the result is checked. Hold the heaviest flow of each group fixed, and let
R(i, j) = y(j) J(j, i) / y(i) among the other states. The relative errors e of the flows then solve
(I - R) e = residuals / y.  So any W > 0 with (I - R) W >= |residuals / y| is a bound on them all. W grows with
the time taken to reach a fixed flow, so where it is too large it also shows the bottleneck, at which a group is split.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints, Sparse
from rltoolkit.core.compiled import kernel, one_blas_thread, unsigned
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.chains import moves
from rltoolkit.solvers.chains.balance.wide import Wides, shares
from rltoolkit.solvers.numerics.bounds import ROUNDOFF
from rltoolkit.solvers.numerics.evaluation import LIKELY
from rltoolkit.solvers.numerics.meter import Stalls

# Every weight must be proved to this share of itself.
_ACCEPTED = 1e-7
# A jump that is less likely than this is rare.
_RARE = 1e-3
# The length of a jump is -log of its probability, plus this, since SciPy takes a length of 0 for no jump.
_SURE_LENGTH = 1e-9
# A bottleneck shows as a gap between the values of W, of this share of the largest. It looks so many times.
_GAP = 0.04
_MOST_SPLITS = 4
# A round is this many sweeps, and twice as many after each slow one, up to the second number.
_FIRST_SWEEPS = 6
_MOST_SWEEPS = 192
# Keeping this share of the old flows stops a periodic chain from cycling.
_DAMPING = 0.1
# It stops at the first relative change; or at the second, once a round fails to halve that; or after so many failures.
_SETTLED = 1e-14
_NEARLY_SETTLED = 1e-11
_MOST_STALLS = 15
# BiCGStab fails at a bottleneck, and the check finds that sooner than more tries would.
_MOST_CORRECTIONS = 5
# Sweeps are slow if a round leaves more than this share of the change.
_SLOW = 0.3
# BiCGStab is of use once the flows are of about the right size: when a round changes none by more than this share.
_ROUGHLY_RIGHT = 0.3
# What BiCGStab may leave of the residual, and its most iterations.
_KRYLOV_SHARE = 1e-7
_KRYLOV_ITERATIONS = 500
# One correction may not shrink a flow by more than this factor, so that flows stay positive.
_LEAST_FACTOR = 1e-3
# A smaller flow has lost digits, or is about to.
_LEAST_FLOW = 1e-280
# Beside one for each term of its sum, a residual is off by this many roundoffs.
_ROUNDOFFS = 4


class _Groups(NamedTuple):
    """The group of each state, and the jumps that go from one group to another."""

    labels: Ints
    crossing: moves.Moves


def iterated_weights(chain: Rows, weigh: Callable[[Rows], Wides]) -> Floats | None:
    """(S,) stationary weights of an irreducible chain, or None if unproved. `weigh` solves the chain of its groups."""
    # Upstream first along the likely moves, so that one sweep carries a flow a long way.
    places = chain.states - 1 - np.argsort(graph.upstream_order(graph.predecessors(chain, LIKELY), np.empty(0, int)))
    sources, targets, probabilities = moves.of_chain(chain).between_states()
    sources = places[sources]
    leaving = np.bincount(sources, probabilities, chain.states)
    jumps = moves.Moves(sources, places[targets], probabilities / leaving[sources])
    labels = _first_groups(jumps, chain.states)
    entering = jumps.reversed().matrix(chain.states)
    flows = np.ones(chain.states)
    with np.errstate(all="ignore"), one_blas_thread():
        for _ in range(1 + _MOST_SPLITS):
            groups = _Groups(labels, jumps.where(labels[jumps.sources] != labels[jumps.targets]))
            flows = _settled_flows(entering, flows, groups, weigh)
            if not flows.min() > _LEAST_FLOW:
                break
            error, lyapunov = _relative_error(entering, flows, groups)
            if error <= _ACCEPTED:
                return np.asarray(flows / leaving)[places]
            levels = _levels(lyapunov)
            if not levels.any():
                break
            _, labels = np.unique(labels + chain.states * levels, return_inverse=True)
    return None


def _first_groups(jumps: moves.Moves, states: int) -> Ints:
    """(S,) labels. A group is a class that only rare jumps leave, with the states whose likeliest way leads into it."""
    from scipy.sparse.csgraph import dijkstra

    common = jumps.where(jumps.probabilities >= _RARE * moves.greatest(jumps, states)[jumps.sources])
    labels = moves.closed_classes(common.chain(states))
    if labels.max() == 0:
        return np.zeros(states, np.int64)
    lengths = common.reversed().matrix(states)
    lengths.data = _SURE_LENGTH + np.abs(np.log(lengths.data))
    cores = np.flatnonzero(labels != moves.TRANSIENT)
    *_, nearest = dijkstra(lengths, indices=cores, min_only=True, return_predecessors=True)
    return np.asarray(labels[nearest])


def _levels(lyapunov: Floats) -> Ints:
    """(S,): how many wide gaps in the sizes of W lie below each state's."""
    sizes = np.abs(lyapunov)
    ascending = np.sort(sizes)
    return np.searchsorted(ascending[:-1][np.diff(ascending) > _GAP * ascending[-1]], sizes)


def _settled_flows(entering: Sparse, flows: Floats, groups: _Groups, weigh: Callable[[Rows], Wides]) -> Floats:
    """The best that can be made of some `flows`. It stops if any is too small for a float."""
    nothing = np.zeros(len(flows))
    stalls = Stalls()
    change = np.inf
    sweeps = _FIRST_SWEEPS
    needs_help = False
    corrections = 0
    while stalls.count < _MOST_STALLS and corrections < _MOST_CORRECTIONS:
        before = flows
        if needs_help:
            flows = flows * _correction(entering, flows, groups)
            corrections += 1
        for _ in range(_FIRST_SWEEPS if needs_help else sweeps):
            flows = _DAMPING * flows + (1 - _DAMPING) * _swept(entering, nothing, flows)
        if not flows.min() > _LEAST_FLOW:
            break
        flows = _reweighed(flows, groups, weigh)
        latest = float(np.abs(np.log(flows / before)).max())
        if latest > _SLOW * change:
            needs_help = latest < _ROUGHLY_RIGHT or (sweeps == _MOST_SWEEPS and not needs_help)
            sweeps = min(2 * sweeps, _MOST_SWEEPS)
        change = latest
        stalls.record(change)
        if change <= (_NEARLY_SETTLED if stalls.count else _SETTLED):
            break
    return flows


def _reweighed(flows: Floats, groups: _Groups, weigh: Callable[[Rows], Wides]) -> Floats:
    """The flows, with a mean of 1, and each group's scaled so that as much enters it as leaves."""
    labels, (sources, targets, probabilities) = groups
    if len(sources):
        totals = np.bincount(labels, flows)
        rates = probabilities * flows[sources] / totals[labels[sources]]
        between = moves.Moves(labels[sources], labels[targets], rates).chain(len(totals))
        # A rate that underflows would cut the chain of groups in two. Flows of 0 say that there is no answer.
        masses = shares(weigh(between)) if rates.min() > 0 else np.zeros(len(totals))
        flows = flows * (masses / totals)[labels]
    return np.asarray(flows / flows.mean())


def _correction(entering: Sparse, flows: Floats, groups: _Groups) -> Floats:
    """(S,) factors that take the flows nearer to balance."""
    reversal, residuals = _error_equations(entering, flows, groups)
    errors = _solved(reversal, residuals, _KRYLOV_SHARE * float(np.linalg.norm(residuals)))
    return np.maximum(1 + errors, _LEAST_FACTOR)


def _relative_error(entering: Sparse, flows: Floats, groups: _Groups) -> tuple[float, Floats]:
    """The most that a flow can be off, as a share of itself, from what the heaviest in each group imply; and W."""
    reversal, residuals = _error_equations(entering, flows, groups)
    rounding = (np.diff(reversal.indptr) + _ROUNDOFFS) * ROUNDOFF
    to_cover = np.abs(residuals) + rounding
    lyapunov = _solved(reversal, to_cover, float(to_cover.min()) / 2)
    covered = float(((lyapunov - reversal @ lyapunov - 2 * rounding * lyapunov.max()) / to_cover).min())
    if not (lyapunov.min() > 0 and covered > 0):
        return np.inf, lyapunov
    return float(lyapunov.max()) / covered, lyapunov


def _error_equations(entering: Sparse, flows: Floats, groups: _Groups) -> tuple[Sparse, Floats]:
    """R and residuals / y. Both are 0 in the rows of the flows that are held fixed."""
    from scipy import sparse

    heaviest = np.zeros(int(groups.labels.max()) + 1)
    np.maximum.at(heaviest, groups.labels, flows)
    candidates = np.flatnonzero(flows == heaviest[groups.labels])
    _, firsts = np.unique(groups.labels[candidates], return_index=True)
    is_free = ~graph.mask(candidates[firsts], len(flows))
    reversal = sparse.diags_array(is_free / flows) @ entering @ sparse.diags_array(flows)
    return reversal, is_free * (entering @ flows / flows - 1)


def _solved(reversal: Sparse, right: Floats, residual: float) -> Floats:
    """An attempt at the e with (I - R) e = `right`, to within `residual`."""
    from scipy.sparse.linalg import LinearOperator, bicgstab

    size = float(np.abs(right).max())  # Scaled out, since BiCGStab takes small numbers for a breakdown.
    if size == 0:
        return right
    system = LinearOperator(reversal.shape, lambda vector: vector - reversal @ vector, dtype=float)
    nothing = np.zeros(len(right))
    sweep = LinearOperator(reversal.shape, lambda vector: _swept(reversal, vector, nothing), dtype=float)
    # A constant `right` is all but in the null space of the whole chain, which breaks BiCGStab down. A start that has
    # no pattern avoids that.
    start = np.random.default_rng(0).random(len(right))
    result, _ = bicgstab(system, right / size, start, rtol=0, atol=residual / size, maxiter=_KRYLOV_ITERATIONS, M=sweep)
    return np.asarray(size * np.nan_to_num(result, posinf=0, neginf=0))


def _swept(matrix: Sparse, right: Floats, guess: Floats) -> Floats:
    """One Gauss-Seidel sweep for  x = right + matrix x."""
    result = guess.copy()
    indptr, columns = (part.view(f"u{part.itemsize}") for part in (matrix.indptr, matrix.indices))
    _sweep(indptr, columns, matrix.data, right, result)
    return result


@kernel
def _sweep(indptr: Array, columns: Array, entries: Floats, right: Floats, result: Floats) -> None:
    for row in range(unsigned(len(result))):
        total = right[row]
        for entry in range(indptr[row], indptr[row + 1]):
            total += entries[entry] * result[columns[entry]]
        result[row] = total
