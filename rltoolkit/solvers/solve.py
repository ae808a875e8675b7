"""`solve`: the optimum of a model, by whichever method suits it."""

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies
from rltoolkit.solvers.horizon import backward_induction
from rltoolkit.solvers.numerics.device import bellman_on
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.tolerance import tolerance_of
from rltoolkit.solvers.optimum import optimum
from rltoolkit.solvers.policies import InitialValues
from rltoolkit.solvers.solution import Solution, package, warn_if_unfinished


def solve(
    mdp: MDP,
    *,
    tolerance: float | None = None,
    horizon: int | None = None,
    max_iterations: int | None = None,
    initial_values: InitialValues = None,
    progress: Reporter = True,
    device: str = "cpu",
) -> Solution:
    """The optimal values and policy, by a method chosen from how the model is seen to converge.

    Args:
        tolerance: The largest error allowed in any value. By default 1e-6, or ten digits of large values.
        horizon: Plan for this many steps, by backward induction.
        max_iterations: Stop, with a warning, after this many full backups.
        initial_values: (S,) values or a `Solution` to start from. With a horizon: the values at the end.
        progress: False for silence, or a function of (iterations, residual).
        device: "cuda" for a GPU, through CuPy.
    """
    allowed = tolerance_of(tolerance)
    start = policies.first_values(policies.check_model(mdp), initial_values)
    if device != "cpu" and mdp.discount == 1 and horizon is None:
        raise InputError(f"Device {device!r} solves discounted and finite-horizon problems. At discount 1, use 'cpu'.")
    bellman = bellman_on(device, mdp.rows, mdp.discount)
    with Meter(max_iterations, progress) as meter:
        if horizon is not None:
            solution = backward_induction(mdp, bellman, checks.whole("horizon", horizon, 0), start, allowed, meter)
        else:
            answer = optimum(bellman, allowed, start, meter, mdp.describe)
            solution = package(mdp, answer, meter.iterations)
    return warn_if_unfinished(solution, tolerance, meter)
