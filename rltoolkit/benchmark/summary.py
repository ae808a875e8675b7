"""Runs boiled down to a line for each agent in each environment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rltoolkit.arrays import Floats
from rltoolkit.benchmark.statistics import Estimate, interquartile_mean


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
        return np.nan if self.score is None else round(self.optimum - self.score.value, 9) + 0.0

    def cells(self) -> dict[str, str]:
        """The line as text, by column. A blank is a figure that does not apply."""
        score, runs = self.score, len(self.scores)
        return {
            "Agent": self.agent + " *" * self.untuned,
            "Given": self.access,
            "Runs": f"{runs}" + f" ({self.failed} failed)" * bool(self.failed),
            "Return": "" if score is None else figure(score.value),
            "95% interval": ""
            if score is None or np.isnan(score.low)
            else f"{figure(score.low)} to {figure(score.high)}",
            "Gap": figure(self.gap),
            "Steps": figure(self.steps),
            "Seconds": "" if np.isnan(self.seconds) else f"{self.seconds:,.{3 if self.seconds < 1 else 1}f}",
            "To threshold": f"{figure(self.steps_to_threshold)} ({self.reached}/{runs})" * bool(self.reached),
        }


def lines_by_env(table: pd.DataFrame) -> dict[str, list[Line]]:
    return {
        str(env): [_line(str(agent), runs) for agent, runs in rows.groupby("agent", sort=False)]
        for env, rows in table.groupby("env", sort=False)
    }


def figure(value: float) -> str:
    return "" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _line(agent: str, runs: pd.DataFrame) -> Line:
    done = runs[runs["status"] == "ok"]
    exact = bool(len(done) and done["exact_return"].notna().all())
    # Returns that differ only by rounding must tie.
    scores = np.array([float(f"{score:.10g}") for score in done["exact_return" if exact else "mean_return"]])

    def middle(column: str) -> Any:
        known = done[column].dropna().to_numpy(float)
        return np.median(known) if len(known) else np.nan

    return Line(
        agent,
        runs["access"].iloc[0],
        bool(runs["tuned"].eq(False).any()),
        len(runs) - len(done),
        exact,
        scores,
        interquartile_mean([scores]) if len(done) else None,
        middle("optimal_return"),
        middle("env_steps"),
        middle("train_seconds"),
        int(done["steps_to_threshold"].notna().sum()),
        middle("steps_to_threshold"),
    )
