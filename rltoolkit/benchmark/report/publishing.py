"""Writing a folder's tables, figures and page, from its runs alone."""

import functools
import importlib.metadata
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rltoolkit.benchmark import jobs, results
from rltoolkit.benchmark.report import latex, page, shelf
from rltoolkit.benchmark.report.shelf import Shelf
from rltoolkit.benchmark.summary import groups, tables
from rltoolkit.benchmark.summary.findings import Findings
from rltoolkit.benchmark.summary.groups import Section
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.files import output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Past this many environments, nobody would look at figures of each, and they would take long. `rl.plots` draws them.
MOST_DRAWN = 20
_NAME_LENGTH = 60


def publish(folder: Path, table: pd.DataFrame, title: str, notes: Sequence[str] = ()) -> Findings:
    findings = Findings.of(table)
    files = Shelf(folder)
    files.add("summary.csv", results.as_csv(tables.summary_frame(findings)))
    files.add("comparisons.csv", results.as_csv(tables.comparisons_frame(findings)))
    pictures = {}
    for section, prefix in _prefixes(findings).items():
        for name, text_table in _tables(findings, section):
            files.add(f"tables/{prefix}{name}.tex", latex.tabular(text_table).encode())
        if section.finished and (section.scored or len(findings.sections) <= MOST_DRAWN):
            source = _source(findings, section)
            pictures[section] = {
                name: files.add_figure(
                    f"figures/{prefix}{name}", source, functools.partial(_render, findings, section, name)
                )
                for name in _figure_names(section)
            }
    in_the_way = files.write()
    output.write_text(folder / "report.html", page.render(findings, pictures, title, [*notes, *findings.changes]))
    if in_the_way:
        names = ", ".join(map(str, in_the_way))
        message = f"Not replaced, since the report did not write what is there now: {names}. Move them to get its own."
        warnings.warn(message, ToolkitWarning, stacklevel=4)
    return findings


def _prefixes(findings: Findings) -> dict[Section, str]:
    """What each section's files begin with: safe in LaTeX and on any disk, and unlike the others in any case."""
    prefixes = {findings.overall: ""} if findings.overall else {}
    taken = set()
    for section in findings.sections:
        name = re.sub(r"[^A-Za-z0-9]+", "-", section.envs[0])[:_NAME_LENGTH].strip("-") or "env"
        if name.lower() in taken:
            name += f"-{shelf.digest(section.envs[0].encode())[:6]}"
        taken.add(name.lower())
        prefixes[section] = f"{name}-"
    return prefixes


def _tables(findings: Findings, section: Section) -> Iterator[tuple[str, tables.Table]]:
    yield "scores" if section.scored else "returns", tables.of_section(section)
    if findings.comparisons(section):
        yield "improvement", tables.of_comparisons(findings.comparisons(section))


def _figure_names(section: Section) -> list[str]:
    if not section.scored:
        return ["returns", "curves"]
    names = ["aggregates", "profiles"]
    if len(section.envs) > 1:  # Otherwise they are that environment's curves over again.
        names += ["curves-steps", "curves-seconds"]
    if len(section.groups) > 1:
        names.append("improvement")
    return names


def _render(findings: Findings, section: Section, name: str) -> dict[str, bytes]:
    # Matplotlib is slow to import, and not needed if no figure has changed.
    from rltoolkit.benchmark.report import figures, looks

    agents = looks.of_agents(findings.agents)
    drawers: dict[str, Callable[[Figure], None]] = {
        "aggregates": lambda figure: figures.aggregates(figure, section, agents),
        "profiles": lambda figure: figures.profiles(figure, section, agents),
        "curves-steps": lambda figure: figures.curves(figure, section, agents, ["steps"]),
        "curves-seconds": lambda figure: figures.curves(figure, section, agents, ["seconds"]),
        "curves": lambda figure: figures.curves(figure, section, agents, groups.AXES),
        "returns": lambda figure: figures.returns(figure, section, agents),
        "improvement": lambda figure: figures.improvement(
            figure, figures.pairs_to_draw(section, findings.comparisons(section))
        ),
    }
    return figures.rendered(drawers[name])


def _source(findings: Findings, section: Section) -> str:
    """A digest of all that a section's figures depend on."""
    facts: list[object] = [jobs.versions()["rltoolkit"], importlib.metadata.version("matplotlib")]
    for group in section.groups:
        columns = [values.tolist() for values in group.columns.values()]
        facts.append((group.agent, findings.agents.index(group.agent), len(group.failures), columns))
    return shelf.digest(repr(facts).encode(errors="replace"))
