import numpy as np
import pytest

from rltoolkit.drawing import style

RANGES = [(-1, 1), (-1, 0), (0, 1), (-17, -1), (0.9, 1), (-1, -1), (2, 2), (0, 0), (-100, 0.5)]


@pytest.mark.parametrize(("low", "high"), RANGES)
def test_zero_is_neutral_and_the_hue_is_the_sign_whatever_the_range(low, high):
    loss, zero, unknown, gain = style.heat([-1, 0, np.nan, 1], low, high).tolist()
    assert tuple(zero) == tuple(unknown) == style.HEAT[2]
    assert loss[0] > loss[2] and gain[2] > gain[0]
    assert style.heat([-np.inf, np.inf], low, high).tolist() == [list(style.HEAT[0]), list(style.HEAT[-1])]


@pytest.mark.parametrize(("low", "high"), [(0.9, 1), (-101, -100)])
def test_a_narrow_range_keeps_its_contrast(low, high):
    assert len(np.unique(style.heat(np.linspace(low, high, 50), low, high), axis=0)) == 50
