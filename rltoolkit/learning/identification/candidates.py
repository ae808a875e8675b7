"""A form of equation, and how it is fitted: by least squares, and then perhaps refined on its free run."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Ints
from rltoolkit.learning.identification import arx, refinement
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.refinement import Anchor, Pass
from rltoolkit.learning.identification.rows import Rows, between, cut
from rltoolkit.learning.identification.terms import NO_TERMS, Terms

# How much the error one step ahead still counts in a refinement, beside that of the free run. The loose anchor only
# settles what the free run leaves open. The firm one suits a high order, which has the freedom to keep both small.
LOOSE = 1e-3
FOR_TERMS = 1e-2
FIRM = 0.3
# A pass of refinement costs readings * parameters^2. Past this, fewer rows are used.
_MOST_WORK = 1e8
_LONGEST_SEGMENT = 10_000


class Fitted(NamedTuple):
    """An equation, the steps that it was fitted to, and the last pass of its refinement if it had one."""

    equation: Equation
    steps: Ints
    free_run: Pass | None


@dataclass(frozen=True, eq=False)
class Candidate:
    """With an `anchor` it is refined, from `start` or else from least squares."""

    order: int
    delays: tuple[int, ...]
    terms: Terms = NO_TERMS
    anchor: float | None = None
    start: Equation | None = field(default=None, repr=False)

    def fit(self, rows: Rows, segments: Ints, work: float = _MOST_WORK) -> Fitted:
        steps = arx.usable(rows, self.order, max(self.delays), segments)
        terms = self.terms.within(rows.variables(self.delays)[steps])
        equation, curvature = arx.fit(rows, self.order, self.delays, terms, steps)
        if self.anchor is None:
            return Fitted(equation, steps, None)
        anchor = Anchor(equation.parameters, self.anchor * curvature)
        start = replace(self.start or equation, terms=terms)
        equation, free_run = refinement.refine(start, anchor, rows, free_runs(equation, rows, segments, work))
        return Fitted(equation, steps, free_run)


def free_runs(equation: Equation, rows: Rows, segments: Ints, work: float = _MOST_WORK) -> Ints:
    """The segments to refine on: once the logged actions have arrived, and no more of them than `work` allows."""
    starts = segments[:, 0] + np.maximum(max(equation.delays) - rows.ages[segments[:, 0]], 0)
    known = between(np.column_stack([starts, segments[:, 1]]), 0, len(rows))
    affordable = max(int(work / (len(equation.offset) * len(equation.parameters) ** 2)), 2)
    pieces = cut(known, min(_LONGEST_SEGMENT, affordable // 2))
    total = (pieces[:, 1] - pieces[:, 0]).sum()
    return np.ascontiguousarray(pieces[:: 1 + total // affordable])
