"""The card of a state that is pointed at."""

import itertools
import re
from pathlib import Path

import gymnasium
import numpy as np
import pygame
import pytest

import rltoolkit as rl
from rltoolkit.viewer.explaining.card import LIT


def computed(words):
    return eval(words.replace("×", "*").replace("−", "-").replace(",", "").replace("trace", ""))


def explainer_of(desk):
    return desk.controls.screen.explainer_of(desk.stage)


def lines_of(desk, state, *kinds):
    return [line for line in explainer_of(desk).sheet(0, state).lines if line.kind in kinds]


def point(desk, state, size=(1280, 720)):
    desk.look(size)
    place = desk.view.place_of(state).move(desk.view.rect.topleft)
    desk.controls.handle(pygame.Event(pygame.MOUSEMOTION, buttons=(0, 0, 0), pos=place.center, rel=(0, 0)))
    return desk.look(size)


def best_sum(desk, state):
    best = lines_of(desk, state, "best")[0].action
    return sum(computed(line.left) for line in lines_of(desk, state, "sum") if line.action == best)


@pytest.mark.parametrize("env", ["gridworld", "FrozenLake-v1"])
def test_in_every_sweep_the_best_sum_is_the_value_shown(open_desk, env):
    desk = open_desk("value-iteration", env)
    for key in "nnnnbb":
        desk.press(key)
        for state in (2, 6, 10):
            assert best_sum(desk, state) == pytest.approx(desk.lane.knowledge.values[state], abs=2e-3)


def test_a_solution_is_explained_in_its_own_model(open_desk):
    solution = rl.solve(rl.to_mdp(rl.make("gridworld"), 0.5), horizon=2)
    desk = open_desk(solution, "gridworld")
    desk.press(pygame.K_RETURN)
    assert best_sum(desk, 2) == pytest.approx(solution.values[2], abs=2e-3)


@pytest.mark.parametrize("size", [(1280, 720), (700, 500)])
def test_the_successors_are_lit_and_the_card_covers_none_of_them(open_desk, size):
    desk = open_desk("value-iteration", "gridworld")
    desk.press(pygame.K_RETURN, pygame.K_SPACE)
    transitions = rl.to_mdp(rl.make("gridworld")).transitions.toarray().reshape(12, 4, 12)
    for state in (0, 6, 11):
        picture = point(desk, state, size)
        taken = transitions[state, desk.lane.knowledge.policy[state]]
        for other in np.flatnonzero(transitions[state].any(axis=0)):
            place = desk.view.place_of(other).move(desk.view.rect.topleft)
            assert not place.colliderect(explainer_of(desk).rect)
            corner = picture[place.top + 5 : place.top + 12, place.right - 12 : place.right - 4]
            assert (corner == LIT).all(axis=2).any() == (taken[other] > 0)


def test_the_card_leaves_no_title_of_a_chart_that_it_covers(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.press("n", "n", "n")
    picture = point(desk, 6)
    card = explainer_of(desk).rect
    chart = desk.controls.screen._panel._chart_area
    assert chart.top < card.top - 10 < chart.bottom
    assert (picture[chart.top : card.top, chart.left : chart.right] == 255).all()


def test_x_pins_the_card_and_tab_lights_another_action(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.press(pygame.K_RETURN, pygame.K_SPACE)
    point(desk, 6)
    desk.press("x")
    desk.controls.handle(pygame.Event(pygame.WINDOWLEAVE))
    pinned = desk.look()
    desk.press(pygame.K_TAB)
    assert explainer_of(desk).rect and (desk.look() != pinned).any()
    desk.press("x")
    desk.look()
    assert explainer_of(desk).rect is None


@pytest.mark.parametrize("name", ["q-learning", "sarsa-lambda"])
def test_a_learners_arithmetic_is_right_in_a_world_of_costs(open_desk, name):
    mdp = rl.problems.forest().replace(minimize=True, rewards=[[1, 2], [3, 1], [5, 1]])
    desk = open_desk(name, rl.to_env(mdp), steps=100)
    desk.press(*"n" * 30)
    sums = lines_of(desk, 0, "sum")
    assert len(sums) == 4
    for line in sums:
        *_, left, right = line.left.split(" = ")
        assert computed(left) == pytest.approx(computed(right), rel=0.02) and computed(right) > 0
    visits = [int(re.search(r"(\d+) visit", line.left)[1]) for line in lines_of(desk, 0, "action", "best")]
    taken = [step.action for before, step in itertools.pairwise(desk.lane.episode.steps) if before.observation == 0]
    assert visits == np.bincount(taken).tolist()
    assert f"The optimum is {rl.solve(mdp).values[0]:.3g}" in lines_of(desk, 0, "verdict")[0].left


def test_the_panel_has_the_distance_from_the_optimum_at_the_learners_discount(open_desk):
    desk = open_desk("q-learning", "gridworld", steps=300, discount=0.5)
    desk.press(pygame.K_RETURN)
    best = rl.solve(rl.to_mdp(rl.make("gridworld"), 0.5))
    error = np.abs(desk.lane.agent.values - best.values)[~best.mdp.terminal].mean()
    facts = dict(explainer_of(desk).facts(0))
    assert float(facts["Mean error of V"]) == pytest.approx(error, rel=0.06)
    assert facts["Optimal actions"].endswith("of 11")


def test_a_counted_model_shows_its_own_sums(open_desk):
    desk = open_desk("learned-tabular", "gridworld", steps=200)
    desk.press(pygame.K_RETURN)
    assert best_sum(desk, 8) == pytest.approx(desk.lane.agent.values[8], abs=3e-3)
    assert "visit" in lines_of(desk, 8, "best")[0].left


def test_a_world_with_no_model_has_updates_but_no_optimum(open_desk):
    desk = open_desk("q-learning", gymnasium.make("Blackjack-v1"), steps=50)
    desk.press(pygame.K_RETURN)
    state = int(desk.lane.knowledge.working.states[0])
    assert lines_of(desk, state, "sum") and not lines_of(desk, state, "verdict")


def test_a_still_takes_a_number_or_a_cell():
    solution = rl.solve(rl.to_mdp(rl.make("gridworld")))
    by_number, by_cell = (np.asarray(rl.show(solution, "gridworld", explain=state)) for state in (6, (1, 2)))
    assert (by_number == by_cell).all() and (by_number == LIT).all(axis=2).any()
    with pytest.raises(rl.InputError, match="no state 12"):
        rl.show(solution, "gridworld", explain=12)


def test_a_recording_can_hold_a_card(cli):
    for name, more in (("plain.png", ()), ("card.png", ("--explain", "1,2"))):
        cli("demo", "gridworld", "--record", name, "--speed", 50, *more)
    assert Path("plain.png").read_bytes() != Path("card.png").read_bytes()
    assert "state" in cli("demo", "gridworld", "--record", "x.png", "--explain", "nowhere", code=2).err
