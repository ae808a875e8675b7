from dataclasses import replace

import numpy as np
import pytest

import rltoolkit as rl


@pytest.mark.parametrize("rule", [None, lambda states: np.hypot(states[:, 2] / 0.15, states[:, 3] / 1.5) > 1])
def test_failure_is_learned_on_both_sides(rule):
    train, test = (rl.collect("CartPole-v1", 1000, seed) for seed in (0, 1))
    if rule:
        train, test = (replace(data, terminated=rule(data.next_states)) for data in (train, test))
    ended = rl.LinearSimulator.fit(train).step.ends(test.next_states)
    assert ended[test.terminated].mean() > 0.9
    assert ended[~test.terminated].mean() < 0.02
    assert len(set(np.sign(test.next_states[ended, 2]))) == 2
