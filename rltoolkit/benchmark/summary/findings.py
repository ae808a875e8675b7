"""All that a table of runs shows: its sections, which agents differ in each, and what a reader must be told."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rltoolkit.benchmark import results
from rltoolkit.benchmark.statistics import differences
from rltoolkit.benchmark.statistics.differences import Difference
from rltoolkit.benchmark.summary import groups, pooling
from rltoolkit.benchmark.summary.groups import Group, Section
from rltoolkit.core.errors import InputError

# Past this many agents, only the leader is compared with each of the others.
MOST_PAIRED = 12
_NEEDED = ("env", "agent", "seed", "status", "mean_return")

# By the agents' labels, with the one that looks better first.
Comparisons = dict[tuple[str, str], Difference]


@dataclass(frozen=True, eq=False)
class Findings:
    """`changes` say how `table` differs from the one given, in which runs were repeated or labels ambiguous."""

    table: pd.DataFrame
    changes: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Findings":
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"Expected the frame from rl.read_results or rl.bench, not a {type(table).__name__}.")
        missing = [name for name in _NEEDED if name not in table]
        if missing:
            raise InputError(f"The results lack {', '.join(missing)}. Use the frame from rl.read_results or rl.bench.")
        if table.empty:
            raise InputError("The results have no runs.")
        return cls(*pooling.pooled(table.reindex(columns=[*results.COLUMNS, "curve"])))

    @cached_property
    def agents(self) -> list[str]:
        return list(self.table["agent"].unique())

    @cached_property
    def sections(self) -> list[Section]:
        """One for each environment."""
        return groups.by_env(self.table)

    @cached_property
    def overall(self) -> Section | None:
        return groups.overall(self.sections)

    @property
    def all_sections(self) -> list[Section]:
        return [self.overall, *self.sections] if self.overall else self.sections

    def comparisons(self, section: Section) -> Comparisons:
        """Those across environments are one family, and those within all the environments are another."""
        return self._across if section.scored else self._within[section]

    def left_out(self) -> Iterator[str]:
        """What the scores across environments do not cover, and why."""
        finished = [section for section in self.sections if section.finished]
        unscored = [section.envs[0] for section in finished if not any(map(groups.has_scores, section.groups))]
        if unscored:
            yield (
                f"Left out of the aggregates, for want of scores: {', '.join(unscored)}. Run bench again, with a "
                "`reference` return that beats random play for each that has no optimum or threshold."
            )
        if self.overall is None:
            return
        envs = [section.envs[0] for section in self.sections if section.envs[0] not in {*unscored, *self.overall.envs}]
        if envs:
            yield f"Left out of the aggregates, since too few agents finished a run there: {', '.join(envs)}."
        included = {group.agent for group in self.overall.groups}
        agents = [agent for agent in self.agents if agent not in included]
        if agents:
            yield f"Left out of the aggregates, for want of a finished run in each environment: {', '.join(agents)}."
        varied = [
            group.agent for group in self.overall.groups if pd.Series(group.columns["agent_options"]).nunique() > 1
        ]
        if varied:
            yield f"Given different options in different environments: {', '.join(varied)}."

    @cached_property
    def _across(self) -> Comparisons:
        return _compared([self.overall])[self.overall] if self.overall else {}

    @cached_property
    def _within(self) -> dict[Section, Comparisons]:
        return _compared(self.sections)


def leader(section: Section) -> Group:
    """The highest interquartile mean. Failed runs may flatter that, so agents with none come first."""
    return max(section.finished, key=lambda group: (not group.failures, float(group.iqm.value)))


def _compared(sections: Sequence[Section]) -> dict[Section, Comparisons]:
    """Corrected for every pair of agents, even where only the leader's are shown, since the runs chose it."""
    family = sum(len(section.finished) * (len(section.finished) - 1) // 2 for section in sections)
    pairs = [(section, *pair) for section in sections for pair in _pairs(section)]
    found = differences.compare([(one.side, other.side) for _, one, other in pairs], family)
    compared: dict[Section, Comparisons] = {section: {} for section in sections}
    for (section, one, other), difference in zip(pairs, found, strict=True):
        if np.less(difference.chance.value, 0.5):
            compared[section][other.agent, one.agent] = difference.reversed()
        else:
            compared[section][one.agent, other.agent] = difference
    return compared


def _pairs(section: Section) -> list[tuple[Group, Group]]:
    if len(section.finished) <= MOST_PAIRED:
        return list(itertools.combinations(section.finished, 2))
    best = leader(section)
    return [(best, other) for other in section.finished if other is not best]
