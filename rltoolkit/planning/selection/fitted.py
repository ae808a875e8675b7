"""Fitted value iteration with no tuning: try a few ways to set it up, cheapest first, and keep the best.

What is chosen is where the states lie, the features unless they are given, and the reward if `shaping` is "auto".
Every other option holds for every candidate.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rltoolkit.approximation.feature_maps import MAX_FEATURES
from rltoolkit.approximation.features import Radial, basis_for
from rltoolkit.approximation.regressors import Approximator
from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.compiled import kernel, one_blas_thread
from rltoolkit.core.errors import DivergenceError
from rltoolkit.planning.bounds import Box
from rltoolkit.planning.convergence import Convergence
from rltoolkit.planning.discretization import Lattice, tabulate
from rltoolkit.planning.fitted_value_iteration import value_functions
from rltoolkit.planning.lookahead import Lookahead
from rltoolkit.planning.options import Features, Regressor, default_features, is_automatic
from rltoolkit.planning.sampling import sample_states, sample_successors
from rltoolkit.planning.selection import regions, shaping, sweeping
from rltoolkit.planning.selection.search import Plan, best_of, describe, luckiest
from rltoolkit.planning.selection.shaping import Shaping, check_shaping
from rltoolkit.planning.selection.task import Task
from rltoolkit.planning.working import FittedIteration, GridSweep, Iterate
from rltoolkit.simulation import rollouts
from rltoolkit.solvers.solution import q_values


@dataclass(frozen=True, kw_only=True)
class FittedOptions:
    """The options of `fitted_value_iteration_steps`, with the same defaults, and whether to shape the reward."""

    shaping: Shaping = "auto"
    discount: float = 0.99
    features: Features = "auto"
    regressor: Regressor = None
    states: int | Floats = 2000
    samples: int | None = None
    action_levels: int | None = None
    tolerance: float | None = None
    max_iterations: int | None = None

    def __post_init__(self) -> None:
        check_shaping(self.shaping)
        _convergence(self, rewards=np.zeros(1))  # It checks the options that it takes.
        _state_count(self)
        if self.samples is not None:
            checks.whole("samples", self.samples)

    @property
    def averages_noise(self) -> bool:
        return self.samples not in (None, 1)


@dataclass(frozen=True)
class Steering:
    """A fit on the shaped reward: it samples within `reach` of the target, and charges `effort` for acting."""

    reach: float
    effort: float


@dataclass(frozen=True)
class FittedSearch:
    """The settings of the search.

    Attributes:
        episodes: Episodes that judge a candidate. They run side by side, and take longer than a quadratic fit.
        patience: A fit whose change has set no new low for this many iterations is going round in circles.
        play_margins: To survive, the states are first sampled over these multiples of the range of random play.
        least_squares_draws: How many such samples least squares gets. Together they take as long as one grid.
        survival_steering: Gentle control first, since it best forgives an error in the model; then firmer ones.
        best_state_steering: Where the true reward is for arriving, effort is cheap.
        best_state_dimensions: Past this many coordinates, the search for the best state finds little.
        straying: The costs of states that stray far pass those of any sampled one, so on a shaped reward the alarm
            for divergence is set this many times higher.
        grid_dimensions: Up to this many coordinates, interpolated features are fine enough for any task.
        centred_grid_dimensions: To survive, only the middle must be fine, which allows more.
        grid_pairs_per_state: An interpolated fit needs no regression, so for each of `states` it can afford this
            many pairs of grid point and action.
        centred_points_per_state: Likewise for the centred grids, smallest first.
        most_grid_points: On one axis, more than this gains nothing.
        radial_count, radial_dimensions: Radial features where a grid is too large, and the most coordinates they suit.
    """

    episodes: int = 24
    patience: int = 150
    play_margins: tuple[float, ...] = (1.3, 1.5, 1.7)
    least_squares_draws: int = 7
    survival_steering: tuple[Steering, ...] = (Steering(0.2, 10.0), Steering(0.07, 1.0), Steering(0.2, 1.0))
    best_state_steering: tuple[Steering, ...] = (Steering(0.2, 0.3),)
    best_state_dimensions: int = 10
    straying: float = 1000.0
    grid_dimensions: int = 3
    centred_grid_dimensions: int = 4
    grid_pairs_per_state: int = 30
    centred_points_per_state: tuple[int, ...] = (4, 8, 16)
    most_grid_points: int = 501
    radial_count: int = 300
    radial_dimensions: int = 6


SEARCH = FittedSearch()
Candidate = Callable[[], Plan]


def fitted_plans(task: Task, options: FittedOptions, tried: list[Plan]) -> Iterator[Plan]:
    """The candidates, as `search.Candidates`. Only a shaped one can diverge, and it is then left out."""
    for candidate in _candidates(task, options, tried):
        try:
            with one_blas_thread():
                plan = candidate()
        except DivergenceError:
            continue
        yield plan
    if not tried:
        raise DivergenceError("Fitted value iteration diverged on the shaped reward. Try shaping='auto'.")


def _candidates(task: Task, options: FittedOptions, tried: list[Plan]) -> Iterator[Candidate]:
    may_shape = is_automatic(options.shaping)
    if options.shaping and not may_shape:
        yield from _shaped_candidates(task, options)
        return
    regressions = _regressions(task, options)
    yield next(regressions)
    if not task.is_survival and task.model.dimension > SEARCH.best_state_dimensions:
        may_shape = False
    # In a learned model, the true reward mostly fails because the ends are uncertain, which no other fit mends. And a
    # plan that makes for the best state shows the finer features what range they must cover.
    shape_sooner = task.is_learned or not task.is_survival
    if may_shape and shape_sooner:
        yield from _shaped_candidates(task, options)
    if task.thorough or (task.is_survival and not may_shape):
        yield from regressions
    if is_automatic(options.features) and options.regressor is None:
        yield from _finer_candidates(task, options, tried)
    if may_shape and not shape_sooner:
        yield from _shaped_candidates(task, options)


def _regressions(task: Task, options: FittedOptions) -> Iterator[Candidate]:
    """The given features or else quadratic ones, on each region in turn."""
    features = _first_features(task, options)
    if task.is_survival and np.ndim(options.states) == 0:
        draws = _draws(task, options, features)
        if task.is_learned:  # It has one try before the shaped reward does.
            yield partial(next, draws)
        yield partial(luckiest, draws)
    yield partial(_regression, task, options, features, task.box, "within the bounds", task.seed)


def _draws(task: Task, options: FittedOptions, features: Features) -> Iterator[Plan]:
    """A fit to a cliff depends on the luck of its sample, so there are several."""
    count = SEARCH.least_squares_draws if options.regressor is None else len(SEARCH.play_margins)
    seeds = rollouts.seeds(task.seed)
    for draw, margin in zip(range(count), itertools.cycle(SEARCH.play_margins)):
        region = f"over {margin:g} times the range of random play, draw {draw + 1}"
        yield _regression(task, options, features, regions.random_play_box(task, margin), region, next(seeds))


def _finer_candidates(task: Task, options: FittedOptions, tried: list[Plan]) -> Iterator[Candidate]:
    dimension = task.model.dimension
    count = _state_count(options)
    may_place_states = np.ndim(options.states) == 0
    if may_place_states and dimension <= SEARCH.grid_dimensions:
        box = regions.box_covering(task, best_of(tried).trial.visited)
        counts = _grid_counts(task, SEARCH.grid_pairs_per_state * count / len(task.actions))
        yield partial(_interpolation, task, options, regions.even_lattice(task, box, counts, interpolate=True), "even")
    if not task.thorough:
        return
    if may_place_states and task.is_survival and dimension <= SEARCH.centred_grid_dimensions:
        for points_per_state in SEARCH.centred_points_per_state:
            lattice = regions.centred_lattice(task, _grid_counts(task, points_per_state * count), interpolate=True)
            yield partial(_interpolation, task, options, lattice, "centred")
    elif SEARCH.grid_dimensions < dimension <= SEARCH.radial_dimensions and count > SEARCH.radial_count:
        yield partial(_regression, task, options, Radial(SEARCH.radial_count), task.box, "within the bounds", task.seed)


def _grid_counts(task: Task, size: float) -> list[int]:
    points = regions.odd_count(size, task.model.dimension)
    return [min(max(points, regions.FEWEST_POINTS), SEARCH.most_grid_points)] * task.model.dimension


def _shaped_candidates(task: Task, options: FittedOptions) -> Iterator[Candidate]:
    target = shaping.target_for(task)
    for steering in SEARCH.survival_steering if task.is_survival else SEARCH.best_state_steering:
        yield partial(_shaped_regression, task, options, target, steering)


def _regression(task: Task, options: FittedOptions, features: Features, box: Box, region: str, seed: int) -> Plan:
    """The lecture's algorithm, on the true reward."""
    rng = np.random.default_rng(seed)
    states, where = _states(options, box, region, rng)
    task.onlooker.hear(f"Sampling {len(states):,} states")
    successors = sample_successors(task.model, states, task.actions, task.samples(options.samples), rng)
    convergence = _convergence(options, successors.rewards)
    phi = basis_for(features, states, task.model.angles, task.seed)

    def clipped_maximum(q: Floats) -> Floats:
        """No target passes what a true value can be, so the values cannot diverge."""
        return _clipped_maximum(q, *convergence.possible_values)

    values = value_functions(states, successors, phi, convergence, options.regressor, task.seed, clipped_maximum)
    return _run_fit(task, options, states, values, convergence, [*_name_fit(features, options.regressor), where])


@kernel
def _clipped_maximum(q: Floats, least: float, most: float) -> Floats:
    """The (m,) maxima of (A, m) values, held between two limits."""
    best = np.full(q.shape[1], least)
    for action in range(len(q)):
        for state in range(len(best)):
            best[state] = min(max(best[state], q[action, state]), most)
    return best


def _shaped_regression(task: Task, options: FittedOptions, target: shaping.Target, steering: Steering) -> Plan:
    """The lecture's algorithm, on the cost of straying from the target."""
    rng = np.random.default_rng(task.seed)
    reach = steering.reach * target.scale
    states, where = _states(options, (target.state - reach, target.state + reach), f"at reach {steering.reach:g}", rng)
    task.onlooker.hear(f"Sampling {len(states):,} states")
    successors = shaping.shaped_successors(task, target, states, steering.effort, task.samples(options.samples), rng)
    convergence = _convergence(options, SEARCH.straying * successors.rewards)
    features = _first_features(task, options)
    phi = basis_for(features, states, task.model.angles, task.seed)
    maximum = shaping.max_over_strengths
    values = value_functions(states, successors, phi, convergence, options.regressor, task.seed, maximum)
    choices = [f"effort {steering.effort:g}", *_name_fit(features, options.regressor), where]
    return _run_fit(task, options, states, values, convergence, choices, target)


def _run_fit(
    task: Task,
    options: FittedOptions,
    states: Floats,
    values: Iterator[Approximator],
    convergence: Convergence,
    choices: list[str],
    target: shaping.Target | None = None,
) -> Plan:
    """Iterate to the end, in sight of any onlooker."""
    setup = ", ".join([shaping.describe_reward(target), *choices])
    for value in values:
        if task.onlooker.is_watching:
            iterate = FittedIteration(convergence.iterations, states, convergence.targets, value, setup=setup)
            task.onlooker.see(iterate, _policy(task, options, value, target))
    iterate = FittedIteration(convergence.iterations, states, convergence.targets, value, setup=setup)
    return _plan(task, options, value, convergence, choices, iterate, target)


def _interpolation(task: Task, options: FittedOptions, lattice: Lattice, layout: str) -> Plan:
    """With a feature for each point of a grid, the fit is the targets themselves: an averager, which cannot diverge."""
    rng = np.random.default_rng(task.seed)
    choices = [f"interpolated features on a {' x '.join(map(str, lattice.shape))} {layout} grid"]
    setup = ", ".join([shaping.describe_reward(None), *choices])
    task.onlooker.hear(f"Sampling {lattice.size:,} states")
    mdp = tabulate(task.model, lattice, task.actions, options.discount, task.samples(options.samples), rng)
    convergence = _convergence(options, mdp.rewards)
    values = np.zeros(lattice.size)
    while not convergence.done:
        q = np.asfortranarray(q_values(mdp, values))  # The maximum is far quicker by columns.
        values = q.max(axis=1)
        convergence.record(values)
        if task.onlooker.is_watching:
            sweeping.show_sweep(task.onlooker, mdp.grid, convergence.iterations, q, setup)
    value = mdp.grid.interpolate(values)
    return _plan(task, options, value, convergence, choices, GridSweep(convergence.iterations, value, setup))


def _first_features(task: Task, options: FittedOptions) -> Features:
    """The given features. Otherwise quadratic ones, unless those would outnumber the states."""
    quadratic_terms = math.comb(task.model.dimension + len(task.model.angles) + 2, 2)
    too_many = quadratic_terms > min(_state_count(options), MAX_FEATURES)
    if too_many and is_automatic(options.features) and options.regressor is None:
        return "linear"
    return default_features(options.features, options.regressor)


def _state_count(options: FittedOptions) -> int:
    if np.ndim(options.states) == 0:
        return checks.whole("states", options.states, 2)
    return len(np.asarray(options.states))


def _states(options: FittedOptions, box: Box, region: str, rng: np.random.Generator) -> tuple[Floats, str]:
    """The states to fit, and their description."""
    count = _state_count(options)
    if np.ndim(options.states) == 0:
        return sample_states(*box, count, rng), f"{count:,} states {region}"
    return checks.floats("states", options.states), f"{count:,} given states"


def _convergence(options: FittedOptions, rewards: Floats) -> Convergence:
    least_squares = options.regressor is None
    return Convergence(
        rewards, options.discount, options.tolerance, options.max_iterations, least_squares, SEARCH.patience
    )


def _name_fit(features: Features, regressor: Regressor) -> list[str]:
    words = []
    if isinstance(features, str):
        words.append(f"{features} features")
    elif features is not None:
        words.append(f"{getattr(features, '__name__', type(features).__name__)} features")
    if regressor is not None:
        words.append(type(regressor).__name__)
    return words


def _plan(
    task: Task,
    options: FittedOptions,
    value: Callable[[Floats], Floats],
    convergence: Convergence,
    choices: list[str],
    iterate: Iterate,
    target: shaping.Target | None = None,
) -> Plan:
    """The plan that looks ahead to a value function, which is for the true reward unless there is a `target`."""
    samples = task.samples(options.samples)
    shaped = target is not None
    policy = _policy(task, options, value, target)
    choices = [*choices, f"discount {convergence.discount:g}", f"{convergence.iterations} iterations"]
    if not convergence.converged:
        choices.append("not converged")
    method = describe(task, shaping.describe_reward(target), choices, samples)
    return Plan(task, policy, value, method, SEARCH.episodes, shaped, may_drift=not shaped, iterate=iterate)


def _policy(
    task: Task, options: FittedOptions, value: Callable[[Floats], Floats], target: shaping.Target | None
) -> Lookahead:
    samples = task.samples(options.samples)
    return Lookahead(task.model, value, task.actions, float(options.discount), samples, steering=target is not None)
