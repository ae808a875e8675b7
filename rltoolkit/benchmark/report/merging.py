"""`report`: remake a folder's report, or merge folders. It reads stored runs, and runs nothing."""

import contextlib
import itertools
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rltoolkit.benchmark import results
from rltoolkit.benchmark.report import page, publishing, shelf
from rltoolkit.benchmark.results import Folder, Record
from rltoolkit.benchmark.summary.findings import Findings
from rltoolkit.core.errors import InputError, ToolkitWarning
from rltoolkit.files import output

# It is empty while a merge is under way, and then has a digest of the list of merged runs.
_MARK = "runs/merged"
# Pooling may change these.
_POOLED = ["env", "agent", "score", "random_return", "reference_return", "reference"]
# Two stored runs with one name are the same if they agree in these.
_MEASURED = ("status", "seed", "mean_return", "curve")

Reported = tuple[pd.DataFrame, Findings]


def report(
    *folders: str | Path | Sequence[str | Path],
    out: str | Path | None = None,
    title: str | None = None,
    everything: bool = False,
) -> pd.DataFrame:
    """Remake the report of one benchmark's folder in place, or merge folders into `out`. Returns a row for each run.

    Args:
        out: A new folder, or one that an earlier merge made. It gets copies of the runs and of their agents.
        title: By default, the folders' own.
        everything: Take every run that a folder holds, and not only those of its last benchmark.
    """
    return reported(folders, out, title, everything)[0]


def reported(
    folders: Sequence[str | Path | Sequence[str | Path]], out: str | Path | None, title: str | None, everything: bool
) -> Reported:
    """`report`, with its findings too, so that a command can print them without finding them again."""
    names = itertools.chain.from_iterable([item] if isinstance(item, str | os.PathLike) else item for item in folders)
    sources = list({Path(name).expanduser().resolve(): Path(name).expanduser() for name in names}.values())
    if not sources:
        raise InputError("Name a benchmark's folder.")
    if out is None and len(sources) > 1:
        raise InputError("To merge folders, say where with --out (out=).")
    for source in sources:
        if not _has_runs(source):
            raise InputError(f"{source} holds no benchmark with finished runs.")
    target = sources[0] if out is None else Path(out).expanduser()
    title = title or " + ".join(dict.fromkeys(page.title_in(source) for source in sources))
    if [source.resolve() for source in sources] == [target.resolve()]:
        return _remake(target, title, everything)
    return _merge(sources, target, title, everything)


def _remake(path: Path, title: str, everything: bool) -> Reported:
    with results.opened(path, _say) as folder:
        records, notes = _pooled(_runs_in(path, everything))
        table = folder.tabulate(records, as_latest=False)
        return table, publishing.publish(path, table, title, notes)


def _merge(sources: Sequence[Path], target: Path, title: str, everything: bool) -> Reported:
    in_use = _has_runs(target) or any((target / name).exists() for name in results.OURS)
    if in_use and not _is_merged(target):
        raise InputError(f"{target} holds results of its own, which would be overwritten. Choose another folder.")
    found = [record | {"folder": source} for source in sources for record in _runs_in(source, everything)]
    records, notes = _pooled(found)
    with results.opened(target, _say) as folder:
        mark = target / _MARK
        mark.write_text("")
        table = folder.tabulate([_copy(record, folder) for record in records])
        mark.write_text(_latest_digest(target))
        return table, publishing.publish(target, table, title, notes)


def _is_merged(path: Path) -> bool:
    """Whether a merge was the last to write there."""
    return (path / _MARK).exists() and (path / _MARK).read_text() in ("", _latest_digest(path))


def _latest_digest(path: Path) -> str:
    latest = path / "runs" / "latest"
    return shelf.digest(latest.read_bytes()) if latest.exists() else ""


def _has_runs(path: Path) -> bool:
    return any((path / "runs").glob("*.json"))


def _runs_in(path: Path, everything: bool) -> list[Record]:
    records = results.read_records(path, everything)
    if not records:
        raise InputError(f"{path} holds no finished runs.")
    return records


def _pooled(records: Sequence[Record]) -> tuple[list[Record], list[str]]:
    findings = Findings.of(results.frame(records, curves=False))
    for change in findings.changes:
        warnings.warn(change, ToolkitWarning, stacklevel=5)
    columns = findings.table[_POOLED]
    rows = columns.astype(object).where(columns.notna(), None).itertuples()
    return [records[row] | dict(zip(_POOLED, values, strict=True)) for row, *values in rows], findings.changes


def _copy(record: Record, folder: Folder) -> Record:
    """Into the folder, with its agent, under a name that no other finished run has there."""
    record = dict(record)
    source = record.pop("folder")
    for name in results.names_from(Path(record["run"]).name):
        there = folder.stored(name)
        if there is None or there.get("status") != "ok" or all(there.get(key) == record.get(key) for key in _MEASURED):
            record["run"] = name
            break
    if record.get("agent_file"):
        name = record.pop("agent_file")
        with contextlib.suppress(FileNotFoundError):  # The user may have removed it to save room.
            if shelf.is_within(name):
                record["agent_file"] = _copy_agent(source / name, folder.path, name)
    if record != there:
        folder.rewrite(record)
    return record


def _copy_agent(file: Path, folder: Path, name: str) -> str:
    contents = file.read_bytes()
    for stem in results.names_from(file.stem):
        copy = (folder / name).with_stem(stem)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            output.write_bytes(copy, contents)
        if copy.read_bytes() == contents:
            break
    return copy.relative_to(folder).as_posix()


def _say(words: str) -> None:
    print(words, file=sys.stderr)
