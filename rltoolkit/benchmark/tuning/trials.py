"""A trial is one choice of settings, run on each of the search's seeds. The ledger keeps those that have ended."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from rltoolkit.benchmark import standing
from rltoolkit.benchmark.results import Record
from rltoolkit.core.errors import InputError
from rltoolkit.files import output

FORMAT = 1
# Within runs/: the trials, and their own runs.
_LEDGER = "trials"
RUNS = f"{_LEDGER}/"
# The weight of learning early: enough to tell apart trials whose returns differ only by rounding, and no more.
_TIE_WEIGHT = 1e-6

# Where a trial lies in its space: a number for a range, and a place for a choice.
Point: TypeAlias = dict[str, float]


@dataclass(frozen=True)
class Trial:
    """Its figures are means over its seeds. It has none if any of its runs failed.

    Attributes:
        point: None for the agent's defaults.
        final: The return of the trained agent.
        learning: The mean height of the learning curve, which is higher for settings that learn sooner.
    """

    number: int
    point: Point | None
    final: float | None = None
    learning: float | None = None
    simulator_steps: float | None = None
    train_seconds: float | None = None
    error: str | None = None

    @classmethod
    def of(cls, number: int, point: Point | None, runs: Sequence[Record]) -> "Trial":
        for run in runs:
            if run.get("mishap"):  # It would count against settings that were never tried.
                raise InputError(f"Trial {number} could not run. {run['error']} The same command resumes.")
            if run["status"] != "ok":
                return cls(number, point, error=run["error"])
        figures = [
            (standing.final_return(run), curve_height(run), run["simulator_steps"], run["train_seconds"])
            for run in runs
        ]
        return cls(number, point, *np.mean(figures, axis=0).tolist())

    @property
    def merit(self) -> float | None:
        if self.final is None or self.learning is None:
            return None
        return self.final + _TIE_WEIGHT * self.learning


def best_of(trials: Sequence[Trial]) -> Trial | None:
    """Among equals, the one that planned least, and then the earliest."""
    ranked = {(trial.merit, -(trial.simulator_steps or 0), -trial.number): trial for trial in trials if not trial.error}
    return ranked[max(ranked)] if ranked else None


def curve_height(run: Record) -> float:
    """Over the whole budget, of a curve that holds each point's value until the next, and its first from the start."""
    steps, _, returns = np.array(run["curve"], float).T
    if len(steps) == 1:
        return float(returns[0])
    widths = np.diff([0, *steps[1:], run["step_cap"]])
    return float(widths @ returns / run["step_cap"])


class Ledger:
    """The finished trials of one problem, a file each. `problem` has a digest of each thing that defines it."""

    def __init__(self, folder: Path, problem: dict[str, object]) -> None:
        self._folder = folder / "runs" / _LEDGER
        self._folder.mkdir(exist_ok=True)
        stated = self._folder / "problem.json"
        problem = {"format": FORMAT, **problem}
        files = sorted(self._folder.glob("trial-*.json"))
        self.trials = {trial.number: trial for trial in map(_read_trial, files) if trial is not None}
        if best_of(list(self.trials.values())) is None:  # There is nothing to lose, and a mistake may have been mended.
            for file in files:
                file.unlink()
            self.trials = {}
            output.write_text(stated, json.dumps(problem))
        else:
            _check_same(folder, _read(stated), problem)

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / "runs" / _LEDGER).is_dir()

    def add(self, trial: Trial) -> None:
        output.write_text(self._folder / f"trial-{trial.number}.json", json.dumps(asdict(trial)))
        self.trials[trial.number] = trial


def _check_same(folder: Path, stored: Record | None, problem: Record) -> None:
    if stored is None:
        raise InputError(f"{folder} holds a search, but no longer says of what. Choose another folder.")
    if stored.get("format") != FORMAT:
        raise InputError(f"{folder} holds a search by a newer rltoolkit. Upgrade, or choose another folder.")
    differing = [name for name, value in problem.items() if stored.get(name) != value]
    if differing:
        raise InputError(
            f"{folder} holds a search of a different problem: it differs in its {' and '.join(differing)}. "
            "Choose another folder, or give the same ones to resume."
        )


def _read_trial(path: Path) -> Trial | None:
    """None if it is damaged, so that the trial is made again."""
    try:
        return Trial(**(_read(path) or {}))
    except TypeError:
        return None


def _read(path: Path) -> Record | None:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (FileNotFoundError, ValueError, TypeError):
        return None
