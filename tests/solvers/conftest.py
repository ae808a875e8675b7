import pytest

import rltoolkit as rl


@pytest.fixture(params=[rl.solve, rl.value_iteration, rl.policy_iteration])
def solver(request):
    return request.param


@pytest.fixture
def table():
    return _table


def _table(*states, discount=1):
    """Each state lists its actions, each a list of outcomes or one sure (next, reward); next None ends."""

    def outcomes(action):
        return [(p, s or 0, r, s is None) for p, s, r in (action if isinstance(action, list) else [(1, *action)])]

    return rl.MDP.from_table([[outcomes(action) for action in state] for state in states], discount)
