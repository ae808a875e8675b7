import pytest

import rltoolkit as rl


def test_compare_accepts_every_form_of_the_optimum():
    mdp = rl.problems.gambler(20, 0.3)
    best = rl.solve(mdp)
    largest_tied = mdp.n_actions - 1 - best.best_actions[:, ::-1].argmax(axis=1)
    mixed = best.best_actions / best.best_actions.sum(axis=1, keepdims=True)
    assert (largest_tied != best.policy).any()
    for answer in (best, best.values, best.q_values, best.policy, largest_tied, mixed):
        assert rl.compare(mdp, answer).optimal


def test_compare_names_the_mistakes():
    mdp = rl.problems.forest()
    marks = rl.compare(mdp, [0, 0, 1])
    assert (marks.optimal, marks.wrong_states, marks.value_error) == (False, 1, None)
    assert marks.regret == pytest.approx(26.244 - rl.policy_value(mdp, [0, 0, 1])[0])
    assert "state 2: takes 'cut', best is 'wait'" in str(marks)
    shifted = rl.compare(mdp, rl.solve(mdp).values + 0.5)
    assert (shifted.optimal, shifted.wrong_states, shifted.value_error) == (False, 0, pytest.approx(0.5))
