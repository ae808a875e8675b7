"""The names by which pickles in saved files know our things, and where each of those things is now.

A key of `NAMES` is where the thing was in the first release that had it, and never changes. Its value follows the
code. The classes in the schema need no entry: their lasting names are their tags.
"""

import copy
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from rltoolkit.core.errors import InputError
from rltoolkit.files.saved import format_1, schema


@dataclass(frozen=True)
class Now:
    """Where a thing is and, for a class, how it has changed.

    Attributes:
        home: As "module:name".
        renamed: Earlier names of attributes and methods -> the present ones.
        added: Attributes that earlier instances lack -> what those instances get. A dataclass's defaults need no entry.
        relaid: For any other change: takes the attributes after those two, and gives them as they are laid out now.
    """

    home: str
    renamed: Mapping[str, str] = field(default_factory=dict)
    added: Mapping[str, object] = field(default_factory=dict)
    relaid: Callable[[dict[str, Any]], dict[str, Any]] = dict

    def upgraded(self, state: Mapping[str, object]) -> dict[str, object]:
        """The attributes of an instance from any release, as the class has them now."""
        present = {self.renamed.get(name, name): value for name, value in state.items()}
        return self.relaid(copy.deepcopy(dict(self.added)) | present)


def _with_present_rows(mdp: dict[str, Any]) -> dict[str, Any]:
    """An MDP once had a row for every pair. Only the model's own folder knows how to lay it out now."""
    upgraded: dict[str, Any] = pkgutil.resolve_name("rltoolkit.mdp.earlier:upgraded")(mdp)
    return upgraded


def _with_dynamics(vector: dict[str, Any]) -> dict[str, Any]:
    """In 0.1.0 a vector of environments stepped each kind of model itself."""
    if "_dynamics" in vector:
        return vector
    dropped = ("_advance", "_all_open", "_dtype", "_finite", "_masks", "_simulator")
    kept = {name: value for name, value in vector.items() if name not in dropped}
    same_step = vector["autoreset_mode"] is AutoresetMode.SAME_STEP
    return kept | {"_dynamics": vector["single"].vector_dynamics(), "_same_step": same_step}


NAMES = {
    # Public things are found as `rl.name`, so moving one changes nothing here.
    "agents.base:Agent": Now("rltoolkit:Agent", added={"discovered": format_1.ORDERED_BY_SEARCH}),
    "agents.base:Progress": Now("rltoolkit:Progress"),
    "agents.evaluation:Evaluation": Now("rltoolkit:Evaluation"),
    "agents.evaluation:evaluate": Now("rltoolkit:evaluate"),
    "agents.model_free.prediction:td_lambda": Now("rltoolkit:td_lambda"),
    "agents.storage:load": Now("rltoolkit:load"),
    "agents.training:train": Now("rltoolkit:train"),
    "agents.training:train_steps": Now("rltoolkit:train_steps"),
    "benchmark.report.merging:report": Now("rltoolkit:report"),
    "benchmark.results:read_results": Now("rltoolkit:read_results"),
    "benchmark.running:bench": Now("rltoolkit:bench"),
    "benchmark.suite:Suite": Now("rltoolkit:Suite"),
    "continuous.control:lqr": Now("rltoolkit:lqr"),
    "continuous.discretization:Discretization": Now("rltoolkit:Discretization"),
    "continuous.discretization:discretize": Now("rltoolkit:discretize"),
    "continuous.features": Now("rltoolkit:features"),
    "continuous.fitted:fitted_value_iteration": Now("rltoolkit:fitted_value_iteration"),
    "continuous.fitted:fitted_value_iteration_steps": Now("rltoolkit:fitted_value_iteration_steps"),
    "continuous.fitted_q:fitted_q_iteration": Now("rltoolkit:fitted_q_iteration"),
    "continuous.logs:read_log": Now("rltoolkit:read_log"),
    "continuous.report:FitReport": Now("rltoolkit:FitReport"),
    "continuous.report:fit_report": Now("rltoolkit:fit_report"),
    "continuous.transitions:Transitions": Now("rltoolkit:Transitions"),
    "envs.capabilities:TextMap": Now("rltoolkit:TextMap"),
    "envs.capabilities:TunedSettings": Now("rltoolkit:TunedSettings"),
    "drawing.view:Button": Now("rltoolkit:Button"),
    "drawing.view:View": Now("rltoolkit:View"),
    "envs.checking:check": Now("rltoolkit:check"),
    "envs.conversion:to_env": Now("rltoolkit:to_env"),
    "envs.conversion:to_mdp": Now("rltoolkit:to_mdp"),
    "envs.conversion:to_simulator": Now("rltoolkit:to_simulator"),
    "envs.gridworld:GridWorld": Now("rltoolkit:GridWorld"),
    "envs.pendulum:InvertedPendulum": Now("rltoolkit:InvertedPendulum"),
    "worlds.pendulum.swing_up:SwingUp": Now("rltoolkit:SwingUp"),
    "planning.linearization:linearize": Now("rltoolkit:linearize"),
    "learning.identification.identify:identify": Now("rltoolkit:identify"),
    "planning.tracking.controller:TrackingController": Now("rltoolkit:TrackingController"),
    "viewer.free_run_plot:free_run": Now("rltoolkit:plots.free_run"),
    "envs.loading:make": Now("rltoolkit:make"),
    "envs.sampling:collect": Now("rltoolkit:collect"),
    "envs.sb3:to_sb3": Now("rltoolkit:to_sb3"),
    "envs.settable:StateAccess": Now("rltoolkit:StateAccess"),
    "envs.vector:make_vec": Now("rltoolkit:make_vec"),
    "errors:ConvergenceWarning": Now("rltoolkit:ConvergenceWarning"),
    "errors:DataWarning": Now("rltoolkit:DataWarning"),
    "errors:DivergenceError": Now("rltoolkit:DivergenceError"),
    "errors:InputError": Now("rltoolkit:InputError"),
    "errors:ToolkitWarning": Now("rltoolkit:ToolkitWarning"),
    "finite.average:AverageSolution": Now("rltoolkit:AverageSolution"),
    "finite.average:solve_average": Now("rltoolkit:solve_average"),
    "finite.comparison:Comparison": Now("rltoolkit:Comparison"),
    "finite.comparison:compare": Now("rltoolkit:compare"),
    "finite.counts:Counts": Now("rltoolkit:Counts"),
    "finite.model:MDP": Now("rltoolkit:MDP", relaid=_with_present_rows),
    "finite.problems": Now("rltoolkit:problems"),
    "finite.problems:car_rental": Now("rltoolkit:problems.car_rental"),
    "finite.problems:forest": Now("rltoolkit:problems.forest"),
    "finite.problems:gambler": Now("rltoolkit:problems.gambler"),
    "finite.problems:garnet": Now("rltoolkit:problems.garnet"),
    "finite.problems:inventory": Now("rltoolkit:problems.inventory"),
    "finite.problems:blackjack": Now("rltoolkit:problems.blackjack"),
    "finite.problems:deep_sea": Now("rltoolkit:problems.deep_sea"),
    "finite.problems:dyna_maze": Now("rltoolkit:problems.dyna_maze"),
    "finite.problems:racetrack": Now("rltoolkit:problems.racetrack"),
    "finite.problems:random_walk": Now("rltoolkit:problems.random_walk"),
    "finite.problems:river_swim": Now("rltoolkit:problems.river_swim"),
    "finite.solution:Solution": Now("rltoolkit:Solution"),
    "finite.solvers:policy_value": Now("rltoolkit:policy_value"),
    "finite.solvers:solve": Now("rltoolkit:solve"),
    "finite.textbook:policy_iteration": Now("rltoolkit:policy_iteration"),
    "finite.textbook:policy_iteration_steps": Now("rltoolkit:policy_iteration_steps"),
    "finite.textbook:value_iteration": Now("rltoolkit:value_iteration"),
    "finite.textbook:value_iteration_steps": Now("rltoolkit:value_iteration_steps"),
    "viewer.plots": Now("rltoolkit:plots"),
    "viewer.plots:curves": Now("rltoolkit:plots.curves"),
    "viewer.plots:policy": Now("rltoolkit:plots.policy"),
    "viewer.plots:predictions": Now("rltoolkit:plots.predictions"),
    "viewer.plots:values": Now("rltoolkit:plots.values"),
    "viewer.watching:show": Now("rltoolkit:show"),
    "viewer.watching:watch": Now("rltoolkit:watch"),
    "solvers.analysis:Analysis": Now("rltoolkit:Analysis"),
    "solvers.analysis:analyze": Now("rltoolkit:analyze"),
    "solvers.explaining.explanation:Explanation": Now("rltoolkit:Explanation"),
    "benchmark.tuning.outcome:Tuning": Now("rltoolkit:Tuning"),
    "benchmark.tuning.tune:tune": Now("rltoolkit:tune"),
    # What public things hold or return.
    "solvers.solution:BaseSolution": Now("rltoolkit.solvers.solution:BaseSolution"),
    "solvers.chains.endless:Endless": Now("rltoolkit.solvers.chains.endless:Endless"),
    "planning.tracking.controller:KalmanFilter": Now("rltoolkit.planning.tracking.controller:KalmanFilter"),
    "planning.tracking.margins:Margins": Now("rltoolkit.planning.tracking.margins:Margins"),
    "simulation.series:Series": Now("rltoolkit.simulation.series:Series"),
    "continuous.discretization:DiscretizedMDP": Now("rltoolkit.planning.discretization:DiscretizedMDP"),
    "continuous.fitted:FittedSolution": Now("rltoolkit.planning.fitted_value_iteration:FittedSolution"),
    "envs.checking:Finding": Now("rltoolkit.envs.checking.findings:Finding"),
    "envs.finite:FiniteEnv": Now("rltoolkit.envs.native.finite:FiniteEnv"),
    "envs.live:LiveEnv": Now("rltoolkit.envs.playing.live:LiveEnv", added={"_siblings": 0, "decision": None}),
    "envs.live:Step": Now("rltoolkit.envs.playing.steering:Step"),
    "envs.sb3:_Adapter": Now("rltoolkit.envs.sb3.vector:_Adapter"),
    "envs.settable:Puppet": Now("rltoolkit.envs.settable:SettableCopy"),
    "envs.settable:_get_attribute": Now("rltoolkit.envs.settable:_get_attribute"),
    "envs.settable:_set_attribute": Now("rltoolkit.envs.settable:_set_attribute"),
    "envs.settable:_set_cart_pole": Now("rltoolkit.worlds.stock.classic_control:set_cart_pole"),
    "envs.simulated:SimulatorEnv": Now("rltoolkit.envs.native.simulated:SimulatorEnv"),
    "envs.vector:NativeVectorEnv": Now(
        "rltoolkit.envs.native.vector:NativeVectorEnv",
        # The two methods were held in an attribute that `_with_dynamics` drops, so any method will do for them.
        renamed={"_single": "single", "_advance_finite": "render", "_advance_simulator": "render"},
        relaid=_with_dynamics,
    ),
    "envs.native.dynamics:FiniteDynamics": Now("rltoolkit.envs.native.dynamics:FiniteDynamics"),
    "envs.native.dynamics:SimulatedDynamics": Now("rltoolkit.envs.native.dynamics:SimulatedDynamics"),
    "finite.comparison:Mistake": Now("rltoolkit.solvers.comparison:Mistake"),
    "finite.grid:Grid": Now("rltoolkit.worlds.grid.rules:Grid"),
    "finite.labels:Search": Now("rltoolkit.mdp.labels:Search"),
    "finite.outcomes:Outcomes": Now("rltoolkit.mdp.outcomes:Outcomes"),
    "finite.rows:Rows": Now("rltoolkit.mdp.rows:Rows", added={"ending": None}),
    "finite.sampling:Sampler": Now(
        "rltoolkit.mdp.sampling:Sampler", added=dict.fromkeys(["state_rows", "row_actions"], np.empty(0, np.uint32))
    ),
    "mdp.outcomes:Source": Now("rltoolkit.mdp.outcomes:Source"),
    "mdp.pairs:Pairs": Now("rltoolkit.mdp.pairs:Pairs"),
    "envs.native.action_masks:SparseMasks": Now("rltoolkit.envs.native.action_masks:SparseMasks"),
    # Stable-Baselines3 models, and the schedules that 0.1.0 trained them with.
    "agents.deep:restore": Now("rltoolkit.agents.deep.zips:unzip"),
    "agents.sb3:_Falling": Now("rltoolkit.files.saved.format_1:StoppedSchedule"),
    "agents.sb3:_Clock": Now("types:SimpleNamespace"),
    "agents.tuning:Falling": Now("types:SimpleNamespace"),
}

# Stands in the module's place in the lasting name of a class in the schema, as in "tag:cart-pole".
_TAG = "tag"


def resolve(name: str) -> Any:
    """The present thing, for a module, "module:name" or "module:Class.method" within the package."""
    module, colon, path = name.partition(":")
    head, _, method = path.partition(".")
    now = _now(module + colon + head)
    home = now.home
    if method:
        home += f".{now.renamed.get(method, method)}"
    try:
        return pkgutil.resolve_name(home)
    except (AttributeError, ModuleNotFoundError) as error:
        if name in NAMES:  # The thing is there, so what is missing is a package that it needs.
            raise
        raise InputError(f"The file holds code that uses {name}, which this rltoolkit does not have.") from error


def name_of(thing: Any) -> str | None:
    """The lasting name of one of our modules, classes, functions or methods, if it has one."""
    if isinstance(thing, type) and schema.tag_of(thing):
        return f"{_TAG}:{schema.tag_of(thing)}"
    path = getattr(thing, "__qualname__", "")
    if path.count(".") == 1:
        return _name_of_method(thing)
    for name, now in NAMES.items():
        # The cheap test comes first, so that we import nothing that the thing has no part in.
        if now.home.endswith(thing.__name__.rpartition(".")[2]) and resolve(name) is thing:
            return name
    return None


def entry_of(owner: type) -> Now | None:
    """What `NAMES` says of one of our classes."""
    return NAMES.get(name_of(owner) or "")


def _now(name: str) -> Now:
    tag = format_1.PICKLED_CLASSES.get(name, name.removeprefix(f"{_TAG}:"))
    if tag in schema.KINDS:
        kind = schema.KINDS[tag]
        return Now(f"rltoolkit.{kind.home}", kind.methods)
    # A user's code may have reached for something private, which works for as long as that stays where it was.
    return NAMES.get(name, Now(f"rltoolkit.{name}"))


def _name_of_method(method: Any) -> str | None:
    class_name, attribute = method.__qualname__.split(".")
    owner = pkgutil.resolve_name(f"{method.__module__}:{class_name}")
    name = name_of(owner)
    if name is None or getattr(owner, attribute, None) is not method:
        return None
    lasting = {present: earlier for earlier, present in _now(name).renamed.items()}
    return f"{name}.{lasting.get(attribute, attribute)}"
