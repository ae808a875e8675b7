"""A table's column of times, as loggers and spreadsheets write them."""

import warnings

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.files.tables import Table

# The first few cells tell timestamps from plain numbers.
_SAMPLE_CELLS = 3


def seconds(table: Table, column: int) -> Floats:
    """A column of numbers as it is, or one of timestamps as seconds from the earliest."""
    words = table.words(column)
    if not any(map(_is_timestamp, words[:_SAMPLE_CELLS])):
        return table.numbers(column)
    readings = [_parsed(words, "ISO8601")]
    if np.isnan(readings[0]).any():
        readings += [_parsed(words, day_first=False), _parsed(words, day_first=True)]
    if all(np.isnan(reading).any() for reading in readings):
        readings.append(_parsed(words, "mixed"))
    best = min(readings, key=_implausibility)
    if np.isnan(best).any():
        row = int(np.isnan(best).argmax())
        raise table.error(row, column, f"expected a time, not {words[row]!r}.")
    return best


def _is_timestamp(word: str) -> bool:
    return ":" in word or word.count("-") + word.count("/") > 1 or word.count(".") > 1


def _parsed(words: list[str], layout: str | None = None, day_first: bool = False) -> Floats:
    """Seconds from the earliest time, with NaN for a word that does not fit the `layout` (pandas' `format`)."""
    import pandas as pd

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # It remarks on each layout that it guesses.
        moments = pd.to_datetime(pd.Series(words), errors="coerce", utc=True, format=layout, dayfirst=day_first)
    return np.asarray((moments - moments.min()).dt.total_seconds())


def _implausibility(times: Floats) -> tuple[int, float]:
    """How many could not be read, and then how far they travel.

    01/02 may be day first or month first. Only the steps matter, and the wrong order makes them leap.
    """
    return int(np.isnan(times).sum()), float(np.nansum(np.abs(np.diff(times))))
