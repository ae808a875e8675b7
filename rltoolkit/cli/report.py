"""rltoolkit report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rltoolkit.cli import common

if TYPE_CHECKING:
    import pandas as pd

    from rltoolkit.benchmark.summary.findings import Findings
    from rltoolkit.benchmark.summary.groups import Section


def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders that bench wrote.")],
    out: Annotated[Path | None, typer.Option(help="A folder to merge them into. One alone is remade in place.")] = None,
    title: Annotated[str | None, typer.Option(help="For the report. By default the folders' own.")] = None,
    everything: Annotated[
        bool, typer.Option("--everything", help="Take all of a folder's runs, not only its last benchmark's.")
    ] = False,
    as_json: common.Json = False,
) -> None:
    """Remake a benchmark's report, or merge several, without running anything."""
    from rltoolkit.benchmark.report import merging

    with common.answering(as_json) as answer:
        table, findings = merging.reported(folders, out, title, everything)
        show(table, out or folders[0], answer, findings)


def show(table: "pd.DataFrame", folder: Path, answer: dict[str, Any], findings: "Findings") -> None:
    """Print what the report in a folder says, and fill in the answer for --json."""
    for section in findings.sections:
        _print_section(findings, section)
    if findings.overall and len(findings.sections) > 1:
        _print_section(findings, findings.overall)
    print("\nReturns are interquartile means. Brackets hold 95% intervals, which allow for outcomes not yet seen.")
    for note in findings.left_out():
        print(note)
    warned = table[table["warnings"].notna() & (table["warnings"] != "")]
    for agent, words in dict.fromkeys(zip(warned["agent"], warned["warnings"], strict=True)):
        common.tell(f"Warning from {agent}: {words}")
    failed = int((table["status"] != "ok").sum())
    if failed:
        print(f"{failed} of {len(table)} runs failed.", end=" ")
    print(f"Wrote {folder / 'report.html'}, with results.csv, summary.csv, tables and figures beside it.")
    runs = table.astype(object).where(table.notna(), None).drop(columns="curve").to_dict("records")
    files = {"report": folder / "report.html", "results": folder / "results.csv", "summary": folder / "summary.csv"}
    answer.update(files, failed=failed, runs=runs)


def _print_section(findings: "Findings", section: "Section") -> None:
    from rltoolkit.benchmark.summary import tables

    optimum = tables.figure(section.fact("optimal_return"))
    print()
    if section.scored:
        print(f"Scores on {common.counted(len(section.envs), 'environment')}: random play is 0, and the reference 1")
    elif optimum:
        print(f"{section.envs[0]}: the optimal return, using the clock, is {optimum}")
    else:
        print(section.envs[0])
    table = tables.of_section(section)
    common.print_table(table.header, [list(map(str, row)) for row in table.rows], table.text_columns)
    for line in (*table.notes, *tables.leaders_verdicts(section, findings.comparisons(section))):
        print(line)
