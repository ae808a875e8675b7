import numpy as np
import pytest

import rltoolkit as rl


def test_a_plug_in_cannot_pass_its_cap():
    def greedy(env, steps, seed):
        env.reset()
        while True:
            env.step(0)
            yield np.zeros(12, int)

    assert rl.train(greedy, "gridworld", steps=37).env_steps == 37


def test_a_plug_in_is_charged_for_late_steps_and_cannot_borrow_the_model():
    def late(env, steps, seed):
        yield np.zeros((12, 4))
        env.reset()
        env.step(0)

    def peeking(env, steps, seed):
        return np.full(12, 0.5)

    peeking.ACCESS = "samples"
    assert rl.train(late, "gridworld").env_steps == 1
    with pytest.raises(rl.InputError, match="only samples"):
        rl.train(peeking, "gridworld")


def test_a_plug_in_that_gives_nothing():
    def endless(env, steps, seed):
        env.reset()
        while True:
            env.step(0)

    with pytest.raises(rl.InputError, match="must stop after the 5 steps"):
        rl.train(endless, "gridworld", steps=5)
    with pytest.raises(rl.InputError, match=r"gave no agent\.$"):
        rl.train(lambda env, steps, seed: iter([]), "gridworld")
    with pytest.raises(rl.InputError, match=r"must be train\(env, steps, seed"):
        rl.train(lambda env: None, "gridworld")
    with pytest.raises(rl.InputError, match="Expected an object with predict"):
        rl.train(lambda env, steps, seed: None, "gridworld")
