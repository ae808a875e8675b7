import numpy as np
import pytest
from gymnasium import spaces

import rltoolkit as rl


def line(step, low=-1.0, high=1.0, actions=2, **options):
    start = lambda count, rng: rng.uniform(low, high, (count, 1))  # noqa: E731
    return rl.Simulator(step, actions=spaces.Discrete(actions), start=start, bounds=(low, high), **options)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, a, rng: (np.where(s > 0.5, np.nan, s), 0, False), "simulator gave NaN.*from state"),
        (lambda s, a, rng: (s[:, 0], 0, False), "next_states have shape"),
        (lambda s, a, rng: (s, 0), "three things"),
    ],
)
@pytest.mark.parametrize("plan", [rl.discretize, rl.fitted_value_iteration])
def test_a_bad_simulator_is_named(step, message, plan):
    with pytest.raises(rl.InputError, match=message):
        plan(line(step))
