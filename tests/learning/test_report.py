from dataclasses import replace

import numpy as np
import pytest

import rltoolkit as rl


@pytest.fixture
def data():
    return rl.collect("CartPole-v1", 400, seed=0)


def test_no_step_is_predicted_by_a_model_that_saw_its_episode(data):
    report = rl.fit_report(data)
    held_out = data.episodes % 5 == 2
    expected = rl.LinearSimulator.fit(data[~held_out]).predict(data.states[held_out], data.actions[held_out])
    assert report.predicted[held_out] == pytest.approx(expected)
    assert report.one_step_baseline == pytest.approx(np.sqrt(np.square(data.next_states - data.states).mean(axis=0)))
    assert str(report).startswith("RMS error on held-out episodes (5 folds)")


def test_one_bad_reading_is_pointed_out(data):
    next_states = data.next_states.copy()
    next_states[123, 0] += 5
    assert "Step 123 alone makes much of the error in s0" in str(rl.fit_report(replace(data, next_states=next_states)))


def test_a_model_that_is_worse_than_none_is_pointed_out(data):
    drifting = rl.LinearSimulator.from_matrices(np.eye(4), np.zeros(4), [1, 0, 0, 0])
    report = rl.fit_report(data[:90], lambda part: drifting)
    assert report.warnings == ("Over 10 steps the model predicts s0 worse than 'nothing changes'.",)


def test_too_few_steps_for_a_fold_is_said_to_be_that(data):
    with pytest.raises(rl.InputError, match=r"With one of 5 folds held out: .* too few"):
        rl.fit_report(data[:6])


def test_the_figure_shows_the_held_out_predictions(data):
    report = rl.fit_report(data)
    actual, predicted = rl.plots.predictions(data, report).axes[0].lines
    assert actual.get_ydata() == pytest.approx(data.next_states[:300, 0])
    assert predicted.get_ydata() == pytest.approx(report.predicted[:300, 0])
