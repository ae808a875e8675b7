import re

import gymnasium
import numpy as np
import pytest
from bs4 import BeautifulSoup

import rltoolkit as rl

ARITHMETIC = re.compile(r"^ +(\S+ \* .*?) += (\S+)", re.MULTILINE)


def assert_adds_up(explanation):
    """The data, and the printed arithmetic as Python would do it."""
    for one in explanation.actions:
        for terms in (one.terms, one.likeliest(2)):
            assert sum(term.probability for term in terms) == pytest.approx(1)
            assert sum(term.amount for term in terms) == pytest.approx(one.total)
    lines = ARITHMETIC.findall(str(explanation))
    assert len(lines) >= min(len(explanation.actions), 20)
    for left, right in lines:
        assert eval(left, {"inf": np.inf}) == pytest.approx(float(right), rel=1e-4, abs=1e-4)


def random_model(states=6, actions=3, **options):
    rng = np.random.default_rng(0)
    transitions = rng.dirichlet(np.ones(states), (states, actions))
    return rl.MDP(transitions, rng.normal(size=(states, actions, states)), **options)


SOLVERS = {
    "plain": lambda: rl.solve(random_model(discount=0.9, terminal=[2])),
    "costs": lambda: rl.solve(random_model(discount=0.9, minimize=True)),
    "myopic": lambda: rl.solve(random_model(discount=0)),
    "total": lambda: rl.solve(random_model(discount=1, terminal=[2])),
    "masked": lambda: rl.solve(random_model(available=np.arange(18).reshape(6, 3) % 4 > 0)),
    "horizon": lambda: rl.solve(random_model(minimize=True), horizon=3, initial_values=np.arange(6.0)),
    "soft": lambda: rl.solve(random_model(discount=0.8, minimize=True), temperature=0.5),
    "average": lambda: rl.solve_average(random_model(minimize=True)),
    "sweep": lambda: list(rl.value_iteration_steps(random_model(discount=0.5, minimize=True)))[1],
    "undiscounted sweep": lambda: list(rl.value_iteration_steps(random_model(discount=1, terminal=[2])))[1],
    "new rewards": lambda: rl.solve(random_model().replace(rewards=np.arange(6.0))),
}


@pytest.mark.parametrize("kind", SOLVERS)
def test_the_sums_give_the_value_also_after_loading(kind, tmp_path):
    SOLVERS[kind]().save(tmp_path / "solution.rlt")
    for solution in (SOLVERS[kind](), rl.load(tmp_path / "solution.rlt")):
        for state in np.flatnonzero(~solution.mdp.terminal):
            explanation = solution.explain(state)
            assert_adds_up(explanation)
            assert explanation.basis in ("best", "soft")
            assert explanation.backup == pytest.approx(solution.values[state], abs=1e-5)
            actions = [one.index for one in explanation.actions]
            assert actions == np.flatnonzero(solution.mdp.available[state]).tolist()
            assert [one.q for one in explanation.actions] == pytest.approx(solution.q_values[state, actions])
            assert explanation.best_actions == tuple(np.flatnonzero(solution.best_actions[state]))
            assert [one.probability for one in explanation.actions] == pytest.approx(
                solution.probabilities[state, actions]
            )


def test_an_end_that_belongs_to_the_step_has_no_next_value():
    env = gymnasium.make("CliffWalking-v1", is_slippery=True)
    solution = rl.solve(rl.to_mdp(env, 0.9))
    for one in solution.explain(35).actions:
        given = {(state, reward, end) for _, state, reward, end in env.unwrapped.P[35][one.index]}
        assert {(term.next_state, term.reward, term.ends) for term in one.terms} == given
        assert all(term.next_value == 0 for term in one.terms if term.ends)
    assert solution.values[47] != 0
    assert solution.explain(35)["down"].action == 2 and "\ndown: Q = " in str(solution.explain(35))
    assert "to 47, and the episode ends" in str(solution.explain(35))


def test_an_ending_given_as_a_probability_is_a_term():
    solution = rl.solve(rl.MDP([[[0.75]]], [[2.0]], 1, ending=[[0.25]]))
    going_on, ending = solution.explain(0)[0].terms
    assert going_on[:4] == pytest.approx((0.75, 2, 8, 7.5))
    assert (ending.probability, ending.amount, ending.next_state, ending.ends) == (0.25, 0.5, None, True)


def test_labels_come_before_numbers_and_stay_text():
    def step(state, action):
        return [(1.0, max(state - 1, 1), 1.0, state == 1)]

    solution = rl.solve(rl.MDP.from_function(step, start=3, actions=["<b>$x$", "go\x1b"], discount=0.5))
    explanation = solution.explain(2)
    assert (explanation.state, explanation.value) == (2, pytest.approx(1.5))
    assert str(explanation) == repr(explanation)
    assert str(explanation).count("best (tied)") == 2 and "\x1b" not in str(explanation)
    assert "<b>$x$" in BeautifulSoup(explanation._repr_html_(), "html.parser").table.text
    assert explanation.to_frame()["next_state"].tolist() == [1, 1]
    with pytest.raises(rl.InputError, match="available action"):
        explanation["stay"]


def test_each_step_of_a_plan_looks_one_step_ahead():
    solution = rl.solve(rl.problems.forest(), horizon=3)
    for step in range(3):
        explanation = solution.explain(1, step)
        assert explanation.backup == pytest.approx(solution.value(1, step))
        assert solution.action(1, step) in explanation.best_actions
    assert str(solution.explain(1, -1)) == str(solution.explain(1, 2))
    assert "no steps left" in str(solution.explain(1, 3))
    assert not rl.solve(rl.problems.forest(), horizon=0).explain(1).actions
    with pytest.raises(rl.InputError, match="step 4"):
        solution.explain(1, 4)


def test_a_policy_that_could_do_better_is_told_from_the_best():
    first = next(rl.policy_iteration_steps(rl.problems.forest(), initial_policy=[1, 1, 1]))
    explanation = first.explain(2)
    assert (explanation.basis, explanation.best_actions) == ("policy", ("wait",))
    assert explanation["cut"].q == pytest.approx(first.values[2])


def test_a_capped_run_adds_up_to_its_own_sweep():
    with pytest.warns(rl.ConvergenceWarning):
        solution = rl.value_iteration(rl.problems.forest(), max_iterations=2)
    assert solution.explain(1).backup == pytest.approx(solution.values[1])


def test_infinite_values_and_terminal_states():
    transitions = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]
    solution = rl.solve(rl.MDP(transitions, [-1, -1, 0], 1, terminal=[2]))
    assert [one.q for one in solution.explain(0).actions] == [-np.inf, -1]
    assert_adds_up(solution.explain(1))
    assert "nan" not in str(solution.explain(1)) and solution.explain(1).basis == "best"
    assert "terminal" in str(solution.explain(2)) and "terminal" in solution.explain(2)._repr_html_()


def test_an_action_that_lowers_the_gain_is_not_the_best():
    transitions = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]
    explanation = rl.solve_average(rl.MDP(transitions, [[100, 0], [1, 1], [2, 2]])).explain(0)
    assert (explanation.best_actions, explanation.gain) == ((1,), 2)
    assert "worse gain" in str(explanation)


def test_actions_that_are_left_out_and_tie_get_one_value():
    rewards = np.where(np.arange(60) < 20, 2.0, 1.0)
    text = str(rl.solve(rl.MDP(np.ones((1, 60, 1)), rewards[None], 0.0)).explain(0))
    assert "40 more actions, with Q = 1." in text


def test_many_actions_and_successors_are_summed_up():
    rng = np.random.default_rng(1)
    mdp = rl.MDP(rng.dirichlet(np.ones(150), (150, 60)), rng.normal(size=(150, 60)), 0.5)
    solution = rl.solve(mdp)
    explanation = solution.explain(7)
    assert_adds_up(explanation)
    text = str(explanation)
    assert "141 other outcomes" in text and "40 more actions" in text and f"\n{solution.action(7)}: Q" in text
    assert explanation.text(None, None).count(" to ") == 60 * 150


@pytest.mark.parametrize("use", [rl.analyze, rl.compare, rl.policy_value])
def test_a_file_name_in_place_of_a_policy_says_how_to_open_it(use):
    with pytest.raises(rl.InputError, match=r"rl.load\('file.rlt'\)"):
        use(rl.problems.forest(), "file.rlt")


def test_a_large_model_from_dynamics_is_not_run_again():
    calls = []

    def step(states, actions, shocks):
        calls.append(len(states))
        return (states[:, 0] + shocks) % 3000, shocks * 1.0 + actions

    solution = rl.solve(rl.MDP.from_dynamics(step, shape=3000, actions=2, shocks=range(200), discount=0.5))
    calls.clear()
    explanation = solution.explain(5)
    assert_adds_up(explanation)
    assert explanation.backup == pytest.approx(201) and "the action's mean" in str(explanation)
    assert not calls
