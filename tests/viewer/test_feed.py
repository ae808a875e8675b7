"""Steering a learner: a step at a time, in leaps, with other settings, and by hand."""

import math

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.envs.playing.steering import Leap
from rltoolkit.viewer.feed import Feed

NORTH, EAST = 0, 1


def feed_of(name, world, **options):
    return Feed(lambda steering: rl.train_steps(name, world, seed=4, on_step=steering, **options))


def latest(feed):
    feed.wait(None)
    return [event for event in feed.events if isinstance(event, rl.Progress)][-1].agent


@pytest.mark.parametrize(
    ("name", "world"),
    [("q-learning", "gridworld"), ("dyna-q", "gridworld"), ("sarsa-lambda", "gridworld"), ("sarsa", "FrozenLake-v1")],
)
def test_any_mix_of_steps_and_leaps_ends_as_train_does(name, world):
    feed = feed_of(name, world, steps=3000)
    for units in (1, 1, 5, 400, 1, 77, math.inf):
        feed.allow(units)
        feed.wait(None)
    assert np.array_equal(latest(feed).q_values, rl.train(name, world, steps=3000, seed=4).q_values)


def test_a_hurry_is_left_to_the_compiled_loop():
    feed = feed_of("q-learning", "gridworld", steps=50_000)
    feed.allow(math.inf)
    feed.wait(None)
    assert sum(event.steps for event in feed.events if isinstance(event, Leap)) == 50_000


@pytest.mark.parametrize("world", ["gridworld", "FrozenLake-v1"])
def test_each_unit_is_one_step_and_its_report(world):
    feed = feed_of("q-learning", world)
    for count in range(1, 60):
        feed.allow(1)
        assert latest(feed).env_steps == feed.steps == count
    feed.stop()


def test_q_learning_learns_from_a_persons_actions_at_the_rate_that_they_set():
    feed = feed_of("q-learning", rl.make("gridworld", slip=0, step_reward=-1))
    feed.settings = {"learning_rate": 0.25, "epsilon": 0.5}
    feed.allow_action(NORTH)
    assert latest(feed).q_values[8].tolist() == [-0.25, 0, 0, 0]
    assert feed.in_force == feed.settings
    feed.stop()


def test_sarsa_waits_for_the_persons_next_action():
    feed = feed_of("sarsa", rl.make("gridworld", slip=0, step_reward=-1, discount=1), learning_rate=1)
    feed.by_hand = True
    for _ in range(4):  # Into the west wall, so that each target looks ahead to the entry itself.
        feed.allow_action(3)
    assert latest(feed).q_values[8].tolist() == [0, 0, 0, -3]
    feed.stop()
