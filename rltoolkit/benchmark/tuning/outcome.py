"""What a search found, and what the seeds that took no part in it say of that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rltoolkit.benchmark import standing
from rltoolkit.benchmark.results import Record
from rltoolkit.benchmark.statistics import differences
from rltoolkit.benchmark.suite import Options
from rltoolkit.benchmark.tuning.trials import curve_height

if TYPE_CHECKING:
    import pandas as pd

BEST = "best"
DEFAULTS = "defaults"
# Returns that differ only by rounding must tie.
_DIGITS = 10


@dataclass(frozen=True, eq=False)
class Tuning:
    """What `tune` returns.

    Attributes:
        options: For `rl.train` or a suite: the best trial's settings, and those that were held fixed.
        best_trial: Its number.
        improved: Whether the held-out seeds show that it earns more than the defaults.
        verdict: What those seeds show, in words.
        trials: A row for each trial. Its returns are those of the search's own seeds, so the best is flattered.
        held_out: A row for each run of the "best" and the "defaults" on the other seeds, as `bench` gives them.
    """

    options: Options
    best_trial: int
    improved: bool
    verdict: str
    trials: "pd.DataFrame"
    held_out: "pd.DataFrame"

    def __repr__(self) -> str:
        return f"Trial {self.best_trial} is the best of {len(self.trials)}: {self.options}. {self.verdict}"


def mean_of(figure: Callable[[Record], float], runs: Sequence[Record]) -> float:
    """Over the runs that finished."""
    found = [figure(run) for run in runs if run["status"] == "ok"]
    return float(np.mean(found)) if found else np.nan


def judged(best: Sequence[Record], defaults: Sequence[Record]) -> tuple[bool, str]:
    """Whether the best settings are shown to earn more, and the verdict. Either may lack runs that finished."""
    failed = sum(run["status"] != "ok" for run in best)
    if failed:
        error = next(run["error"] for run in best if run["status"] != "ok")
        return False, f"The best settings failed on {failed} of {len(best)} held-out seeds. {error}"
    earned = f"On {_seeds(len(best))}, the best settings earn {mean_of(standing.final_return, best):.6g}"
    if defaults is best:
        return False, f"No trial beat the defaults. {earned}."
    usual = mean_of(standing.final_return, defaults)
    if np.isnan(usual):
        return False, f"{earned}. The agent does not run with its defaults, so there is nothing to compare."
    earned += f" and the defaults {usual:.6g}."
    pairs = [(_side(figure, best), _side(figure, defaults)) for figure in (standing.final_return, curve_height)]
    final, learning = differences.compare(pairs)
    if final.verdict < 0:
        return False, f"{earned} The defaults are better: keep them."
    # The test is of ranks. A few bad runs may undo in the mean what most runs gain.
    if final.verdict > 0 and mean_of(standing.final_return, best) > usual:
        return True, f"{earned} That gain is more than chance (p = {final.p_value:.2g})."
    words = f"{earned} These seeds show no gain in return."
    if learning.verdict:
        sooner = "best settings" if learning.verdict > 0 else "defaults"
        words += f" The {sooner} learn sooner (p = {learning.p_value:.2g})."
    elif final.more_seeds:
        words += f" About {final.more_seeds} more would tell."
    return False, words


def _seeds(count: int) -> str:
    return "1 held-out seed" if count == 1 else f"{count} held-out seeds"


def _side(figure: Callable[[Record], float], runs: Sequence[Record]) -> differences.Side:
    scores = np.array([[float(f"{mean_of(figure, [run]):.{_DIGITS}g}")] for run in runs])
    return differences.Side(scores, np.isnan(scores))
