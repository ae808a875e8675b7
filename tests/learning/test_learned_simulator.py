import pytest
from gymnasium import spaces
from sklearn.ensemble import ExtraTreesRegressor

import rltoolkit as rl


@pytest.mark.parametrize("options", [{"features": "quadratic"}, {"regressor": ExtraTreesRegressor(20)}])
def test_a_nonlinear_simulator_beats_a_linear_one_where_it_should(options):
    logistic_map = rl.Simulator(
        lambda s, a, rng: (0.9 - 1.5 * s**2 + 0.05 * a[:, None], 0, False),
        actions=spaces.Discrete(2),
        start=lambda count, rng: rng.uniform(-1, 1, (count, 1)),
        max_steps=20,
    )
    data = rl.collect(logistic_map, 600, seed=0)
    curved = rl.fit_report(data, lambda part: rl.LearnedSimulator.fit(part, **options), horizon=3)
    assert curved.one_step < rl.fit_report(data).one_step / 5
    assert curved.multi_step < curved.multi_step_baseline / 5
