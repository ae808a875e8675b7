"""What a saved agent, simulator or model may hold, and the names under which a file stores it.

A file knows tags (the keys of `KINDS`) and stored names, and those never change. Modules, classes and attributes
appear only on the right-hand side, and change freely. docs/saving.md says how to make each kind of change.
"""

import dataclasses
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

VERSION = 2

# Whatever `json.loads` gives. Its form is checked as it is read.
Json: TypeAlias = Any


def stored(*same: str, **different: str) -> dict[str, str]:
    """Stored name -> attribute. `stored("low", high="upper")` stores `low` as "low", and `upper` as "high"."""
    return {name: name for name in same} | different


@dataclass(frozen=True)
class Kind:
    """How one dataclass or named tuple is stored.

    Attributes:
        home: Where the class is now, as "module:Class" within the package. It is imported when a file needs it.
        fields: Stored name -> attribute, which is also the constructor's keyword.
        methods: Stored name -> method, for those that other objects hold as functions.
        maker: Where a function is that stands in for the constructor.
        runs_code: Making one can run code from the file, so it takes trust.
    """

    home: str
    fields: Mapping[str, str]
    methods: Mapping[str, str] = field(default_factory=dict)
    maker: str | None = None
    runs_code: bool = False

    def resolve(self) -> Any:
        return pkgutil.resolve_name(f"rltoolkit.{self.home}")

    def unlisted(self) -> list[str]:
        """The class's fields that `fields` leaves out. One marked `compare=False` is meant to be left out."""
        if self.maker:
            return []
        owner = self.resolve()
        if dataclasses.is_dataclass(owner):
            names = [one.name for one in dataclasses.fields(owner) if one.compare]
        else:
            names = list(owner._fields)
        return [name for name in names if name not in self.fields.values()]

    def take_apart(self, value: object) -> dict[str, object]:
        """Stored name -> value. An unlisted field fails a test, and is stored as it is called rather than lost."""
        attributes = {**self.fields, **stored(*self.unlisted())}
        return {name: getattr(value, attribute) for name, attribute in attributes.items()}

    def attributes(self, values: Mapping[str, object]) -> dict[str, object]:
        """Attribute -> value, from stored name -> value."""
        return {self.fields.get(name, name): value for name, value in values.items()}

    def make(self, values: Mapping[str, object]) -> object:
        """An instance, from stored name -> value. A field that an older file lacks takes the class's default."""
        maker = pkgutil.resolve_name(f"rltoolkit.{self.maker or self.home}")
        return maker(**self.attributes(values))


_AGENT = stored(
    *("observation_space", "action_space", "name", "method", "env_steps", "simulator_steps", "finished", "settings"),
    *("state_labels", "action_labels", "knows_labels", "verdict"),
    ordered_by_search="discovered",
    available_actions="available",
)
_TABLE_AGENT = _AGENT | stored(
    "indexer", "actions", "policy", "values", "q_values", "seed", values_are_costs="minimize", unknown_states="unknown"
)
_SIMULATOR = stored(
    *("step", "start", "bounds", "angles", "max_steps", "names", "reward", "terminated", "observe", "state_of", "draw"),
    action_space="actions",
)
_LEARNED = _SIMULATOR | stored("delay", "input_names", "sample_time")
_IDENTIFIED = _LEARNED | stored("method", "report", "predictor", "units", "rivals", "gains")
_CONTROLLER = stored(
    *("gain", "target", "hold", "low", "high", "poles", "cost_to_go", "names", "angles", "delay", "state_of"),
    *("action_names", "sample_time"),
)
_CART_POLE = stored(
    *("cart_mass", "pole_mass", "half_length", "gravity", "force", "time_step", "x_limit", "angle_limit"),
    *("cart_friction", "pole_friction", "noise", "start_spread", "continuous"),
)
_SOLUTION = stored("policy", "error_bound", "iterations", "converged", model="mdp")
_FINITE_MODEL = stored(
    *("first", "actions", "indptr", "successors", "probabilities", "rewards", "ending", "outcomes", "discount"),
    *("minimize", "terminal", "start", "state_labels", "action_labels", "state_search", "action_search"),
    *("observations", "titles"),
)

KINDS = {
    # Agents
    "table-agent": Kind("agents.trained.table:TableAgent", _TABLE_AGENT),
    "finite-horizon-agent": Kind("agents.trained.table:TimedAgent", _TABLE_AGENT | stored("schedule")),
    "continuous-agent": Kind(
        "agents.trained.continuous:ContinuousAgent", _AGENT | stored("policy", "value", "state_of", "model")
    ),
    "stateful-agent": Kind(
        "agents.trained.stateful:StatefulAgent", _AGENT | stored("policy", "value", "state_of", "model", "observer")
    ),
    "tile-agent": Kind("agents.trained.tiled:TileAgent", _AGENT | stored("policy", "value", "state_of", "model")),
    "random-agent": Kind("agents.trained.uniform:RandomAgent", _AGENT | stored("seed")),
    "plug-in-agent": Kind("agents.trained.foreign:ForeignAgent", _AGENT | stored(predictor="inner")),
    "planned-agent": Kind("agents.model_based.planned:PlannedAgent", _AGENT | stored("model", predictor="inner")),
    "sb3-agent": Kind("agents.deep.agent:DeepAgent", _AGENT | stored("preprocessing", model="policy")),
    "sb3-model": Kind(
        "agents.deep.zips:Model", stored("algorithm", zip="zipped"), maker="agents.deep.zips:unzip", runs_code=True
    ),
    "renumbered-agent": Kind("agents.trained.renumbered:RenumberedAgent", _AGENT | stored("matching", agent="inner")),
    # Finite models and their solutions
    "finite-model": Kind("mdp.saving:StoredModel", _FINITE_MODEL, maker="mdp.saving:restored"),
    "titles": Kind("mdp.titles:Titles", stored("states", "action", "value", "action_names", "level_names", "shape")),
    "discretized-model": Kind(
        "planning.discretization:StoredDiscretization",
        stored("model", "lattice", "actions", "samples"),
        maker="planning.discretization:restored",
    ),
    "solution": Kind(
        "solvers.solution:Solution",
        _SOLUTION
        | stored("values", "horizon", "temperature", next_values="_next_values", final_values="_final_values"),
        maker="solvers.saving:restored",
    ),
    "average-solution": Kind(
        "solvers.average:AverageSolution",
        _SOLUTION | stored("gain", "bias", gains="_gains", keeps_gain="_keeps_gain"),
        maker="solvers.saving:restored_average",
    ),
    # Labels of finite worlds
    "grid-labels": Kind("mdp.coordinates:Coordinates", stored("shape")),
    "labels": Kind("mdp.labels:Labels", stored("states", "actions")),
    "label-list": Kind(
        "mdp.labels:Axis", stored("origin", "search_order", "in_search_order", "may_be_places", labels="keys")
    ),
    "label-matching": Kind("mdp.labels:Match", stored("source", "target", "states", "actions")),
    # From observations to states
    "state-numbering": Kind("envs.spaces.indexing:Indexer", stored("lattice", observation_space="space")),
    "met-states": Kind(
        "envs.spaces.indexing:MetStates", stored("lattice", "digests", "room", observation_space="space")
    ),
    "angles-as-cos-sin": Kind("envs.settable:Circles", stored(angle_count="count"), stored("observe", "state_of")),
    "coordinates": Kind(
        "learning.automatic.coordinates:Coordinates",
        stored("centre", "scale", "sources", "partners", "angles", "inverse"),
    ),
    "observer": Kind(
        "learning.automatic.observer:Observer",
        stored("coordinates", "lags", "action_space"),
        stored("observe", "state_of"),
    ),
    "lattice": Kind("planning.discretization:Lattice", stored("marks", "interpolate", "angles")),
    "normalization": Kind("envs.sb3.preprocessing:Normalize", stored("key", "mean", "variance", "epsilon", "clip")),
    "channels-first": Kind("envs.sb3.preprocessing:ChannelsFirst", stored("key")),
    "frame-stack": Kind("envs.sb3.preprocessing:StackFrames", stored("key", "count", "axis")),
    # Policies
    "lookahead-policy": Kind(
        "planning.lookahead:Lookahead",
        stored("simulator", "value", "actions", "discount", "samples", "depth", ignores_reward="steering"),
    ),
    "greedy-policy": Kind("planning.lookahead:Greedy", stored("q_values", "actions"), stored("value")),
    "linear-controller": Kind("planning.controller:Controller", _CONTROLLER, stored("value")),
    "predictive-controller": Kind(
        "planning.mpc:PredictiveController", stored("simulator", "horizon", "samples", "scale", "regulator", "tail")
    ),
    "regulator-tail": Kind("planning.tail:Tail", stored("regulator", "best", "most_lost")),
    # Fitted functions
    "splines": Kind("approximation.splines:Splines", stored("angles", "ramps", "terms", "weights")),
    "interpolated-table": Kind("planning.discretization:Interpolated", stored("lattice", "table")),
    "fitted-function": Kind("approximation.regressors:Approximator", stored("basis", "regressor")),
    "fitted-action-values": Kind("planning.fitted_q_iteration:ActionValues", stored("basis", "regressors")),
    "tile-function": Kind("approximation.tile_coding:TileFunction", stored("coder", "weights"), stored("first")),
    "linear-weights": Kind("approximation.regressors:Weights", stored("weights", "intercept")),
    "rescaled-estimators": Kind("files.saved.format_1:RescaledEstimators", stored("estimators", "mean", "deviation")),
    # Features
    "basis": Kind(
        "approximation.features:Basis", stored("centre", "half_width", "angles", "unscaled", features="expand")
    ),
    "polynomial-features": Kind("approximation.feature_maps:Polynomial", stored("degree")),
    "radial-features": Kind("approximation.feature_maps:Radial", stored("count", "width", "centres", "sigma")),
    "fourier-features": Kind("approximation.feature_maps:Fourier", stored("order", "frequencies")),
    "tile-features": Kind("approximation.feature_maps:Tiles", stored("tilings", "bins")),
    "tile-coder": Kind("approximation.tile_coding:TileCoder", stored("low", "width", "tilings", "size")),
    "hinge-features": Kind("approximation.feature_maps:Hinges", stored("count", "knots")),
    # Simulators
    "simulator": Kind("simulation.simulator:Simulator", _SIMULATOR),
    "learned-simulator": Kind("learning.learned_simulator:LearnedSimulator", _LEARNED),
    "linear-simulator": Kind("learning.linear_least_squares:LinearSimulator", _LEARNED),
    "spline-simulator": Kind("learning.automatic.model:SplineSimulator", _LEARNED),
    "identified-simulator": Kind("learning.identification.model:IdentifiedSimulator", _IDENTIFIED),
    "identified-linear-simulator": Kind("learning.identification.model:IdentifiedLinearSimulator", _IDENTIFIED),
    "learned-step": Kind(
        "learning.learned_simulator:LearnedStep",
        stored("dynamics", "reward", "noisy", "noise_covariance", "terminated"),
    ),
    "observed-starts": Kind("learning.learned_simulator:ObservedStarts", stored("states")),
    # Parts of an identified model
    "difference-equation": Kind(
        "learning.identification.equation:Equation", stored("weights", "offset", "delays", "terms")
    ),
    "nonlinear-terms": Kind("learning.identification.terms:Terms", stored("factors", "products")),
    "kalman-predictor": Kind("learning.identification.kalman:Predictor", stored("equation", "noise")),
    "kalman-noise": Kind(
        "learning.identification.kalman:Noise", stored("process", "sensor", "memory", "mean", "covariance")
    ),
    "standard-units": Kind("learning.identification.rows:Units", stored("mean", "scale")),
    "model-report": Kind(
        "learning.identification.report:ModelReport",
        stored(
            *("names", "action_names", "horizon", "spread", "free_run", "multi_step", "multi_step_baseline"),
            *("one_step", "one_step_baseline", "readings", "forecast", "actions", "starts", "correlations"),
            *("correlation_limit", "structure", "drifts", "is_step_test", "constant", "unproven", "warnings"),
        ),
    ),
    # Dynamics
    "dynamics-with-terms": Kind(
        "learning.identification.state_space:NonlinearDynamics",
        stored("linear", "terms", "weights", "variables", "units"),
    ),
    "cart-pole": Kind("worlds.pendulum.physics:Pendulum", _CART_POLE, stored("step", "start", "reward", "terminated")),
    "swing-up": Kind(
        "worlds.pendulum.swing_up:SwingUpRules", stored("physics"), stored("step", "start", "reward", "terminated")
    ),
    "spline-dynamics": Kind("learning.automatic.dynamics:SplineDynamics", stored("change", "observer", "low", "high")),
    "linear-dynamics": Kind(
        "learning.linear_least_squares:LinearDynamics", stored("A", "B", "offset", "angles", "centre", "action_space")
    ),
    "fitted-dynamics": Kind("learning.learned_simulator:IncrementDynamics", stored("change", "angles", "action_space")),
    "delayed-plant": Kind("learning.delays:DelayedPlant", stored("plant", "dimension"), stored("step", "start")),
    # Rewards and ends
    "learned-reward": Kind("learning.rewards:LearnedReward", stored("usual", "at_end", "terminated", "action_space")),
    "target-reward": Kind("learning.rewards:NearTarget", stored("target", "scale", "angles")),
    "quadratic-reward": Kind(
        "learning.rewards:QuadraticReward", stored("point", "value", "gradient", "cost", "scale", "angles")
    ),
    "spline-reward": Kind(
        "learning.automatic.reward:SplineReward",
        stored("splines", "distance", "low", "high", "size", "action_space", "at_ends"),
    ),
    "distance-reward": Kind(
        "learning.automatic.distances:DistanceReward", stored("offsets", "members", "shape", "weights")
    ),
    "novelty-reward": Kind("planning.novelty:Novelty", stored("landmarks", "scale", "angles")),
    "reward-of-readings": Kind("learning.automatic.model:ToldReward", stored("rule", "observer")),
    "termination-of-readings": Kind("learning.automatic.model:ToldEnd", stored("rule", "observer")),
    "reward-of-first-coordinates": Kind("learning.identification.model:RewardOfReadings", stored("rule", "count")),
    "termination-of-first-coordinates": Kind("learning.identification.model:EndOfReadings", stored("rule", "count")),
    "inside-box-termination": Kind("learning.automatic.ends:InsideBox", stored("outside")),
    "either-termination": Kind("learning.automatic.ends:EitherEnd", stored("rules")),
    "quadric-termination": Kind("learning.automatic.ends:PastQuadric", stored("score", "size")),
    "box-termination": Kind("learning.termination:OutsideBox", stored("low", "high")),
    "classifier-termination": Kind("learning.termination:PositiveScore", stored("score")),
}

_TAGS = {f"rltoolkit.{kind.home}": tag for tag, kind in KINDS.items()}


def tag_of(owner: type) -> str | None:
    """The tag of exactly this class. A subclass has none, since it may hold more."""
    return _TAGS.get(f"{owner.__module__}:{owner.__qualname__}")
