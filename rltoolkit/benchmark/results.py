"""A benchmark's folder. Each run is a small file under runs/. The measurements of one that is ok are final.

A run's file is named by its key. Runs with one key that read different data are KEY, KEY-2, KEY-3 and so on.
"""

import contextlib
import csv
import functools
import io
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.reuse.inputs import Checker
from rltoolkit.core.errors import InputError
from rltoolkit.files import output

# Workers never need pandas or the lock, and a command loads pandas once they are busy.
if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
COLUMNS = [
    "env",
    "agent",
    "seed",
    "status",
    "access",
    "env_steps",
    "train_seconds",
    "mean_return",
    "exact_return",
    "optimal_return",
    "score",
    "regret",
    "random_return",
    "reference_return",
    "reference",
    "train_episodes",
    "simulator_steps",
    "step_cap",
    "time_limit",
    "threshold",
    "steps_to_threshold",
    "seconds_to_threshold",
    "tuned",
    "method",
    "warnings",
    "error",
    "agent_file",
    "env_options",
    "agent_options",
    "settings",
    "versions",
    "episodes",
    "env_digest",
    "agent_digest",
    "run",
]
_WHOLE = ("env_steps", "simulator_steps", "time_limit", "steps_to_threshold", "train_episodes", "episodes")
_RETURNS = ("mean_return", "exact_return", "optimal_return", "random_return", "reference_return", "threshold")
_REAL = (*_RETURNS, "score", "regret", "train_seconds", "seconds_to_threshold")
_CURVE_COLUMNS = ["env", "agent", "seed", "env_steps", "train_seconds", "return"]
# Two entries of a suite may share a run, and yet differ in these.
_OF_THE_SUITE = (
    *("run", "env", "agent", "seed", "score", "random_return", "reference_return", "reference"),
    *("threshold", "steps_to_threshold", "seconds_to_threshold"),
)
OURS = ("results.csv", "curves.csv", "all-results.csv", "report.html")
# An agent's file has so many characters of each label in its name.
_LABEL_LENGTH = 40

# A run as it is stored: its `COLUMNS`, its curve and its inputs, all of them JSON.
Record = dict[str, Any]


@dataclass(frozen=True)
class Folder:
    path: Path

    def reusable(self, jobs: Sequence[Job]) -> dict[str, Record]:
        """By key, the finished runs whose inputs are still as they found them."""
        checker = Checker()
        found = {}
        for job in jobs:
            for record in self._finished(job):
                if not unseen(job, record) and checker.unchanged(record["inputs"], job.anchors()):
                    found[job.key] = record
        return found

    def lacks_agent(self, record: Record) -> bool:
        """Whether its agent was not asked for, or has been removed. One that could not be saved is not lacking."""
        if "agent_file" not in record:
            return True
        return record["agent_file"] is not None and not (self.path / record["agent_file"]).is_file()

    def store(self, job: Job, result: Record, replacing: Record | None = None) -> Record:
        """Keep a run, in the place of a failed one but never of one that is ok, unless it is `replacing` that."""
        name = next(name for name in names_from(job.shelf + job.key) if not _is_ok(_read(self._file(name))))
        if replacing is not None and _is_ok(result):
            name = replacing["run"]
        settings = {"env_options": job.env.options, "agent_options": job.agent.options, "versions": job.versions}
        record = {
            "format": FORMAT,
            **labels(job),
            "seed": job.seed,
            "access": job.access,
            "step_cap": job.steps,
            "tuned": job.tuned,
            "episodes": job.episodes,
            "env_digest": job.env.digest,
            "agent_digest": job.agent.digest + job.variation,
            "run": name,
            **{column: json.dumps(value, default=repr) for column, value in settings.items()},
            **result,
        }
        if "saved_agent" in record:
            record["agent_file"] = self._store_agent(record, record.pop("saved_agent"))
        self.rewrite(record)
        return record

    def rewrite(self, record: Record) -> None:
        file = self._file(record["run"])
        file.parent.mkdir(exist_ok=True)
        output.write_text(file, json.dumps(record))

    def stored(self, name: str) -> Record | None:
        return _read(self._file(name))

    def tabulate(self, records: Sequence[Record], as_latest: bool = True) -> "pd.DataFrame":
        """Write the tables of these runs, and one of every run that the folder holds.

        `as_latest` makes them the runs that `read_results` gives.
        """
        table = frame(records)
        if as_latest:
            current = [{name: record[name] for name in _OF_THE_SUITE if name in record} for record in records]
            output.write_text(self.path / "runs" / "latest", json.dumps(current))
        _write_curves(records, self.path / "curves.csv")
        write_table(frame(_all_records(self.path), curves=False), self.path / "all-results.csv")
        write_table(table[COLUMNS], self.path / "results.csv")
        return table

    def _finished(self, job: Job) -> Iterator[Record]:
        for name in names_from(job.shelf + job.key):
            if not self._file(name).exists():
                return
            record = _read(self._file(name))
            if record is not None and _is_ok(record) and "inputs" in record:
                yield record

    def _file(self, name: str) -> Path:
        return self.path / "runs" / f"{name}.json"

    def _store_agent(self, record: Record, contents: bytes | None) -> str | None:
        """Returns the name of its file, within the folder."""
        if contents is None:
            return None
        env, agent = (re.sub(r"\W+", "-", record[key], flags=re.ASCII)[:_LABEL_LENGTH] for key in ("env", "agent"))
        name = f"agents/{env.strip('-')}_{agent.strip('-')}_seed-{record['seed']}_{record['run']}.rlt"
        (self.path / "agents").mkdir(exist_ok=True)
        output.write_bytes(self.path / name, contents)
        return name


def failure(cause: str) -> Record:
    return {"status": "failed", "error": cause}


def mishap(cause: str) -> Record:
    """A failure that says nothing of the run itself, which did not reach a worker fit for it."""
    return failure(cause) | {"mishap": True}


def unseen(job: Job, record: Record) -> list[str]:
    """The ways in which a run may have read data that neither it nor the suite has listed."""
    if "inputs" not in record or job.env.reads is not None or job.agent.reads is not None:
        return []
    return list(record["inputs"]["unseen"])


def names_from(key: str) -> Iterator[str]:
    yield key
    yield from (f"{key}-{number}" for number in itertools.count(2))


def _is_ok(record: Record | None) -> bool:
    return record is not None and record.get("status") == "ok"


@contextlib.contextmanager
def opened(path: Path, say: Callable[[str], None]) -> Iterator[Folder]:
    """The folder, for one command at a time. A second waits its turn."""
    import filelock

    path = path.expanduser()
    foreign = [name for name in OURS if (path / name).exists()]
    if foreign and not (path / "runs").is_dir():
        raise InputError(f"{path / foreign[0]} exists, and was not made by a benchmark. Choose another folder.")
    try:
        (path / "runs").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / "runs" / "lock")
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            say(f"Another benchmark is using {path}. Waiting for it to finish.")
            lock.acquire()
        with contextlib.ExitStack() as stack:
            stack.callback(lock.release)
            output.writable(path / "results.csv", overwrite=True)
            yield Folder(path)
    except OSError as error:
        raise InputError(
            f"Cannot write in {path}: {error.strerror}. Finished runs are kept, and the same command resumes."
        ) from None


def read_results(folder: str | Path, *, everything: bool = False) -> "pd.DataFrame":
    """A row for each run of the last benchmark to finish in a folder or, with `everything`, for all that it holds."""
    return frame(read_records(Path(folder).expanduser(), everything))


def read_records(path: Path, everything: bool = False) -> list[Record]:
    runs = path / "runs"
    if not runs.is_dir():
        raise InputError(f"{path} holds no benchmark.")
    if everything or not (runs / "latest").exists():
        return _all_records(path)
    try:
        latest = json.loads((runs / "latest").read_text())
        files = [runs / f"{item['run']}.json" for item in latest]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{runs / 'latest'} is damaged. Remove it, to read every run in the folder.") from None
    missing = {"status": "missing", "error": "Its file is missing or damaged."}
    return [(_read(file) or missing) | item for file, item in zip(files, latest, strict=True)]


def labels(job: Job) -> Record:
    return {"env": job.env.label, "agent": job.agent.label}


def frame(records: Sequence[Record], curves: bool = True) -> "pd.DataFrame":
    """Each `curve` is JSON text, of [steps, seconds, return], so that it stays with its row whatever is done to it."""
    import pandas as pd

    types = dict.fromkeys(_WHOLE, "Int64") | dict.fromkeys(_REAL, "float64")
    table = pd.DataFrame(list(records), columns=COLUMNS).astype(types)
    if curves:
        table["curve"] = [json.dumps(record["curve"]) if "curve" in record else None for record in records]
    return table


def _all_records(path: Path) -> list[Record]:
    records = filter(None, map(_read, (path / "runs").glob("[!.]*.json")))
    return sorted(records, key=lambda record: (record["env"], record["agent"], record["seed"], record["run"]))


def _read(path: Path) -> Record | None:
    """None if it is missing or damaged, so that the run is made again."""
    try:
        record: Record = json.loads(path.read_text(encoding="utf-8"))
        newer = record["format"] > FORMAT
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    if newer:
        raise InputError(
            f"{path} is in format {record['format']}, from a newer rltoolkit. Upgrade, or choose another folder."
        )
    return record


def _write_curves(records: Sequence[Record], path: Path) -> None:
    """Without pandas, which would take most of the time of a large report."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_CURVE_COLUMNS)
    for run in records:
        names = [_inert(run["env"]), _inert(run["agent"]), run.get("seed")]
        writer.writerows([*names, *point] for point in run.get("curve", ()))
    output.write_csv(path, text.getvalue())


def write_table(table: "pd.DataFrame", path: Path) -> None:
    output.write_bytes(path, as_csv(table))


def as_csv(table: "pd.DataFrame") -> bytes:
    """In which no cell is taken for a formula."""
    words = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{str(name): table[name].map(_inert) for name in words})
    return output.csv_bytes(safe.to_csv(index=False, lineterminator="\n"))


def _inert(cell: object) -> object:
    return _inert_text(cell) if isinstance(cell, str) else cell


# A table repeats its labels many times over.
_inert_text = functools.lru_cache(maxsize=256)(output.inert)
