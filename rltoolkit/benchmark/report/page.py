"""One self-contained page of results."""

import json
from collections.abc import Mapping, Sequence

import jinja2
import numpy as np

from rltoolkit.benchmark import results, statistics, summary
from rltoolkit.benchmark.report.figures import Charts
from rltoolkit.benchmark.summary import Line, figure
from rltoolkit.core.arrays import Floats

# Past this many agents, a table of every pair is too large to read.
_MOST_PAIRED = 12
# A planner that is short of the optimum by more than this share has the reason explained.
_NOTABLE_GAP = 1e-4
# Returns that differ by less than this share differ only by rounding.
_ROUNDING = 1e-9


def render(records: Sequence[results.Record], title: str) -> str:
    table = results.frame(records)
    lines = summary.lines_by_env(table)
    charts = Charts(list(dict.fromkeys(table["agent"])))
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__ or "", "."), autoescape=True)
    finished = [run for run in records if run["status"] == "ok"]
    warnings = [f"{run['agent']} on {run['env']}: {run['warnings']}" for run in records if run.get("warnings")]
    return templates.get_template("report.html").render(
        title=title,
        runs=len(records),
        failures=[run for run in records if run["status"] != "ok"],
        warnings=list(dict.fromkeys(warnings)),
        overall=_overall(lines, charts),
        sections=[_section(env, lines[env], [run for run in finished if run["env"] == env], charts) for env in lines],
        versions={name: version for run in records for name, version in json.loads(run["versions"]).items()},
    )


def _section(env: str, lines: list[Line], records: list[results.Record], charts: Charts) -> dict[str, object]:
    """What the page shows of one environment, from its finished runs."""
    rows = [line.cells() for line in lines]
    section: dict[str, object] = {
        "env": env,
        "rows": rows,
        "columns": [name for name in rows[0] if any(row[name] for row in rows)],
        "untuned": any(line.untuned for line in lines),
    }
    scored = [line for line in lines if line.score is not None]
    if not scored:
        return section
    optimum = scored[0].optimum
    threshold = records[0]["threshold"]
    if threshold is None:
        threshold = np.nan
    estimates = {line.agent: line.score for line in scored if line.score}
    runs = {line.agent: line.scores for line in scored}
    curves = {agent: [np.array(run["curve"], float) for run in records if run["agent"] == agent] for agent in runs}
    notable_gap = _NOTABLE_GAP * max(abs(optimum), _ROUNDING)
    return section | {
        "limit": f"{records[0]['time_limit']:,}",
        "optimum": figure(optimum),
        "threshold": figure(threshold),
        "sampled": [line.agent for line in scored if not line.exact],
        "short_planners": [line.agent for line in scored if line.access == "model" and line.gap > notable_gap],
        "intervals": charts.intervals(estimates, runs, "Final return", optimum),
        "curves": charts.curves(curves, optimum, threshold),
        "pairs": _pairs({agent: [scores] for agent, scores in runs.items()}),
    }


def _overall(lines: Mapping[str, list[Line]], charts: Charts) -> dict[str, object] | None:
    """The agents that ran on every environment, across them all."""
    scaled: dict[str, list[Floats]] = {}
    for group in lines.values():
        for agent, scores in _scaled(group).items():
            scaled.setdefault(agent, []).append(scores)
    scaled = {agent: tasks for agent, tasks in scaled.items() if len(tasks) == len(lines)}
    if len(lines) < 2 or not scaled:
        return None
    estimates = {agent: statistics.interquartile_mean(tasks) for agent, tasks in scaled.items()}
    runs = {agent: np.concatenate(tasks) for agent, tasks in scaled.items()}
    return {"intervals": charts.intervals(estimates, runs, "Scaled return", np.nan), "pairs": _pairs(scaled)}


def _scaled(lines: list[Line]) -> dict[str, Floats]:
    """One environment's scores, from 0 at its worst run to 1 at its optimum, or else its best run."""
    scored = [line for line in lines if line.score is not None]
    if not scored:
        return {}
    scores = np.concatenate([line.scores for line in scored])
    low = scores.min()
    high = scores.max() if np.isnan(scored[0].optimum) else scored[0].optimum
    if high - low > _ROUNDING * abs(high):
        return {line.agent: (line.scores - low) / (high - low) for line in scored}
    return {line.agent: np.ones(len(line.scores)) for line in scored}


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
