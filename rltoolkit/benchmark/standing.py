"""How a run stands against its environment's references. None of this needs the run to be made again.

score  = (return - random_return) / (reference_return - random_return)
regret = the sum, over the training episodes that ended, of (optimal_return - the episode's return)
"""

from collections.abc import Iterator
from typing import NamedTuple

from rltoolkit.benchmark.jobs import Job, Targets
from rltoolkit.benchmark.results import Record

# A reference must lie above measured random play by this many standard errors, and above exact by this share.
_STANDARD_ERRORS = 2
_ROUNDING = 1e-9


class Scale(NamedTuple):
    """The returns that score 0 and 1. `source` says where the second comes from."""

    random: float | None
    random_error: float
    reference: float | None
    source: str | None

    @classmethod
    def of(cls, targets: Targets, calibration: Record) -> "Scale":
        references = {
            "given": targets.reference,
            "optimum": calibration.get("optimal_return"),
            "threshold": targets.threshold,
        }
        source = next((name for name, value in references.items() if value is not None), None)
        reference = None if source is None else references[source]
        # With no calibration, there may be an optimum that the threshold would wrongly stand in for.
        if source == "threshold" and calibration.get("status") != "ok":
            reference = source = None
        if targets.random is not None:
            return cls(targets.random, 0.0, reference, source)
        return cls(calibration.get("random_return"), calibration.get("random_error", 0.0), reference, source)

    def score(self, value: float) -> float | None:
        if self.random is None or self.reference is None:
            return None
        span = self.reference - self.random
        if span <= _STANDARD_ERRORS * self.random_error + _ROUNDING * max(abs(self.reference), abs(self.random)):
            return None
        return (value - self.random) / span


def columns(job: Job, run: Record, calibration: Record) -> Record:
    """Those of a run that depend on references. `calibration` is empty until it is known."""
    threshold = job.targets.threshold
    if run["status"] != "ok":
        return {"threshold": threshold}
    scale = Scale.of(job.targets, calibration)
    optimum = calibration.get("optimal_return")
    steps, seconds = _first_to_reach(threshold, run["curve"])
    regret = None
    if optimum is not None:
        regret = run["train_episodes"] * optimum - run["train_return"] + 0.0  # Adding 0 turns -0 into 0.
    return {
        "score": scale.score(final_return(run)),
        "regret": regret,
        "optimal_return": optimum,
        "random_return": scale.random,
        "reference_return": scale.reference,
        "reference": scale.source,
        "threshold": threshold,
        "steps_to_threshold": steps,
        "seconds_to_threshold": seconds,
    }


def final_return(run: Record) -> float:
    """The exact one, if the run has it."""
    return float(run["mean_return"] if run["exact_return"] is None else run["exact_return"])


def remarks(job: Job, calibration: Record) -> Iterator[str]:
    """What the user should know of the scores in a job's environment."""
    env = job.env.label
    scale = Scale.of(job.targets, calibration)
    optimum = calibration.get("optimal_return")
    if calibration["status"] != "ok":
        yield f"The optimum and random play were not found for {env}. {calibration['error']}"
    elif scale.reference is None:
        yield f"{env} has no known optimum or threshold. For scores, give it a `reference` return in the suite."
    elif scale.score(scale.reference) is None:
        yield (
            f"{env} has no scores, since its reference of {scale.reference:.6g} ({scale.source}) is not clearly above "
            f"random play's {scale.random:.6g}."
        )
    elif optimum is not None and scale.reference > optimum + _ROUNDING * abs(optimum):
        yield f"No agent can reach the reference of {scale.reference:.6g} in {env}, whose optimum is {optimum:.6g}."
    if calibration.get("hurried") and job.targets.random is None:
        yield (
            f"{env} is slow, so random play was measured on only {calibration['random_episodes']} episodes. "
            "To fix its return, give it as `random` in the suite."
        )


def _first_to_reach(threshold: float | None, curve: list[list[float]]) -> tuple[float | None, float | None]:
    """The steps and seconds."""
    for steps, seconds, value in curve:
        if threshold is not None and value >= threshold:
            return steps, seconds
    return None, None
