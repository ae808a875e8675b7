"""Runs boiled down to a line for each agent in each environment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rltoolkit.benchmark.statistics import Estimate, interquartile_mean
from rltoolkit.core.arrays import Floats

# Returns that differ only by rounding must tie, and leave no gap.
_SCORE_DIGITS = 10
_GAP_DECIMALS = 9
# From here up, four significant digits would need an exponent or leave no decimals.
_WHOLE_FROM = 1000


@dataclass(frozen=True, eq=False)
class Line:
    """`scores` are exact returns if every run has one, and else sampled. The other figures are medians over runs."""

    agent: str
    access: str
    untuned: bool
    failed: int
    exact: bool
    scores: Floats
    score: Estimate | None
    optimum: float
    steps: float
    seconds: float
    reached: int
    steps_to_threshold: float

    @property
    def gap(self) -> float:
        if self.score is None:
            return np.nan
        return round(self.optimum - self.score.value, _GAP_DECIMALS) + 0.0  # Adding 0 turns -0 into 0.

    def cells(self) -> dict[str, str]:
        """The line as text, by column. A blank is a figure that does not apply."""
        runs = len(self.scores)
        score = self.score or Estimate(np.nan, np.nan, np.nan)
        cells = {
            "Agent": self.agent,
            "Given": self.access,
            "Runs": str(runs),
            "Return": figure(score.value),
            "95% interval": "",
            "Gap": figure(self.gap),
            "Steps": figure(self.steps),
            "Seconds": _seconds(self.seconds),
            "To threshold": "",
        }
        if self.untuned:
            cells["Agent"] += " *"
        if self.failed:
            cells["Runs"] += f" ({self.failed} failed)"
        if not np.isnan(score.low):
            cells["95% interval"] = f"{figure(score.low)} to {figure(score.high)}"
        if self.reached:
            cells["To threshold"] = f"{figure(self.steps_to_threshold)} ({self.reached}/{runs})"
        return cells


def lines_by_env(table: pd.DataFrame) -> dict[str, list[Line]]:
    return {
        str(env): [_line(str(agent), runs) for agent, runs in rows.groupby("agent", sort=False)]
        for env, rows in table.groupby("env", sort=False)
    }


def figure(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= _WHOLE_FROM else f"{value:.4g}"


def _seconds(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.3f}" if value < 1 else f"{value:,.1f}"


def _line(agent: str, runs: pd.DataFrame) -> Line:
    done = runs[runs["status"] == "ok"]
    exact = bool(len(done) and done["exact_return"].notna().all())
    returns = done["exact_return" if exact else "mean_return"]
    scores = np.array([float(f"{score:.{_SCORE_DIGITS}g}") for score in returns])

    def median(column: str) -> float:
        known = done[column].dropna().to_numpy(float)
        return float(np.median(known)) if len(known) else np.nan

    return Line(
        agent=agent,
        access=runs["access"].iloc[0],
        untuned=bool(runs["tuned"].eq(False).any()),
        failed=len(runs) - len(done),
        exact=exact,
        scores=scores,
        score=interquartile_mean([scores]) if len(done) else None,
        optimum=median("optimal_return"),
        steps=median("env_steps"),
        seconds=median("train_seconds"),
        reached=int(done["steps_to_threshold"].notna().sum()),
        steps_to_threshold=median("steps_to_threshold"),
    )
