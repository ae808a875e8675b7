"""Findings as text, for the terminal, the page and LaTeX alike, and as numbers for CSV."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, SupportsFloat

import numpy as np
import pandas as pd

from rltoolkit.benchmark.statistics import intervals
from rltoolkit.benchmark.statistics.differences import Difference
from rltoolkit.benchmark.statistics.intervals import Estimate
from rltoolkit.benchmark.summary import groups
from rltoolkit.benchmark.summary.findings import Comparisons, Findings, leader
from rltoolkit.benchmark.summary.groups import Group, Section

TITLES = {"iqm": "IQM", "median": "Median", "mean": "Mean", "optimality_gap": "Optimality gap"}
# What summary.csv has for `env` in the rows across environments.
ALL = "(all)"
UNTUNED = "*"
FAILED = "†"
# From here up, four significant digits would need an exponent or leave no decimals.
_WHOLE_FROM = 1000
# A column shows so many digits of its usual figure, with an exponent if that would need too many zeros.
_DIGITS = 3
_PLAIN_SIZES = (1e-6, 1e12)
# Figures that differ by less than this share differ only by rounding.
_ROUNDING = 1e-9
_SCORE = ".3f"
_MEDIANS = ("regret", "env_steps", "train_seconds", "steps_to_threshold")


class Cell(NamedTuple):
    """A figure and the two ends of its interval, if it has one. A blank is a figure that does not apply."""

    text: str
    interval: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.text} [{', '.join(self.interval)}]" if self.interval else self.text


@dataclass(frozen=True)
class Table:
    """The first `text_columns` hold words, and the rest numbers."""

    header: list[str]
    rows: list[list[Cell]]
    notes: list[str]
    text_columns: int = 2

    @classmethod
    def of(cls, rows: Sequence[dict[str, Cell]], notes: list[str]) -> "Table":
        """Without the columns that are blank throughout."""
        header = [name for name in rows[0] if any(row[name].text for row in rows)]
        text_columns = len({"Agent", "Given", "Against", "Verdict"}.intersection(header))
        return cls(header, [[row[name] for name in header] for row in rows], notes, text_columns)


def of_section(section: Section) -> Table:
    figures = map(_score_cells, section.groups) if section.scored else _return_cells(section)
    rows = [_first_cells(group) | cells for group, cells in zip(section.groups, figures, strict=True)]
    return Table.of(rows, list(_notes(section)))


def of_comparisons(comparisons: Comparisons) -> Table:
    rows = [
        {
            "Agent": Cell(one),
            "Against": Cell(other),
            "Verdict": Cell(verdict(difference)),
            "Probability of improvement": _estimate(difference.chance, ".2f"),
            "Corrected p": Cell(f"{difference.p_value:.2g}"),
        }
        for (one, other), difference in comparisons.items()
    ]
    return Table.of(rows, [])


def verdict(difference: Difference) -> str:
    if difference.verdict:
        return "better" if difference.verdict > 0 else "worse"
    if difference.more_seeds is None:
        return "no sign of a difference"
    return f"unsettled: {_more_seeds(difference.more_seeds)}"


def leaders_verdicts(section: Section, comparisons: Comparisons) -> Iterator[str]:
    """A sentence for each kind of verdict on the leader."""
    if not comparisons:
        return
    best = leader(section).agent
    rivals = {other: found for (one, other), found in comparisons.items() if one == best}
    rivals |= {one: found.reversed() for (one, other), found in comparisons.items() if other == best}
    better = [name for name, found in rivals.items() if found.verdict > 0]
    worse = [name for name, found in rivals.items() if found.verdict < 0]
    unsettled = [f"{name} ({_more_seeds(found.more_seeds)})" for name, found in rivals.items() if found.more_seeds]
    alike = [name for name, found in rivals.items() if not (found.verdict or found.more_seeds)]
    for words, names in (
        ("is better than", better),
        ("is worse than", worse),
        ("is unsettled against", unsettled),
        ("shows no sign of a difference from", alike),
    ):
        if names:
            yield f"{best} {words} {', '.join(names)}."


def marked(group: Group) -> str:
    """Its label, and the mark of failed runs if it had any."""
    return f"{group.agent} {FAILED}" if group.failures else group.agent


def figure(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= _WHOLE_FROM else f"{value:.4g}"


def summary_frame(findings: Findings) -> pd.DataFrame:
    """A row for each agent in each environment, and then for each across environments."""
    rows = []
    for section in findings.sections:
        for group in section.groups:
            row = _first_numbers(section, group) | _numbers("return_iqm", group.iqm)
            row["return_mean"] = group.columns["value"].mean() if group.runs else np.nan
            row |= _numbers("score_iqm", _as_score(group))
            rows.append(row | {name: group.median(name) for name in _MEDIANS} | {"reached": _reached(group)})
    if findings.overall:
        for group in findings.overall.groups:
            row = _first_numbers(findings.overall, group)
            for metric, estimate in group.metrics.items():
                row |= _numbers(metric if metric == "optimality_gap" else f"score_{metric}", estimate)
            rows.append(row)
    return pd.DataFrame(rows).astype({"reached": "Int64"})


def comparisons_frame(findings: Findings) -> pd.DataFrame:
    columns = ["env", "agent", "against", "probability", "probability_low", "probability_high", "corrected_p"]
    rows = [
        (_env(section), *pair, *map(float, found.chance), found.p_value, found.verdict > 0, found.more_seeds)
        for section in findings.all_sections
        for pair, found in findings.comparisons(section).items()
    ]
    return pd.DataFrame(rows, columns=[*columns, "better", "more_seeds"]).astype({"more_seeds": "Int64"})


def _first_cells(group: Group) -> dict[str, Cell]:
    failed = f" ({len(group.failures)} failed)" * bool(group.failures)
    name = marked(group) + f" {UNTUNED}" * group.untuned
    return {"Agent": Cell(name), "Given": Cell(group.access), "Runs": Cell(f"{group.runs}{failed}")}


def _more_seeds(count: int) -> str:
    return f"needs about {count} more seed{'s' * (count > 1)}"


def _score_cells(group: Group) -> dict[str, Cell]:
    return {title: _estimate(group.metrics[metric], _SCORE) for metric, title in TITLES.items()}


def _return_cells(section: Section) -> Iterator[dict[str, Cell]]:
    ends = [section.fact("random_return"), section.fact("optimal_return")]
    of_returns = _format([*ends, *(float(group.iqm.value) for group in section.finished)])
    of_regrets = _format([0.0, *(group.median("regret") for group in section.finished)])
    for group in section.groups:
        reached = _reached(group)
        to_threshold = f"{figure(group.median('steps_to_threshold'))} ({reached}/{group.runs})"
        yield {
            "Return": _estimate(group.iqm, of_returns),
            "Score": Cell(_written(_as_score(group).value, _SCORE)),
            "Gap": Cell(_written(group.median("optimal_return") - group.iqm.value, of_returns)),
            "Regret": Cell(_written(group.median("regret"), of_regrets) if group.median("env_steps") else ""),
            "Steps": Cell(figure(group.median("env_steps"))),
            "Seconds": Cell(_seconds(group.median("train_seconds"))),
            "To threshold": Cell(to_threshold if reached else ""),
        }


def _format(values: Iterable[float]) -> str:
    """One for a whole column, so that its points line up. It shows the usual figure, and how figures differ."""
    known = [value for value in values if math.isfinite(value)]
    size = statistics.median_low([abs(value) for value in known if value] or [1.0])
    spread = max(known, default=0.0) - min(known, default=0.0)
    if not _PLAIN_SIZES[0] <= size < _PLAIN_SIZES[1]:
        return f".{_DIGITS}e"
    if spread > _ROUNDING * size:
        size = min(size, spread)
    return f",.{max(_DIGITS - 1 - math.floor(math.log10(size)), 0)}f"


def _notes(section: Section) -> Iterator[str]:
    if any(group.untuned for group in section.groups):
        yield f"{UNTUNED} Not at settings known to suit the environment, so it may do better with others."
    if any(group.failures for group in section.groups):
        yield f"{FAILED} Some runs failed. Figures leave them out, which may flatter. Tests count them as worst."
    reasons: dict[str, list[str]] = {}
    for group in section.finished:
        reasons.setdefault(_why_no_interval(section, group), []).append(group.agent)
    yield from (f"{', '.join(agents)}: {reason}." for reason, agents in reasons.items() if reason)


def _why_no_interval(section: Section, group: Group) -> str:
    if group.fixed:
        return "no interval, as all seeds agree and no steps were taken"
    needed = max(2, -(-group.scale.fewest_runs() // len(section.envs)))
    seeds = intervals.fewest_seeds(group.side.scores)
    if seeds < needed:
        unscaled = needed == intervals.FEWEST_RUNS_WITHOUT_SCALE
        return f"no interval under {needed} seeds" + f", or {intervals.FEWEST_RUNS} with a reference" * unscaled
    if section.scored and seeds < intervals.FEWEST_RUNS_UNTRIMMED:
        return f"the missing intervals need up to {intervals.FEWEST_RUNS_UNTRIMMED} seeds"
    return ""


def _estimate(estimate: Estimate, form: str) -> Cell:
    value, *ends = (_written(number, form) for number in estimate)
    return Cell(value, tuple(filter(None, ends)))


def _written(value: SupportsFloat, form: str) -> str:
    """Blank for NaN, and with no sign on a zero."""
    return "" if math.isnan(value) else format(float(value), f"z{form}")


def _as_score(group: Group) -> Estimate:
    """The interquartile mean of its returns in one environment, on the scale of scores."""
    random = group.median("random_return") if groups.has_scores(group) else np.nan
    return Estimate(*(np.array(group.iqm) - random) / (group.median("reference_return") - random))


def _seconds(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.3f}" if value < 1 else f"{value:,.1f}"


def _reached(group: Group) -> int:
    return int(np.isfinite(group.columns["steps_to_threshold"]).sum())


def _env(section: Section) -> str:
    return ALL if section.scored else section.envs[0]


def _first_numbers(section: Section, group: Group) -> dict[str, object]:
    return {
        "env": _env(section),
        "agent": group.agent,
        "access": group.access,
        "environments": len(section.envs),
        "runs": group.runs,
        "failed": len(group.failures),
        "note": _why_no_interval(section, group) if group.runs else "every run failed",
    }


def _numbers(name: str, estimate: Estimate) -> dict[str, object]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), map(float, estimate), strict=True))
