"""`solve`: the optimum of a model, by whichever method suits it."""

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies
from rltoolkit.solvers.horizon import backward_induction
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.device import bellman_on
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.tolerance import tolerance_of
from rltoolkit.solvers.optimum import optimum
from rltoolkit.solvers.policies import InitialValues
from rltoolkit.solvers.soft.backup import SoftBellman, soft_bellman
from rltoolkit.solvers.soft.optimum import soft_optimum
from rltoolkit.solvers.solution import Solution, package, warn_if_unfinished


def solve(
    mdp: MDP,
    *,
    tolerance: float | None = None,
    horizon: int | None = None,
    temperature: float | None = None,
    max_iterations: int | None = None,
    initial_values: InitialValues = None,
    progress: Reporter = True,
    device: str = "cpu",
) -> Solution:
    """The optimal values and policy, by a method chosen from how the model is seen to converge.

    Args:
        tolerance: The largest error allowed in any value. By default 1e-6, or ten digits of large values.
        horizon: Plan for this many steps, by backward induction.
        temperature: Solve the soft Bellman equation V = t log sum_a exp(Q / t), whose policy is the softmax in
            `probabilities`. It is in the units of the rewards, and 0 is the plain optimum.
        max_iterations: Stop, with a warning, after this many full backups.
        initial_values: (S,) values, a dict of them or a `Solution` to start from. With a horizon: those at the end.
        progress: False for silence, or a function of (iterations, residual).
        device: "cuda" for a GPU, through CuPy.
    """
    allowed = tolerance_of(tolerance)
    start = policies.first_values(policies.check_model(mdp), initial_values)
    if temperature is not None:
        temperature = checks.number("temperature", temperature, 0) or None
    bellman = _operator(mdp, horizon, temperature, device)
    with Meter(max_iterations, progress) as meter:
        if horizon is not None:
            steps = checks.whole("horizon", horizon, 0)
            solution = backward_induction(mdp, bellman, steps, start, allowed, meter, temperature)
        elif isinstance(bellman, SoftBellman):
            answer = soft_optimum(bellman, allowed, start, meter, mdp.describe)
            solution = package(mdp, answer, meter.iterations, temperature)
        else:
            answer = optimum(bellman, allowed, start, meter, mdp.describe)
            solution = package(mdp, answer, meter.iterations)
    return warn_if_unfinished(solution, tolerance, meter)


def _operator(mdp: MDP, horizon: int | None, temperature: float | None, device: str) -> Bellman:
    if device != "cpu" and mdp.discount == 1 and horizon is None:
        raise InputError(f"Device {device!r} solves discounted and finite-horizon problems. At discount 1, use 'cpu'.")
    if temperature is None:
        return bellman_on(device, mdp.own_rows, mdp.discount)
    if device != "cpu":
        raise InputError(f"Device {device!r} has no soft backup. With a temperature, use 'cpu'.")
    return soft_bellman(mdp, temperature)
