import numpy as np
import pytest

from rltoolkit.approximation.features import basis_for
from rltoolkit.approximation.regressors import Approximator, Weights
from rltoolkit.planning.fitted_value_iteration import _backup
from rltoolkit.planning.linear_backup import linear_backup
from rltoolkit.planning.sampling import Successors


def test_it_agrees_with_the_plain_backup():
    rng = np.random.default_rng(0)
    shape = (3, 20, 4)
    successors = Successors(rng.normal(size=(*shape, 2)), rng.normal(size=shape), rng.random(shape) < 0.3)
    phi = basis_for("quadratic", rng.normal(size=(20, 2)))
    value = Approximator(phi, Weights(rng.normal(size=5), 0.7))
    assert linear_backup(successors, phi, 0.9)(value) == pytest.approx(_backup(successors, phi, 0.9)(value))
