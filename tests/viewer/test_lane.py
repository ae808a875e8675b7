"""One agent's training and episodes."""

import numpy as np
import pygame
import pytest

import rltoolkit as rl
from rltoolkit.agents.answers import Reader


def test_steps_are_the_real_algorithms_sweeps(open_desk):
    desk, sweeps = open_desk("value-iteration", "gridworld"), rl.value_iteration_steps(rl.to_mdp(rl.make("gridworld")))
    for _ in range(4):
        desk.press("n")
        assert (desk.lane.agent.values == next(sweeps).values).all()


def test_a_students_arrays_are_animated(open_desk):
    def mine():
        q = np.zeros((12, 4))
        for action in range(4):
            q[:, action] = action + 1
            yield q

    desk = open_desk(mine(), "gridworld")
    for action in range(3):
        desk.press("n")
        assert desk.lane.agent.predict(0)[0] == action
    assert desk.lane.entry.name == "mine"


class Counter:
    """Remembers how many steps it has been asked about, and walks into the west wall."""

    def __init__(self):
        self.calls = []

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        self.calls.append((state, bool(episode_start[0])))
        return 3, (state or 0) + 1


def test_memory_lasts_through_an_episode_and_restarts_with_the_next(open_desk):
    agent = Counter()
    desk = open_desk(agent, rl.make("gridworld", slip=0, max_episode_steps=3))
    desk.press(pygame.K_RETURN)
    for _ in range(8):
        desk.press("n")
        desk.look()
    assert agent.calls == [(None, True), (1, False), (2, False)] * 2


def test_memory_covers_the_steps_that_a_person_took(open_desk):
    agent = Counter()
    desk = open_desk(agent, rl.make("gridworld", slip=0))
    desk.press(pygame.K_RETURN, "n", "n", "p", pygame.K_UP, pygame.K_UP, "p", "n")
    assert agent.calls == [(None, True), (1, False), (2, False), (3, False)]
    desk.press("p", pygame.K_DOWN, "r", "n")
    assert agent.calls[4:] == [(None, True)]


def test_an_agent_that_takes_anothers_place_starts_with_no_memory(open_desk):
    desk = open_desk(Counter(), rl.make("gridworld", slip=0))
    desk.press(pygame.K_RETURN, "n", "n", "n")
    successor = Counter()
    desk.lane.adopt(rl.Progress(Reader(desk.lane.env).agent(successor)))
    desk.press("n", "n")
    assert successor.calls == [(None, True), (1, False)]


def test_a_saved_agent_is_replayed_and_no_agent_means_the_default(open_desk):
    rl.train("policy-iteration", "gridworld").save("agent.rlt")
    saved = open_desk("agent.rlt", "gridworld").lane.entry
    assert (saved.name, saved.learns) == ("policy-iteration", False)
    assert open_desk(None, "gridworld").lane.entry.learns


def test_an_error_in_training_reaches_the_caller():
    def failing():
        yield np.zeros(12, int)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        rl.watch(failing(), "gridworld", record="a.png")
