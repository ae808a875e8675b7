"""One self-contained page of results."""

import base64
import html
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import numpy as np

from rltoolkit.benchmark.summary import tables
from rltoolkit.benchmark.summary.findings import Findings
from rltoolkit.benchmark.summary.groups import Section

# Each section's SVG files, by their names.
Pictures = Mapping[Section, Mapping[str, bytes]]

# A planner that is short of the optimum by more than this share has the reason explained.
_NOTABLE_GAP = 1e-4
# Returns that differ by less than this differ only by rounding.
_ROUNDING = 1e-9
_REFERENCES = {"optimum": "the optimum", "threshold": "the threshold", "given": "the suite's reference"}


def render(findings: Findings, pictures: Pictures, title: str, notes: Sequence[str]) -> str:
    table = findings.table
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__ or "", "."), autoescape=True)
    warned = table[table["warnings"].notna() & (table["warnings"] != "")]
    versions: dict[str, dict[str, None]] = {}
    for text in table["versions"].dropna().unique():
        for name, version in json.loads(text).items():
            versions.setdefault(name, {})[version] = None
    return templates.get_template("report.html").render(
        title=title,
        runs=len(table),
        notes=[*notes, *findings.left_out()],
        overall=findings.overall and _section(findings, findings.overall, pictures),
        sections=[_section(findings, section, pictures) | _facts(section) for section in findings.sections],
        failures=table[table["status"] != "ok"].to_dict("records"),
        warnings=warned[["agent", "env", "warnings"]].drop_duplicates().to_dict("records"),
        versions=versions,
    )


def title_in(folder: Path) -> str:
    """That of its page, or else its name."""
    page = folder / "report.html"
    found = page.is_file() and re.search("<title>(.*?)</title>", page.read_text("utf-8", "replace"), re.DOTALL)
    return html.unescape(found[1]) if found else folder.resolve().name


def _section(findings: Findings, section: Section, pictures: Pictures) -> dict[str, object]:
    comparisons = findings.comparisons(section)
    files = pictures.get(section, {})
    return {
        "envs": section.envs,
        "table": tables.of_section(section),
        "verdicts": list(tables.leaders_verdicts(section, comparisons)),
        "pairs": comparisons and tables.of_comparisons(comparisons),
        "pictures": {
            name: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}" for name, svg in files.items()
        },
    }


def _facts(section: Section) -> dict[str, object]:
    """What the page says of one environment."""
    if not section.finished:
        return {}
    optimum = section.fact("optimal_return")
    enough = optimum - _NOTABLE_GAP * max(abs(optimum), _ROUNDING)
    planners = [group for group in section.finished if group.access == "model"]
    facts = ("time_limit", "optimal_return", "threshold", "random_return", "reference_return")
    scored = not np.isnan(section.fact("score"))
    return {name: tables.figure(section.fact(name)) for name in facts} | {
        "reference": scored and _REFERENCES.get(section.finished[0].columns["reference"][0]),
        "sampled": [group.agent for group in section.finished if np.isnan(group.columns["exact_return"]).any()],
        "short_planners": [group.agent for group in planners if group.iqm.value < enough],
    }
