"""The best average reward a step, for tasks that never end.

The gain g and bias h solve  g + h(s) = max_a r(s, a) + sum_s' P(s' | s, a) h(s').  For any h at all, the
optimal gain of every state lies between the least and the greatest of T h - h (Odoni's bounds).
"""

import warnings
from dataclasses import dataclass, field

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Array, Floats, Ints, read_only
from rltoolkit.errors import ConvergenceWarning, InputError
from rltoolkit.finite import graph, policies
from rltoolkit.finite.bellman import Backup, Bellman, row_values
from rltoolkit.finite.meter import Meter, Reporter
from rltoolkit.finite.model import MDP
from rltoolkit.finite.rows import Rows, follow


@dataclass(frozen=True, eq=False)
class AverageSolution:
    """`gain` is within `error_bound` of the best average reward (or cost), and the policy's within twice that.

    `bias` is (S,): how much more it is worth in total to start in each state than in state 0.
    """

    gain: float
    bias: Floats
    policy: Ints
    error_bound: float
    iterations: int
    converged: bool
    mdp: MDP = field(repr=False)


def solve_average(
    mdp: MDP, *, tolerance: float = 1e-6, max_iterations: int | None = None, progress: Reporter = True
) -> AverageSolution:
    """The gain and bias of a model whose optimal gain is the same in every state. Its discount is ignored."""
    tolerance, rows = checks.positive("tolerance", tolerance), policies.check_model(mdp).rows
    if rows.ends.any():
        raise InputError(
            f"Episodes can end in {mdp.describe(int(rows.ends.argmax()) // mdp.n_actions)}, so there is no long-run "
            "average to optimise. Use solve at discount 1, or lead back to the start."
        )
    bellman = Bellman(rows, 1.0)
    with Meter(max_iterations, progress) as meter:
        backup = _relative_value_iteration(bellman, tolerance, meter)
        if bellman.spread(backup) > max(tolerance / 100, backup.rounding) and not meter.spent:
            backup = _policy_iteration(mdp, backup.policy, tolerance, meter)
    bound = bellman.spread(backup) + backup.rounding
    if bound > tolerance:
        cause = "the iteration cap" if meter.spent else "the limit of floating point"
        warnings.warn(f"Stopped at {cause}, with the gain known to {bound:.2g}.", ConvergenceWarning, stacklevel=2)
    gain, bias = (mdp.sign * (backup.low + backup.high) / 2, mdp.sign * (backup.values - backup.values[0]) + 0.0)
    policy = np.subtract(backup.policy, rows.first[:-1], dtype=np.int64)
    return AverageSolution(gain, read_only(bias), read_only(policy), bound, meter.iterations, bound <= tolerance, mdp)


def _relative_value_iteration(bellman: Bellman, tolerance: float, meter: Meter) -> Backup:
    """Sweep while that is quick. Keeping a quarter of the old values stops a periodic chain from cycling."""
    bias, spreads = np.zeros(bellman.rows.states), []
    while True:
        backup = bellman(bias)
        spreads.append(bellman.spread(backup))
        meter.count(spreads[-1])
        slow = len(spreads) > 40 and spreads[-1] > spreads[-41] / 3
        if slow or meter.spent or spreads[-1] <= max(tolerance / 100, backup.rounding):
            return backup
        bias = 0.25 * bias + 0.75 * (backup.values - backup.values[0])


def _policy_iteration(mdp: MDP, policy: Array, tolerance: float, meter: Meter) -> Backup:
    """Howard's multichain method: improve the gain where possible, and else the bias."""
    rows, seen = mdp.rows, set()
    moves = rows._replace(rewards=np.where(rows.rewards > -np.inf, 0.0, -np.inf))
    while True:
        gain, bias = _evaluate(follow(rows, policy))
        seen.add(hash(policy.tobytes()))
        reachable, noise = row_values(moves, 1.0, gain), 1e-11 * np.abs(gain).max()
        by_gain = Bellman(moves, 1.0)(gain)
        improved = np.where(by_gain.values > reachable[policy] + noise, by_gain.policy, policy)
        if (improved == policy).all():
            keeps_gain = reachable >= np.repeat(reachable[policy], mdp.n_actions) - noise
            by_bias = Bellman(graph.restrict(rows, keeps_gain), 1.0)(bias)
            improved = np.where(by_bias.values > gain + bias + 16 * by_bias.rounding, by_bias.policy, policy)
        backup = Bellman(rows, 1.0)(bias)
        meter.count(backup.high - backup.low)
        if meter.spent:
            return backup
        if hash(improved.tobytes()) in seen:
            break
        policy = improved
    if gain.max() - gain.min() > tolerance + noise:
        best, worst = int(gain.argmax()), int(gain.argmin())
        raise InputError(
            f"The optimal gain depends on the start: {mdp.sign * gain[best]:.6g} from {mdp.describe(best)}, but "
            f"{mdp.sign * gain[worst]:.6g} from {mdp.describe(worst)}. Solve the parts apart, or use a discount."
        )
    return backup


def _evaluate(chain: Rows) -> tuple[Floats, Floats]:
    """The gain and bias of a chain, with the bias 0 in one state of each closed class."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    labels, closed = graph.end_components(chain, np.ones(chain.states, np.bool_))
    recurrent, transient = np.flatnonzero(closed), np.flatnonzero(~closed)
    _, anchors, classes = np.unique(labels[recurrent], return_index=True, return_inverse=True)
    system, count = sparse.eye_array(chain.states, format="csr") - chain.matrix(), len(recurrent)
    # Each anchor's bias is known to be 0, so its column is free to carry the gain of its class.
    others = sparse.diags_array(np.where(graph.mask(anchors, count), 0.0, 1.0))
    gains = sparse.csr_array((np.ones(count), (np.arange(count), anchors[classes])), shape=(count, count))
    unknowns = splu((system[recurrent][:, recurrent] @ others + gains).tocsc()).solve(chain.rewards[recurrent])
    gain, bias = np.zeros(chain.states), np.zeros(chain.states)
    gain[recurrent], bias[recurrent] = unknowns[anchors[classes]], others @ unknowns
    if len(transient):
        passing, inflow = splu(system[transient][:, transient].tocsc()), chain.matrix()[transient]
        gain[transient] = gain[recurrent[0]] if len(anchors) == 1 else passing.solve(inflow @ gain)
        bias[transient] = passing.solve(chain.rewards[transient] - gain[transient] + inflow @ bias)
    return gain, bias
