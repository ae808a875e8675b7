import pytest
from sklearn.ensemble import ExtraTreesRegressor

import rltoolkit as rl


@pytest.mark.filterwarnings("ignore::rltoolkit.ConvergenceWarning")
@pytest.mark.parametrize(
    "options", [{}, {"features": "cubic"}, {"regressor": ExtraTreesRegressor(5), "max_iterations": 8}]
)
def test_fitted_q_learns_from_a_log(options, walker, heads_for_the_target):
    data = rl.collect(rl.to_env(walker(), max_steps=10), 3000, seed=0)
    assert heads_for_the_target(rl.fitted_q_iteration(data, discount=0.8, **options).policy)
