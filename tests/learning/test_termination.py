from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import rltoolkit as rl


@pytest.mark.parametrize("rule", [None, lambda states: np.hypot(states[:, 2] / 0.15, states[:, 3] / 1.5) > 1])
def test_failure_is_learned_on_both_sides(rule):
    train, test = (rl.collect("CartPole-v1", 1000, seed) for seed in (0, 1))
    if rule:
        train, test = (replace(data, terminated=rule(data.next_states)) for data in (train, test))
    ended = rl.LinearSimulator.fit(train).step.terminated(test.next_states)
    assert ended[test.terminated].mean() > 0.9
    assert ended[~test.terminated].mean() < 0.02
    assert len(set(np.sign(test.next_states[ended, 2]))) == 2


def test_where_every_step_ends_so_does_every_step_of_the_model():
    data = replace(rl.collect("CartPole-v1", 100, seed=0), terminated=np.ones(100, bool))
    _, rewards, terminated = rl.LinearSimulator.fit(data)(data.states, data.actions)
    assert terminated.all()
    assert (rewards == 1).all()


def test_a_users_classifier_learns_the_ends():
    data = rl.collect("CartPole-v1", 300, seed=0)
    model = rl.LinearSimulator.fit(data, terminated=KNeighborsClassifier(1))
    assert (model.step.terminated(data.next_states) == data.terminated).all()
