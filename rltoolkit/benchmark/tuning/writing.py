"""A search's files: a table of its trials, and its best settings as JSON and as a suite."""

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.benchmark import keeping, results
from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.suite import Entry, Suite
from rltoolkit.benchmark.tuning.outcome import Tuning
from rltoolkit.benchmark.tuning.searching import Problem
from rltoolkit.benchmark.tuning.trials import Trial
from rltoolkit.files import output

if TYPE_CHECKING:
    import pandas as pd

TRIALS = "trials.csv"
SETTINGS = "best.json"
SUITE = "best.toml"


class _NotToml(Exception):
    """TOML has no way to say this value."""


def trial_table(problem: Problem, trials: Sequence[Trial]) -> "pd.DataFrame":
    """An option that a trial left to the agent is blank. One that shares a column's name gets a prefix."""
    import pandas as pd

    rows = []
    for trial in trials:
        row: dict[str, object] = {
            "trial": trial.number,
            "status": "failed" if trial.error else "ok",
            "return": trial.final,
            "curve_mean": trial.learning,
            "train_seconds": trial.train_seconds,
            "error": trial.error,
        }
        params = problem.params(trial.point)
        cells = {f"option {name}" if name in row else name: _cell(params.get(name)) for name in problem.space}
        rows.append(row | cells)
    return pd.DataFrame(rows)


def write(folder: Path, found: Tuning, suite: Suite, best: Job) -> None:
    results.write_table(found.trials, folder / TRIALS)
    summary = {name: getattr(found, name) for name in ("options", "best_trial", "improved", "verdict")}
    output.write_text(folder / SETTINGS, json.dumps(keeping.plain(summary), indent=1) + "\n")
    try:
        output.write_text(folder / SUITE, _suite_text(folder, suite, best))
    except _NotToml:
        (folder / SUITE).unlink(missing_ok=True)


def _cell(value: object) -> object:
    plain = keeping.plain(value)
    return json.dumps(plain) if isinstance(plain, list | dict) else plain


def _suite_text(folder: Path, suite: Suite, best: Job) -> str:
    """File names count from the folder."""
    lines = [f"steps = {best.steps}", f"episodes = {suite.episodes}"]
    for heading, entry, source in (("envs", suite.envs[0], best.env), ("agents", suite.agents[0], best.agent)):
        table = _given(entry) | {"options": source.options}
        if isinstance(source.name, Path):
            table["name"] = _relative(source.name, folder)
        if source.reads is not None:
            table["reads"] = [_relative(Path(name), folder) for name in source.reads]
        lines += ["", f"[[{heading}]]", *(f"{key} = {_toml(value)}" for key, value in table.items() if value != {})]
    return "\n".join(lines) + "\n"


def _given(entry: Entry) -> dict[str, object]:
    return {key: value for key, value in entry if value is not None and key not in ("grid", "steps")}


def _relative(path: Path, folder: Path) -> str:
    with contextlib.suppress(ValueError):  # It is on another drive.
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()


def _toml(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Path):
        value = str(value)
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        pairs = (f"{_key(key)} = {_toml(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    raise _NotToml


def _key(key: str) -> str:
    return key if key.isascii() and key.isidentifier() else _toml(key)
