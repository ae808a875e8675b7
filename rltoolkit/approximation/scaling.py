"""Standardising the columns of a table, for our own least squares.

This is what scikit-learn's `StandardScaler` does, and that is used around every estimator of a user's. The default
fits cannot afford it: importing scikit-learn takes many times as long as `learned-linear` takes to train, and each
call costs several times the arithmetic on a few hundred rows.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Floats

# A column is constant if its range is below this share of its size, since that much can come from rounding.
_ROUNDING = 1e-12


class Standardized(NamedTuple):
    """(n, p) `scores` = (table - mean) / scale. A constant column has scale infinity, and so scores of 0."""

    scores: Floats
    mean: Floats
    scale: Floats


def standardize(table: Floats) -> Standardized:
    """Give each column of an (n, p) table mean 0 and standard deviation 1."""
    mean = table.mean(axis=0)
    centred = table - mean
    deviation = np.sqrt(np.square(centred).mean(axis=0))
    varies = np.ptp(table, axis=0) > _ROUNDING * np.abs(mean)
    scale = np.where(varies & (deviation > 0), deviation, np.inf)
    centred /= scale
    return Standardized(centred, mean, scale)


def orthonormal(columns: Floats) -> Floats:
    """An orthonormal basis of all that a constant and these (n, p) columns span, whatever their units."""
    from scipy.linalg import orth

    return np.asarray(orth(np.column_stack([np.ones(len(columns)), standardize(columns).scores])))
