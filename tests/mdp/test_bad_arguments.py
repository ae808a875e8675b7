import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl

STAY = np.eye(2)[:, None]
NONE = np.zeros(2)


def explore(*outcomes, **options):
    return rl.MDP.from_function(lambda state, action: outcomes, **{"start": 0, "actions": "a"} | options)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rl.MDP(STAY, NONE, state_labels=[[0], [1]]), "state_labels must be hashable"),
        (lambda: rl.MDP(STAY, NONE, state_labels=range(3)), "2 different names, not 3"),
        (lambda: rl.MDP(STAY, NONE, terminal=[True]), r"terminal, as a mask, must have shape \(2,\)"),
        (lambda: rl.MDP(STAY, NONE, start={0: 0.5}), "sum to 1, not 0.5"),
        (lambda: rl.MDP(STAY, NONE, ending=[[2], [0]]), "State 0, action 0: the chance of ending is 2"),
        (lambda: rl.MDP(STAY, NONE, ending=[[0], [0.5]]), r"State 1, action 0: .*\(ending included\) sum to 1.5"),
        (lambda: rl.MDP(STAY * 0, NONE), "sum to 0, not 1. Mark it with"),
        (lambda: rl.MDP(STAY, NONE + 1j), "real numbers: it is complex"),
        (lambda: rl.MDP(sparse.csr_array(([1, 1], [0, 7], [0, 1, 2]), shape=(2, 2)), NONE), "outside 0 to 1"),
        (lambda: rl.MDP.from_action_matrices([np.eye(2), np.eye(3)], NONE), r"one \(S, S\) matrix for each action"),
        (lambda: rl.MDP.from_pairs([0, 1], [0, 0], STAY, NONE), "a row for each pair"),
        (lambda: rl.MDP.from_pairs([0, 2], [0, 0], np.eye(2), NONE), "states must be 2 whole numbers from 0 to 1"),
        (lambda: rl.MDP.from_pairs([0, 1], [0, 0], np.eye(2), [0]), "one number for each of the 2 pairs"),
        (lambda: rl.MDP.from_table({0: [[(1, 0, 0, 0)]], 2: [[(1, 0, 0, 0)]]}), "numbered consecutively"),
        (lambda: rl.MDP.from_table([[[(1, 0, 0, 0)]], [[(1, 0, 0), (0, 0, 0, 0, 0)]]]), "State 1, action 0: each"),
        (lambda: rl.MDP.from_table([[[(1, 0.5, 0, 0)]]]), "no next state 0.5 among 1"),
        (lambda: explore(start=[0]), "start must be a hashable state"),
        (lambda: explore((0, 0, 0)), "State 0, action 'a': the function gave no outcome"),
        (lambda: explore((1, [0], 0)), "with hashable states"),
        (lambda: explore((1, 0, "much")), "State 0, action 'a': each outcome must be"),
        (lambda: rl.problems.garnet(2, branching=3), "branching must be a finite number from 1 to 2"),
    ],
)
def test_the_cause_is_named(build, message):
    with pytest.raises(rl.InputError, match=message):
        build()


def test_a_table_may_number_its_states_and_actions_from_anywhere():
    mdp = rl.MDP.from_table({5: {1: [(1, 6, 2, False)]}, 6: {2: [(1, 6, 1, True)]}}, discount=1)
    assert (mdp.state_labels, mdp.action_labels) == (range(5, 7), range(1, 3))
    assert rl.solve(mdp).values.tolist() == [3, 1]
