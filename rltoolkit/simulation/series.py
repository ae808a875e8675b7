"""A log as evenly spaced rows, in which a reading may be missing."""

from dataclasses import dataclass

from rltoolkit.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Series:
    """Row t's action leads to row t + 1 of the same run.

    Attributes:
        readings: (n, p), with NaN for each one that is missing.
        actions: (n, k), all finite. That in the last row of a run leads nowhere.
        edges: (runs + 1,). Run i is the rows from `edges[i]` up to `edges[i + 1]`.
    """

    readings: Floats
    actions: Floats
    edges: Ints
