import control
import numpy as np
import pytest

import rltoolkit as rl


def test_lqr_on_known_cases():
    assert rl.lqr((1, 1), 1, 1).gain[0, 0] == pytest.approx(0.618034)
    with pytest.raises(rl.InputError, match="cannot be stabilised"):
        rl.lqr((2, 0), 1, 1)


@pytest.mark.parametrize("seed", range(5))
def test_lqr_agrees_with_python_control(seed):
    rng = np.random.default_rng(seed)
    a, b, q, r = rng.normal(size=(4, 4)), rng.normal(size=(4, 2)), rng.random(4) + 0.1, rng.random(2) + 0.1
    (gain, _, poles), ours = control.dlqr(a, b, np.diag(q), np.diag(r)), rl.lqr((a, b), q, r)
    assert ours.gain == pytest.approx(gain)
    assert np.sort(np.abs(ours.poles)) == pytest.approx(np.sort(np.abs(poles)))
