"""Runs in groups: an agent's in one environment, and an agent's in all the environments that have scores."""

import itertools
import json
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rltoolkit.benchmark.statistics import estimates
from rltoolkit.benchmark.statistics.differences import Side
from rltoolkit.benchmark.statistics.intervals import Estimate, Scale, fewest_seeds
from rltoolkit.benchmark.summary.pooling import final_returns
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError

Axis = Literal["steps", "seconds"]
# In the order of the first columns of a curve's points. The last is the return.
AXES: tuple[Axis, Axis] = ("steps", "seconds")
METRICS = {
    "iqm": estimates.interquartile_mean,
    "median": estimates.median,
    "mean": estimates.mean,
    "optimality_gap": estimates.optimality_gap,
}
_NUMBERS = (
    *("score", "regret", "exact_return", "optimal_return", "random_return", "reference_return", "threshold"),
    *("env_steps", "simulator_steps", "train_seconds", "steps_to_threshold", "time_limit"),
)
_OTHERS = ("seed", "access", "tuned", "reference", "agent_options", "curve")
# Returns that differ only by rounding must tie.
_DIGITS = 10
# Enough samples for a curve to look smooth, each nudged so that rounding cannot put it before its measurement.
_CURVE_SAMPLES = 80
_NUDGE = 1 + 1e-9
# Less than this counts as none, which a log axis cannot show.
LEAST = {"steps": 1.0, "seconds": 1e-3}


@dataclass(frozen=True, eq=False)
class Group:
    """An agent's runs. `columns` are of those that finished, and `failures` has the (seed, place) of the others.

    A run's `place` is that of its environment, and its `value` its return or score, which `scale` is in.
    """

    agent: str
    columns: Mapping[str, Array]
    failures: Sequence[tuple[int, int]]
    scale: Scale
    access: str
    untuned: bool

    @property
    def runs(self) -> int:
        return len(self.columns["value"])

    @cached_property
    def side(self) -> Side:
        failed = np.zeros(self._shape, bool)
        for seed, place in self.failures:
            failed[self._seeds.searchsorted(seed), place] = True
        return Side(self.matrix(self.columns["value"]), failed)

    @cached_property
    def fixed(self) -> bool:
        """Whether it took no steps and got the same from every seed, as an exact planner does."""
        values = self.side.scores
        stepped = (self.columns["env_steps"] != 0).any() or (self.columns["simulator_steps"] > 0).any()
        agree = (np.fmax.reduce(values, axis=0) == np.fmin.reduce(values, axis=0)).all()
        return bool(agree and not stepped and fewest_seeds(values) > 1)

    @cached_property
    def iqm(self) -> Estimate:
        return self.estimate("iqm")

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        return {metric: self.estimate(metric) for metric in METRICS}

    def estimate(self, metric: str) -> Estimate:
        if not self.runs:
            return Estimate.alone(np.array(np.nan))
        return self._unless_fixed(METRICS[metric](self.side.scores, self.scale))

    def profile(self, levels: Floats) -> Estimate:
        return self._unless_fixed(estimates.profile(self.side.scores, levels))

    def curve(self, axis: Axis, log: bool = True) -> tuple[Floats, Estimate]:
        """The interquartile mean, from where every run has been measured. A run keeps its value until its next."""
        column = AXES.index(axis)
        first = max(points[0, column] for points in self._curves)
        last = max(points[-1, column] for points in self._curves)
        xs = np.array([last])
        if last > max(first, LEAST[axis]):
            spaced = np.geomspace if log else np.linspace
            xs = spaced(max(first, LEAST[axis]), last, _CURVE_SAMPLES)
        nudged = xs * _NUDGE
        held = np.array([points[points[:, column].searchsorted(nudged, "right") - 1, -1] for points in self._curves])
        values = (held.T - self.columns["zero"]) / self.columns["unit"]
        return xs, self._unless_fixed(estimates.interquartile_mean(self.matrix(values), self.scale))

    def median(self, column: str) -> float:
        known = [value for value in self.columns[column].tolist() if not math.isnan(value)]
        return statistics.median(known) if known else np.nan  # On a few runs it is far quicker than NumPy's.

    def matrix(self, values: Floats) -> Floats:
        """(..., runs) laid out as (..., seeds, environments)."""
        laid_out = np.full(values.shape[:-1] + self._shape, np.nan)
        laid_out[..., self._seeds.searchsorted(self.columns["seed"]), self.columns["place"]] = values
        return laid_out

    def _unless_fixed(self, estimate: Estimate) -> Estimate:
        return Estimate.alone(estimate.value) if self.fixed else estimate

    @cached_property
    def _seeds(self) -> Array:
        return np.unique([*self.columns["seed"], *(seed for seed, _ in self.failures)])

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return len(self._seeds), int(self.columns["place"].max(initial=0)) + 1

    @cached_property
    def _curves(self) -> list[Floats]:
        if not all(isinstance(text, str) for text in self.columns["curve"]):
            raise InputError("These results have no curves. Use the frame from rl.read_results, with its `curve`.")
        curves = (np.array(json.loads(text), float) for text in self.columns["curve"])
        return [points[np.isfinite(points[:, -1])] for points in curves]


@dataclass(frozen=True, eq=False)
class Section:
    """Agents on the same environments: their returns in one, or their scores in those that are `envs`."""

    envs: list[str]
    groups: list[Group]
    scored: bool = False

    @property
    def finished(self) -> list[Group]:
        return [group for group in self.groups if group.runs]

    def fact(self, column: str) -> float:
        """A number that belongs to the environment. NaN if no run has it."""
        medians = (group.median(column) for group in self.finished)
        return next((median for median in medians if not np.isnan(median)), np.nan)


def by_env(table: pd.DataFrame) -> list[Section]:
    """A section of returns for each environment of a pooled table."""
    columns = {name: table[name].to_numpy(float, na_value=np.nan) for name in _NUMBERS}
    columns |= {name: table[name].to_numpy() for name in _OTHERS}
    columns |= {"place": np.zeros(len(table), int), "zero": np.zeros(len(table)), "unit": np.ones(len(table))}
    columns["value"] = np.array([float(f"{value:.{_DIGITS}g}") for value in final_returns(table)])
    ok = (table["status"] == "ok").to_numpy()
    rows: dict[str, dict[str, list[int]]] = {}
    for row, (env, agent) in enumerate(zip(table["env"].tolist(), table["agent"].tolist(), strict=True)):
        rows.setdefault(env, {}).setdefault(agent, []).append(row)
    return [
        Section([env], [_group(agent, _taken(columns, own), ok[own]) for agent, own in agents.items()])
        for env, agents in rows.items()
    ]


def overall(sections: Sequence[Section]) -> Section | None:
    """Scores on the most environments that two agents have in common, of every agent that has them all."""
    scored: dict[str, dict[str, Group]] = {}
    for section in sections:
        for group in filter(has_scores, section.groups):
            scored.setdefault(group.agent, {})[section.envs[0]] = group
    if not scored:
        return None
    covered = [frozenset(groups) for groups in scored.values()]
    shared = dict.fromkeys(one & other for one, other in itertools.combinations(covered, 2) if one & other)
    chosen = max(shared or covered, key=lambda envs: (len(envs), sum(envs <= own for own in covered)))
    envs = [section.envs[0] for section in sections if section.envs[0] in chosen]
    groups = [_across([own[env] for env in envs]) for own in scored.values() if chosen <= own.keys()]
    return Section(envs, groups, scored=True)


def has_scores(group: Group) -> bool:
    return bool(group.runs and np.isfinite(group.columns["score"]).all())


def _taken(columns: Mapping[str, Array], rows: list[int] | Bools) -> dict[str, Array]:
    return {name: values[rows] for name, values in columns.items()}


def _group(agent: str, columns: Mapping[str, Array], ok: Bools) -> Group:
    finished = _taken(columns, ok)
    access = next((words for words in columns["access"] if isinstance(words, str)), "")
    untuned = any(str(tuned) == "False" for tuned in columns["tuned"])
    failures = [(seed, 0) for seed in columns["seed"][~ok]]
    return Group(agent, finished, failures, _scale_of_returns(finished), access, untuned)


def _scale_of_returns(runs: Mapping[str, Array]) -> Scale:
    random, reference, optimum = (_known(runs[f"{name}_return"]) for name in ("random", "reference", "optimal"))
    if not np.isnan(optimum):
        return Scale(random, optimum, capped=True)
    return Scale(random, reference if np.isfinite(runs["score"]).all() else np.nan)


def _known(values: Iterable[float]) -> float:
    return next((float(value) for value in values if not np.isnan(value)), np.nan)


def _across(groups: Sequence[Group]) -> Group:
    """One agent's scores, from its groups in several environments."""
    columns = {name: np.concatenate([group.columns[name] for group in groups]) for name in groups[0].columns}
    columns["place"] = np.repeat(np.arange(len(groups)), [group.runs for group in groups])
    columns["value"] = columns["score"].round(_DIGITS)
    columns["zero"] = columns["random_return"]
    columns["unit"] = columns["reference_return"] - columns["random_return"]
    failures = [(seed, place) for place, group in enumerate(groups) for seed, _ in group.failures]
    scale = Scale(capped=bool((columns["reference_return"] >= columns["optimal_return"]).all()))
    access = ", ".join(dict.fromkeys(group.access for group in groups))
    return Group(groups[0].agent, columns, failures, scale, access, any(group.untuned for group in groups))
