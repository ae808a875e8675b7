"""Reading format 1, which release 0.1.0 wrote. It stored objects under their classes' and attributes' names.

These tables join two formats that are both fixed, so no change to the code calls for a change here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.files.saved.schema import Json

# The module and class that format 1 stored -> the tag in format 2.
CLASSES = {
    "agents.base:TableAgent": "table-agent",
    "agents.base:TimedAgent": "finite-horizon-agent",
    "agents.base:ContinuousAgent": "continuous-agent",
    "agents.base:RandomAgent": "random-agent",
    "agents.base:ForeignAgent": "plug-in-agent",
    "agents.deep:DeepAgent": "sb3-agent",
    "envs.indexing:Indexer": "state-numbering",
    "envs.settable:Circles": "angles-as-cos-sin",
    "continuous.approximation:Approximator": "fitted-function",
    "continuous.approximation:Weights": "linear-weights",
    "continuous.control:Controller": "linear-controller",
    "continuous.discretization:Lattice": "lattice",
    "continuous.discretization:Interpolated": "interpolated-table",
    "continuous.features:Basis": "basis",
    "continuous.features:Polynomial": "polynomial-features",
    "continuous.features:Radial": "radial-features",
    "continuous.features:Fourier": "fourier-features",
    "continuous.features:Tiles": "tile-features",
    "continuous.features:Hinges": "hinge-features",
    "continuous.fitted_q:ActionValues": "fitted-action-values",
    "continuous.linear:Linear": "linear-dynamics",
    "continuous.linear:LinearSimulator": "linear-simulator",
    "continuous.linear:Delayed": "delayed-plant",
    "continuous.lookahead:Lookahead": "lookahead-policy",
    "continuous.lookahead:Greedy": "greedy-policy",
    "continuous.pendulum:Pendulum": "cart-pole",
    "continuous.regression:Increments": "fitted-dynamics",
    "continuous.regression:LearnedStep": "learned-step",
    "continuous.regression:LearnedSimulator": "learned-simulator",
    "continuous.regression:SeenStarts": "observed-starts",
    "continuous.rules:LearnedReward": "learned-reward",
    "continuous.rules:NearTarget": "target-reward",
    "continuous.rules:Outside": "box-termination",
    "continuous.rules:Classified": "classifier-termination",
    "continuous.simulator:Simulator": "simulator",
}
TAGS = {name.partition(":")[2]: tag for name, tag in CLASSES.items()}
# Those, and a class that format 1 only ever pickled.
PICKLED_CLASSES = CLASSES | {"continuous.approximation:_Rescaled": "rescaled-estimators"}

# Tag -> the fields whose names differ: format 1's -> format 2's.
_FIELDS = {
    "plug-in-agent": {"inner": "predictor"},
    "sb3-agent": {"policy": "model"},
    "state-numbering": {"space": "observation_space"},
    "angles-as-cos-sin": {"count": "angle_count"},
    "lookahead-policy": {"steering": "ignores_reward"},
    "basis": {"expand": "features", "raw": "unscaled"},
    "fourier-features": {"waves": "frequencies"},
    "simulator": {"actions": "action_space"},
    "learned-simulator": {"actions": "action_space"},
    "linear-simulator": {"actions": "action_space"},
    "learned-step": {"covariance": "noise_covariance", "ends": "terminated"},
    "linear-dynamics": {"space": "action_space"},
    "fitted-dynamics": {"space": "action_space"},
    "delayed-plant": {"size": "dimension"},
    "learned-reward": {"ends": "terminated", "space": "action_space"},
}

# Its agents have no labels, and 0.1.0 numbered a function's states and actions in the order in which it found them.
ORDERED_BY_SEARCH = ("states", "actions")
# Tag -> the fields that format 1 lacks, where it meant something other than their defaults.
_IMPLIED: dict[str, dict[str, Any]] = {
    tag: {"ordered_by_search": ORDERED_BY_SEARCH}
    for tag in ("table-agent", "finite-horizon-agent", "continuous-agent", "plug-in-agent", "sb3-agent")
}


def migrated(item: Json) -> Json:
    """An item of a format-1 `contents.json`, as format 2 writes it."""
    match item:
        case list():
            return [migrated(part) for part in item]
        case {"dict": dict(entries)}:
            return {"dict": _each_migrated(entries)}
        case {"kind": name, "fields": dict(fields)}:
            tag = TAGS[name]
            return {"tag": tag, "fields": upgraded(tag, _each_migrated(fields))}
        case {"method": name, "of": owner}:
            return {"method": name, "of": migrated(owner)}
    return item


def upgraded(tag: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """An object's fields as format 2 stores them. Any that are so already stay as they are."""
    names = _FIELDS.get(tag, {})
    renamed = {names.get(name, name): value for name, value in fields.items()}
    return _IMPLIED.get(tag, {}) | renamed


@dataclass(frozen=True)
class StoppedSchedule:
    """A rate in a Stable-Baselines3 model from 0.1.0: a `line` from first to last, read at the step of a `clock`."""

    line: SimpleNamespace
    clock: SimpleNamespace

    def __call__(self, progress_remaining: float) -> float:
        share = min(self.clock.steps / self.line.steps, 1.0)
        return float(self.line.first + share * (self.line.last - self.line.first))


@dataclass(frozen=True, eq=False)
class RescaledEstimators:
    """A user's regressor as 0.1.0 fitted it: a copy for each output, on targets of mean 0 and deviation 1."""

    estimators: Sequence[Any]
    mean: Floats | float
    deviation: Floats | float

    def predict(self, features: Floats) -> Floats:
        outputs = np.column_stack([estimator.predict(features) for estimator in self.estimators])
        scores = outputs.reshape(len(features), *np.shape(self.mean))
        return np.asarray(scores * self.deviation + self.mean)


def _each_migrated(entries: dict[str, Any]) -> dict[str, Any]:
    return {name: migrated(value) for name, value in entries.items()}
