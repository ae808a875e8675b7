"""One self-contained page of results."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np

from rltoolkit.arrays import Floats
from rltoolkit.benchmark import results, statistics, summary
from rltoolkit.benchmark.figures import Charts
from rltoolkit.benchmark.summary import Line, figure

# Past this many agents, a table of every pair is too large to read.
_MOST_PAIRED = 12


def render(records: Sequence[results.Record], title: str) -> str:
    table = results.frame(records)
    lines, charts = summary.lines_by_env(table), Charts(list(dict.fromkeys(table["agent"])))
    page = jinja2.Environment(loader=jinja2.PackageLoader(__package__ or "", "."), autoescape=True).get_template(
        "report.html"
    )
    return page.render(
        title=title,
        runs=len(records),
        failures=[record for record in records if record["status"] != "ok"],
        warnings=list(
            dict.fromkeys(f"{r['agent']} on {r['env']}: {r['warnings']}" for r in records if r.get("warnings"))
        ),
        overall=_overall(lines, charts),
        sections=[
            _section(env, lines[env], [r for r in records if r["env"] == env and r["status"] == "ok"], charts)
            for env in lines
        ],
        versions={name: version for record in records for name, version in json.loads(record["versions"]).items()},
    )


def _section(env: str, lines: list[Line], records: list[results.Record], charts: Charts) -> dict[str, Any]:
    section: dict[str, Any] = {
        "env": env,
        "rows": [line.cells() for line in lines],
        "untuned": any(line.untuned for line in lines),
    }
    section["columns"] = [name for name in section["rows"][0] if any(row[name] for row in section["rows"])]
    if not (scored := {line.agent: line for line in lines if line.score is not None}):
        return section
    optimum, threshold = next(iter(scored.values())).optimum, records[0]["threshold"]
    threshold = np.nan if threshold is None else threshold
    curves = {agent: [np.array(r["curve"], float) for r in records if r["agent"] == agent] for agent in scored}
    runs = {agent: line.scores for agent, line in scored.items()}
    return section | {
        "limit": f"{records[0]['time_limit']:,}",
        "optimum": figure(optimum),
        "threshold": figure(threshold),
        "sampled": [agent for agent, line in scored.items() if not line.exact],
        "short_planners": [
            line.agent
            for line in scored.values()
            if line.access == "model" and line.gap > 1e-4 * max(abs(optimum), 1e-9)
        ],
        "intervals": charts.intervals(
            {agent: line.score for agent, line in scored.items() if line.score}, runs, "Final return", optimum
        ),
        "curves": charts.curves(curves, optimum, threshold),
        "pairs": _pairs({agent: [scores] for agent, scores in runs.items()}),
    }


def _overall(lines: Mapping[str, list[Line]], charts: Charts) -> dict[str, Any] | None:
    """Across environments, each scaled from 0 at its worst run to 1 at its optimum, or else its best run."""
    scaled: dict[str, list[Floats]] = {}
    for group in lines.values():
        if not (scored := [line for line in group if line.score is not None]):
            continue
        scores = np.concatenate([line.scores for line in scored])
        low, high = scores.min(), scores.max() if np.isnan(scored[0].optimum) else scored[0].optimum
        for line in scored:
            scaled.setdefault(line.agent, []).append(
                (line.scores - low) / (high - low) if high - low > 1e-9 * abs(high) else np.ones(len(line.scores))
            )
    scaled = {agent: tasks for agent, tasks in scaled.items() if len(tasks) == len(lines)}
    if len(lines) < 2 or not scaled:
        return None
    estimates = {agent: statistics.interquartile_mean(tasks) for agent, tasks in scaled.items()}
    runs = {agent: np.concatenate(tasks) for agent, tasks in scaled.items()}
    return {"intervals": charts.intervals(estimates, runs, "Scaled return", np.nan), "pairs": _pairs(scaled)}


def _pairs(scores: Mapping[str, list[Floats]]) -> dict[str, list[statistics.Estimate | None]]:
    if not 2 <= len(scores) <= _MOST_PAIRED:
        return {}
    return {
        one: [
            None if one == other else statistics.probability_of_improvement(scores[one], scores[other])
            for other in scores
        ]
        for one in scores
    }
