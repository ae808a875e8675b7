import numpy as np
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


class Waiter:
    """Somebody's own agent, which has nothing but `predict`."""

    def predict(self, observation):
        return 0, None


@pytest.mark.parametrize("answer", [["wait"] * 3, Waiter()])
def test_names_of_actions_and_agents_are_policies(answer):
    assert rl.compare(rl.problems.forest(), answer).optimal


def test_floats_that_are_all_actions_are_a_policy():
    marks = rl.compare(rl.problems.forest(), np.array([0.0, 0.0, 1.0]))
    assert (marks.value_error, marks.wrong_states) == (None, 1)


def test_the_report_shows_value_errors_and_unavailable_actions(table):
    mdp = table([[], (0, -1)], discount=0.9)
    assert "takes 0 (not available), best is 1" in str(rl.compare(mdp, [0]))
    assert "value off by 2.5" in str(rl.compare(mdp, [-7.5]))


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        ([1.5, 2.5], None, "Expected 3 values"),
        ([1.5, 2.5, 3.5], "value", "Did you mean"),
        ([1.5, 2.5, 3.5], "q", "cannot be of kind 'q'"),
        ([0, 0, 7], "policy", "numbered from 0 to 1"),
        (rl.solve(rl.problems.forest(), horizon=2), None, "no horizon"),
    ],
)
def test_an_answer_that_cannot_be_read_is_refused(answer, kind, message):
    with pytest.raises(rl.InputError, match=message):
        rl.compare(rl.problems.forest(), answer, kind=kind)
