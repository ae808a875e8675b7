"""Getting runs done in a folder: reusing those that it holds, and storing each new one as it ends."""

from collections.abc import Iterator, Sequence

from rltoolkit.benchmark import results, standing
from rltoolkit.benchmark.jobs import Job
from rltoolkit.benchmark.results import Folder, Record
from rltoolkit.benchmark.workers.dispatch import Workers


class Session:
    """The runs of one command.

    Attributes:
        records: By key, the runs that have been found or finished.
    """

    def __init__(self, folder: Folder, workers: Workers) -> None:
        self.records: dict[str, Record] = {}
        self._folder = folder
        self._workers = workers
        self._calibrations: dict[str, Record] = {}
        self._asked: set[str] = set()
        self._under_way: set[str] = set()
        self._without_agents: dict[str, Record] = {}

    def start(self, jobs: Sequence[Job]) -> list[Job]:
        """Set going those that are not yet done or under way, and return them."""
        new = {job.key: job for job in jobs if job.key not in self._asked}
        for key, record in self._folder.reusable(list(new.values())).items():
            if new[key].keeps_agent and self._folder.lacks_agent(record):
                self._without_agents[key] = record
            else:
                self.records[key] = record
        for job in _one_of_each_first(jobs):
            self._calibrate_for(job)
            if job.key not in self._asked and job.key not in self.records:
                self._submit(job)
            self._asked.add(job.key)
        return [job for job in new.values() if job.key not in self.records]

    def finishing(self) -> Iterator[tuple[Job, Record]]:
        """Each run as it ends, until none is under way. More may be started meanwhile."""
        while self._under_way:
            job, result = self._workers.next_finished()
            self._under_way.remove(job.key)
            if job.calibration is None:
                self._calibrations[job.key] = self._folder.store(job, result)
                continue
            result |= standing.columns(job, result, self.calibration_of(job))
            self.records[job.key] = self._folder.store(job, result, self._without_agents.get(job.key))
            yield job, self.records[job.key]

    def calibration_of(self, job: Job) -> Record:
        """Empty until it is known."""
        assert job.calibration is not None
        return self._calibrations.get(job.calibration.key, {})

    def rows(self, jobs: Sequence[Job]) -> list[Record]:
        """Finished runs, under today's labels and references. Their files are brought up to date with the latter."""
        rows = []
        for job in jobs:
            stored = self.records[job.key]
            record = stored | standing.columns(job, stored, self.calibration_of(job))
            if record.get("agent_file") and self._folder.lacks_agent(record):
                del record["agent_file"]
            if record != stored:
                self._folder.rewrite(record)
                self.records[job.key] = record
            rows.append(record | results.labels(job))
        return rows

    def _calibrate_for(self, job: Job) -> None:
        calibration = job.calibration
        assert calibration is not None
        if calibration.key in self._asked:
            return
        self._asked.add(calibration.key)
        self._calibrations |= self._folder.reusable([calibration])
        if calibration.key not in self._calibrations:
            self._submit(calibration)

    def _submit(self, job: Job) -> None:
        self._workers.submit(job)
        self._under_way.add(job.key)


def _one_of_each_first(jobs: Sequence[Job]) -> list[Job]:
    """So that after an installation the workers compile different agents' kernels, and find the rest on disk."""
    firsts: dict[str, Job] = {}
    for job in jobs:
        firsts.setdefault(job.agent.digest, job)
    return sorted(jobs, key=lambda job: firsts[job.agent.digest] is not job)
