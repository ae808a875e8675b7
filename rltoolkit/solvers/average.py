"""The best average reward a step, for tasks that never end.

Each state s has a gain g(s), the best average from there, and a bias h(s), what it earns in total beyond that:

    g(s) = max_a sum_s' P(s' | s, a) g(s')
    g(s) + h(s) = max_a r(s, a) + sum_s' P(s' | s, a) h(s'),   over the actions that attain the first max

In most models the gain is one number, which `gain/estimate.py` finds. `gain/multichain.py` is for the others.
"""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints, read_only
from rltoolkit.core.errors import ConvergenceWarning, InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers import policies
from rltoolkit.solvers.explaining.explanation import Lookahead
from rltoolkit.solvers.gain import multichain
from rltoolkit.solvers.gain.estimate import AIM, Parts, relative_value_iteration, settled
from rltoolkit.solvers.gain.multichain import LongRun
from rltoolkit.solvers.numerics.bellman import row_values
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.tolerance import Tolerance, tolerance_of
from rltoolkit.solvers.precise.arithmetic import FULL_BUDGET, Budget
from rltoolkit.solvers.solution import BaseSolution

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class AverageSolution(BaseSolution):
    """The best average reward (or cost) a step, and a policy that earns it. It offers all that a `Solution` does.

    Attributes:
        gain: The best average from the model's start. `gains` has that from each state.
        bias: (S,): how much more each state earns in total than state 0, beyond their gains. These are its `values`.
        error_bound: No gain is further than this from the best, and the policy's are within twice this. It is None
            where the best way to an end component has no proof, as a value at discount 1 may not.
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

    def to_frame(self) -> "pd.DataFrame":
        """A table with the columns state, action and value, and also gain if that depends on the start."""
        frame = super().to_frame()
        if np.ptp(self.gains) > 0:
            frame["gain"] = self.gains
        return frame

    @property
    def _value_title(self) -> str:
        return "bias"

    def _facts(self) -> dict[str, object]:
        facts: dict[str, object] = {f"average {'cost' if self.mdp.minimize else 'reward'} a step": self.gain}
        if self._gains is not None:
            facts["from other starts"] = f"{self._gains.min():.6g} to {self._gains.max():.6g}"
        return facts

    def _lookahead(self, state: int, step: int) -> Lookahead:
        gain = self.gain if self._gains is None else float(self._gains[state])
        return Lookahead(self.bias, 1.0, margin=self._margin(), gain=gain, keeps_gain=self._keeps_gain)

    def _q_by_row(self, step: int) -> Floats:
        """r - g + P h, whose best is h. A row that lowers the gain loses without limit."""
        rows = self.mdp.rows
        q = row_values(rows, 1.0, self.mdp.sign * self.bias) - self.mdp.sign * self.gains[rows.owners()]
        if self._keeps_gain is None:
            return q
        return np.where(self._keeps_gain, q, -np.inf)

    def _margin(self) -> float:
        return super()._margin() / AIM


def solve_average(
    mdp: MDP, *, tolerance: float | None = None, max_iterations: int | None = None, progress: Reporter = True
) -> AverageSolution:
    """The best gain from each state, a policy that earns them all, and its bias. The model's discount is ignored."""
    allowed = tolerance_of(tolerance)
    rows = policies.check_model(mdp).rows
    if rows.ends.any():
        raise InputError(
            f"Episodes can end in {mdp.describe(int(rows.owners()[rows.ends.argmax()]))}, so there is no long-run "
            "average to optimise. Use solve at discount 1, or lead back to the start."
        )
    with Meter(max_iterations, progress) as meter:
        best = _long_run(rows, allowed, meter)
    multichain.refuse_if_too_large(best.bias)
    converged = allowed.is_met(best.error, best.gains)
    if not converged:
        _report_unfinished(best, meter)
    gains = read_only(mdp.sign * best.gains + 0.0)
    is_constant = np.ptp(gains) == 0
    return AverageSolution(
        gain=float(gains[0] if is_constant else mdp.start @ gains),
        bias=read_only(mdp.sign * (best.bias - best.bias[0]) + 0.0),
        policy=read_only(mdp.actions_of(best.policy)),
        error_bound=best.error if best.is_proved else None,
        iterations=meter.iterations,
        converged=converged,
        mdp=mdp,
        _gains=None if is_constant else gains,
        _keeps_gain=best.keeps_gain,
    )


def _long_run(rows: Rows, tolerance: Tolerance, meter: Meter) -> LongRun:
    """Most models settle quickly on one gain, so the others' end components are looked for only after that fails."""
    budget = Budget(FULL_BUDGET, meter.tick)
    estimate = relative_value_iteration(Parts(rows, np.zeros(1, np.int64)), tolerance, meter)
    if not estimate.is_settled(tolerance) and not meter.spent:
        components = multichain.end_components(rows)
        if len(components.parts.starts) > 1:
            alone = settled(relative_value_iteration(components.parts, tolerance, meter), tolerance, meter, budget)
            return multichain.best_of(rows, components, alone, tolerance)
    estimate = settled(estimate, tolerance, meter, budget)
    return LongRun(estimate.parts.by_state(estimate.gains), estimate.bias, estimate.policy, estimate.bound)


def _report_unfinished(best: LongRun, meter: Meter) -> None:
    """A cap or a tolerance of the user's own gets a warning. A gain that could not be found is refused."""
    if not meter.spent and not tolerance_of(None).is_met(best.error, best.gains):
        raise InputError(
            f"The gain cannot be found more nearly than {best.error:.2g}: the model mixes too slowly for floating "
            "point, and is too large for longer numbers. Use a discount below 1, or a larger tolerance."
        )
    cause = "the iteration cap" if meter.spent else "the limit of floating point"
    warnings.warn(f"Stopped at {cause}, with the gain known to {best.error:.2g}.", ConvergenceWarning, stacklevel=3)
