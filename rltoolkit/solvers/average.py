"""The best average reward a step, for tasks that never end.

The gain g and bias h solve  g + h(s) = max_a r(s, a) + sum_s' P(s' | s, a) h(s').  For any h at all, the
optimal gain of every state lies between the least and the greatest of T h - h (Odoni's bounds). Three methods
propose an h, each taking over where the last is too slow:

1. Relative value iteration, where the model mixes quickly.
2. The vanishing discount: as the discount nears 1, V - V(0) nears h, and (1 - discount) V nears g. Unlike policy
   iteration on the gain itself, it is not thrown by a passing policy that all but splits the model in two.
3. The same in long decimals, where even the best policy does that.
"""

import decimal
import math
import warnings
from dataclasses import dataclass, field

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints, last, read_only
from rltoolkit.core.errors import ConvergenceWarning, InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import follow
from rltoolkit.solvers import policies
from rltoolkit.solvers.numerics.bellman import Backup, Bellman, row_values
from rltoolkit.solvers.numerics.bounds import NEAREST, ROUNDOFF, advantages
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.search import search
from rltoolkit.solvers.numerics.tolerance import Tolerance, tolerance_of
from rltoolkit.solvers.precise import iteration
from rltoolkit.solvers.precise.arithmetic import FULL_BUDGET, Arithmetic, Budget, TooCostly
from rltoolkit.solvers.solution import BaseSolution

# The gain is sought to this share of the tolerance, which leaves the bias about as accurate as the tolerance.
_AIM = 0.01
# Keeping this share of the old values stops a periodic chain from cycling.
_DAMPING = 0.25
# Relative value iteration gives up unless this many sweeps divide its error by this much.
_PATIENCE = 40
_EXPECTED_FALL = 3
# 1 - discount, for each round of the vanishing discount. A repeat refines the round before.
_LEAKS = (1e-6, 1e-8, 1e-10, 1e-10, 1e-12, 1e-12)
# The share of its error that such a round leaves unsolved.
_FORCING = 1e-6
# It need never go below this share of the tolerance, which is safely within the aim.
_ROUND_AIM = _AIM / 4


@dataclass(frozen=True, eq=False)
class AverageSolution(BaseSolution):
    """The best average reward (or cost) a step, and a policy that earns it. It offers all that a `Solution` does.

    Attributes:
        gain: The best average from the model's start. `gains` has that from each state.
        bias: (S,): how much more each state earns in total than state 0, beyond their gains. These are its `values`.
        error_bound: No gain is further than this from the best, and the policy's are within twice this.
    """

    gain: float
    bias: Floats
    policy: Ints
    error_bound: float | None
    iterations: int
    converged: bool
    mdp: MDP = field(repr=False)
    # Where the model has several end components: each state's gain, and the rows that do not lower it.
    _gains: Floats | None = field(default=None, repr=False)
    _keeps_gain: Bools | None = field(default=None, repr=False)

    @property
    def gains(self) -> Floats:
        """(S,): the best average from each state."""
        if self._gains is None:
            return read_only(np.full(len(self.bias), self.gain))
        return self._gains

    @property
    def values(self) -> Floats:
        return self.bias

    @property
    def discount(self) -> float:
        """The model's own is ignored."""
        return 1.0

    def _q_by_row(self, step: int) -> Floats:
        """r - g + P h, whose best is h. A row that lowers the gain loses without limit."""
        rows = self.mdp.rows
        q = row_values(rows, 1.0, self.mdp.sign * self.bias) - self.mdp.sign * self.gains[rows.owners()]
        if self._keeps_gain is None:
            return q
        return np.where(self._keeps_gain, q, -np.inf)

    def _margin(self) -> float:
        return super()._margin() / _AIM


@dataclass(frozen=True)
class _Estimate:
    """A `bias`, its greedy `policy`, and the (S,) `gains` T h - h, each of which may be off by `rounding`."""

    bias: Floats
    policy: Array
    gains: Floats
    rounding: float

    @property
    def gain(self) -> float:
        return float(self.gains.min() + self.gains.max()) / 2

    @property
    def spread(self) -> float:
        return float(np.ptp(self.gains)) / 2

    @property
    def bound(self) -> float:
        return self.spread + self.rounding

    def is_settled(self, tolerance: Tolerance) -> bool:
        return self.spread <= max(_AIM * tolerance.absolute, self.rounding)

    def meets(self, tolerance: Tolerance) -> bool:
        return tolerance.is_met(self.bound, np.array([self.gain]))


def solve_average(
    mdp: MDP, *, tolerance: float | None = None, max_iterations: int | None = None, progress: Reporter = True
) -> AverageSolution:
    """The gain and bias of a model whose optimal gain is the same in every state. Its discount is ignored."""
    allowed = tolerance_of(tolerance)
    rows = policies.check_model(mdp).rows
    if rows.ends.any():
        raise InputError(
            f"Episodes can end in {mdp.describe(int(rows.owners()[rows.ends.argmax()]))}, so there is no long-run "
            "average to optimise. Use solve at discount 1, or lead back to the start."
        )
    with Meter(max_iterations, progress) as meter:
        best = _relative_value_iteration(Bellman(rows, 1.0), allowed, meter)
        best = _vanishing_discount(mdp, best, allowed, meter)
        if not best.meets(allowed) and not meter.spent:
            best = _in_decimals(mdp, best, allowed, meter)
    if not np.isfinite(best.bias).all():
        raise InputError(
            "The bias is too large for floating point: the model mixes too slowly. Use a discount below 1."
        )
    converged = best.meets(allowed)
    if not converged:
        _report_unfinished(best, meter)
    bias = mdp.sign * (best.bias - best.bias[0]) + 0.0
    policy = mdp.actions_of(best.policy)
    gain = mdp.sign * best.gain + 0.0
    return AverageSolution(gain, read_only(bias), read_only(policy), best.bound, meter.iterations, converged, mdp)


def _estimate(bias: Floats, backup: Backup) -> _Estimate:
    return _Estimate(bias, backup.policy, backup.values - bias, backup.rounding)


def _relative_value_iteration(bellman: Bellman, tolerance: Tolerance, meter: Meter) -> _Estimate:
    """h <- T h - (T h)(0), damped, for as long as that is quick."""
    bias = np.zeros(bellman.rows.states)
    spreads = []
    while True:
        backup = bellman(bias)
        spreads.append(bellman.spread(backup))
        meter.count(spreads[-1])
        slow = len(spreads) > _PATIENCE and spreads[-1] > spreads[-1 - _PATIENCE] / _EXPECTED_FALL
        if slow or meter.spent or spreads[-1] <= max(_AIM * tolerance.absolute, backup.rounding):
            return _estimate(bias, backup)
        bias = _DAMPING * bias + (1 - _DAMPING) * (backup.values - backup.values[0])


def _vanishing_discount(mdp: MDP, best: _Estimate, tolerance: Tolerance, meter: Meter) -> _Estimate:
    """Each round solves for what the bias lacks: the discounted optimum of r + P h - h - g."""
    rows = mdp.rows
    bellman = Bellman(rows, 1.0, skip=False)
    latest = best
    for leak in _LEAKS:
        if best.is_settled(tolerance) or meter.spent:
            break
        # The gain where the policy spends its time, so that the correction has no part that grows as 1 / leak.
        shortfalls = rows._replace(rewards=advantages(rows, 1.0, latest.bias, NEAREST) - np.median(latest.gains))
        goal = max(_FORCING * latest.spread, _ROUND_AIM * tolerance.absolute)
        correction = search(Bellman(shortfalls, 1 - leak), np.zeros(rows.states), goal, meter).values
        bias = latest.bias + (correction - np.median(correction))
        latest = _estimate(bias, bellman(bias))
        _refuse_if_gains_differ(mdp, latest, tolerance)
        best = min(best, latest, key=lambda estimate: estimate.bound)
    return best


def _in_decimals(mdp: MDP, best: _Estimate, tolerance: Tolerance, meter: Meter) -> _Estimate:
    """The discount 1 - 10^-k, for ever larger k, until episodes outlast the time that any policy takes to mix."""
    budget = Budget(FULL_BUDGET, meter.tick)
    longest = iteration.log_longest_episode(mdp.rows)
    policy = best.policy
    places = iteration.SPARE_DIGITS
    while True:
        try:
            latest = _nearly_undiscounted(mdp, policy, places, budget)
        except TooCostly:
            return best
        _refuse_if_gains_differ(mdp, latest, tolerance)
        best = min(best, latest, key=lambda estimate: estimate.bound)
        if latest.is_settled(tolerance) or places > math.ceil(longest) + iteration.SPARE_DIGITS:
            return best
        policy = latest.policy
        places *= iteration.DIGITS_GROWTH


def _nearly_undiscounted(mdp: MDP, policy: Array, places: int, budget: Budget) -> _Estimate:
    """The estimate from the optimum at the discount 1 - 10^-places, by policy iteration from `policy`."""
    arithmetic = Arithmetic(2 * places + iteration.SPARE_DIGITS)
    with arithmetic.context():
        leak = decimal.Decimal(f"1e-{places}")
        step = last(iteration.evaluations(mdp.rows, leak, policy, arithmetic, budget))
        values = step.chain.values
        gains = (leak * values).astype(float)
        rounding = float(leak * step.chain.errors.max() + step.doubt) + 2 * ROUNDOFF * float(np.abs(gains).max())
        return _Estimate((values - values[0]).astype(float), step.policy, gains, rounding)


def _refuse_if_gains_differ(mdp: MDP, estimate: _Estimate, tolerance: Tolerance) -> None:
    """Odoni's bounds hold within any set of states that is never left, which can prove two gains different."""
    gains = estimate.gains
    best = int(gains.argmax())
    worst = int(gains.argmin())
    after_worst = graph.reachable(mdp.rows, graph.mask(np.array([worst]), mdp.n_states))
    after_best = graph.reachable(follow(mdp.rows, estimate.policy), graph.mask(np.array([best]), mdp.n_states))
    at_most = gains[after_worst].max()
    at_least = gains[after_best].min()
    if at_least - at_most > tolerance.allowed(gains) + 2 * estimate.rounding:
        raise InputError(
            f"The optimal gain depends on the start: {mdp.sign * at_least + 0.0:.5g} from {mdp.describe(best)}, but "
            f"{mdp.sign * at_most + 0.0:.5g} from {mdp.describe(worst)}. Solve the parts apart, or use a discount."
        )


def _report_unfinished(best: _Estimate, meter: Meter) -> None:
    """A cap or a tolerance of the user's own gets a warning. A gain that could not be found is refused."""
    if not meter.spent and not best.meets(tolerance_of(None)):
        raise InputError(
            f"The gain cannot be found more nearly than {best.bound:.2g}: the model mixes too slowly for floating "
            "point, and is too large for longer numbers. Use a discount below 1, or a larger tolerance."
        )
    cause = "the iteration cap" if meter.spent else "the limit of floating point"
    warnings.warn(f"Stopped at {cause}, with the gain known to {best.bound:.2g}.", ConvergenceWarning, stacklevel=3)
