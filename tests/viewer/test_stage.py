"""Stepping forward and back, undoing, live settings, driving by hand, and the tour's patience."""

import threading

import numpy as np
import pygame
import pytest

import rltoolkit as rl
from rltoolkit.drawing import lettering
from rltoolkit.viewer import arrangement, panel, stage, timeline
from rltoolkit.viewer.watching import tour


def frames(desk, seconds):
    """As the window's own loop does, which also runs while the show is paused."""
    for _ in range(round(50 * seconds)):
        desk.controls.tick(0.02)


def backup(mdp, values):
    return mdp.rewards + mdp.discount * (mdp.transitions @ values).reshape(mdp.n_states, -1)


def sweeps(mdp):
    values = np.zeros(mdp.n_states)
    while True:
        values = backup(mdp, values).max(axis=1)
        yield values


@pytest.mark.parametrize("agent", ["value-iteration", sweeps, rl.value_iteration_steps])
def test_each_n_is_one_sweep_whose_values_arrows_and_q_values_agree(open_desk, agent):
    mdp = rl.to_mdp(rl.make("gridworld"))
    desk = open_desk(agent(mdp) if callable(agent) else agent, "gridworld")
    values = np.zeros(12)
    for _ in range(5):
        desk.press("n")
        frames(desk, 0.1)
        q = backup(mdp, values)
        values = q.max(axis=1)
        shown = desk.lane.knowledge
        assert shown.values == pytest.approx(values)
        assert shown.q_values[~mdp.terminal] == pytest.approx(q[~mdp.terminal])
        assert q[np.arange(12), shown.policy] == pytest.approx(values)


def test_values_that_are_no_sweep_are_not_passed_off_as_one(open_desk):
    desk = open_desk(iter([np.linspace(0.1, 0.9, 12)] * 2), "gridworld")
    desk.press("n")
    assert desk.lane.knowledge.swept is None


def test_n_does_not_add_to_a_sweep_that_a_slow_trainer_still_owes(open_desk):
    go_on = threading.Event()

    def slow():
        for count in range(1, 9):
            go_on.wait(10)
            yield np.full((12, 4), float(count))

    desk = open_desk(slow(), "gridworld")
    desk.lane.learn(1, 0.001)
    desk.stage.patience = 0.001
    desk.press("n")
    go_on.set()
    desk.stage.patience = None
    frames(desk, 0.1)
    assert desk.lane.agent.values[0] == 1


@pytest.mark.parametrize("agent", ["q-learning", "learned-tabular"])
def test_each_n_is_one_learning_step(open_desk, agent):
    desk = open_desk(agent, "gridworld")
    for count in range(1, 40):
        desk.press("n")
        frames(desk, 0.04)
        assert desk.lane.frame.steps == desk.lane.feed.steps == count


def test_policy_iteration_evaluates_and_improves_in_turn(open_desk):
    desk = open_desk("policy-iteration", "gridworld")
    mdp = rl.to_mdp(rl.make("gridworld"))
    states = np.arange(12)
    guess, evaluated, improved = (desk.press("n") or desk.lane.knowledge for _ in range(3))
    q = backup(mdp, evaluated.values)
    assert guess.values is None
    assert np.array_equal(evaluated.policy, guess.policy)
    assert evaluated.values == pytest.approx(q[states, evaluated.policy])
    assert np.array_equal(improved.values, evaluated.values)
    assert q[states, improved.policy] == pytest.approx(q.max(axis=1))
    assert f"in {np.count_nonzero(improved.policy != guess.policy)} states" in desk.lane.progress.label


def test_enter_ends_with_the_agent_that_train_gives(open_desk):
    desk = open_desk("sarsa", "gridworld", steps=20_000)
    desk.wait(7)
    desk.press("n", "b", "b", pygame.K_RETURN)
    assert np.array_equal(desk.lane.agent.q_values, rl.train("sarsa", "gridworld", steps=20_000, seed=0).q_values)


@pytest.mark.parametrize(
    ("agent", "world", "first"),
    [
        ("value-iteration", "gridworld", "n"),
        ("q-learning", "gridworld", "n"),
        (["sarsa", "policy-iteration"], "cliff", "n"),
        ("value-iteration", "gridworld", pygame.K_RETURN),
        ("random", "CartPole-v1", pygame.K_RETURN),
    ],
)
def test_back_shows_what_was_shown_and_forward_replays_it(open_desk, agent, world, first):
    desk = open_desk(agent, world)

    def picture():
        return desk.look((840, 600))[60:-40].tobytes()

    desk.press(first)
    seen = [desk.press("n") or picture() for _ in range(5)]
    assert len(set(seen)) == 5
    assert [desk.press("b") or picture() for _ in range(4)] == seen[-2::-1]
    assert [desk.press("n") or picture() for _ in range(4)] == seen[1:]


def test_running_on_from_the_past_catches_up_with_the_present(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.press(*"nnnnbbb ")
    frames(desk, 0.1)
    assert desk.lane.progress.label == "Sweep 2"
    frames(desk, 2)
    assert not desk.stage.rewound


def test_the_past_keeps_to_its_room(open_desk, monkeypatch):
    monkeypatch.setattr(stage, "_TIMELINE_ROOM", 1e6)
    desk = open_desk("q-learning", rl.make("maze", size=41))
    desk.press(*"n" * 60)
    kept = {}
    while desk.lane.timeline.has_earlier:
        agent = desk.lane.agent
        kept |= {id(table): table.nbytes for table in (agent.q_values, agent.values, agent.policy)}
        timeline.step_back([desk.lane.timeline])
    assert 3e5 < sum(kept.values()) <= 1e6


def test_undo_takes_back_rules_and_whole_strokes_in_turn(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.press(pygame.K_RETURN)
    worlds = [(desk.view.grid, desk.lane.agent)]
    desk.click(0, 0)
    desk.drag(0, 1)
    worlds.append((desk.view.grid, desk.lane.agent))
    desk.press("d")
    desk.press("z", mod=pygame.KMOD_CTRL)
    assert (desk.view.grid, desk.lane.agent) == worlds[1]
    desk.press("u")
    assert (desk.view.grid, desk.lane.agent) == worlds[0]
    desk.press("u")
    assert "no edit" in desk.stage.message
    desk.wait(8)
    assert desk.lane.returns


def test_undo_gives_a_learner_back_its_run(open_desk):
    desk = open_desk("q-learning", "gridworld", steps=3000)
    desk.press(*"n" * 20, "l", "n", "u")
    assert desk.lane.agent.env_steps == 20
    desk.press(pygame.K_RETURN)
    assert np.array_equal(desk.lane.agent.q_values, rl.train("q-learning", "gridworld", steps=3000, seed=0).q_values)


def test_settings_that_are_turned_are_those_that_it_learns_with(open_desk):
    desk = open_desk("q-learning", "gridworld", steps=3000)
    desk.press("n")
    desk.press(*"eeeeeeea", mod=pygame.KMOD_SHIFT)
    desk.press("t", pygame.K_RETURN)
    same = rl.train("q-learning", "gridworld", steps=3000, seed=0, epsilon=0.05, exploration=0, learning_rate=0.3)
    assert np.array_equal(desk.lane.agent.q_values, same.q_values)


def test_a_planner_has_no_settings_to_turn(open_desk):
    desk = open_desk("value-iteration", "gridworld")
    desk.press("n", "e")
    assert "not a setting of value-iteration" in desk.stage.message


def test_learners_side_by_side_learn_from_a_persons_moves(open_desk):
    world = rl.make("gridworld", slip=0, step_reward=0, discount=0.9)
    desk = open_desk(["q-learning", "learned-tabular"], world, learning_rate=0.5)
    desk.press("p")
    way = [pygame.K_UP] * 2 + [pygame.K_RIGHT] * 4
    for _ in range(2):
        desk.wait(2)
        desk.press(*way)
    learner, counter = (lane.agent for lane in desk.stage.lanes)
    assert learner.env_steps == counter.env_steps == 12
    assert learner.q_values[[2, 3], 1] == pytest.approx([0.5 * 0.9 * 0.5, 0.75])
    assert counter.values[8] == pytest.approx(0.9**5)


def test_a_learner_in_real_time_takes_the_held_key(open_desk):
    desk = open_desk("q-learning", "MountainCar-v0")
    desk.press("p", pygame.K_RIGHT)
    desk.wait(2)
    assert [step.action for step in desk.lane.episode.steps][1:10] == [2] * 9


def test_side_by_side_there_is_one_scale_and_the_buttons_serve_all(open_desk):
    desk = open_desk(["value-iteration", "q-learning"] * 2, "gridworld", steps=100)
    desk.press(pygame.K_RETURN)
    desk.look((1280, 720))
    [(low, high)] = {lane.value_range for lane in desk.stage.lanes}
    assert all(low <= lane.agent.values.min() and lane.agent.values.max() <= high for lane in desk.stage.lanes)
    assert all(4 * view.camera.side > 280 for view in desk.stage.views)
    hotspots = desk.controls.screen.hotspots
    for index in (5, -1):
        desk.click_at(hotspots[index].rect.center)
    assert {(view.layer, view.grid.step_reward) for view in desk.stage.views} == {("q-values", -0.01)}


@pytest.mark.parametrize(
    ("count", "aspect", "columns"), [(2, 3, 1), (2, 0.5, 2), (4, 4 / 3, 2), (4, 1, 2), (4, 0.25, 4)]
)
def test_rows_and_columns_suit_the_shape_of_the_world(count, aspect, columns):
    assert arrangement.columns_for(count, (1000, 600), aspect, furniture=(80, 50)) == columns


@pytest.mark.parametrize("touch", ["nothing", "pointing", "editing"])
def test_the_tour_waits_for_whoever_is_busy_with_it(open_desk, touch):
    desk = open_desk("value-iteration", "gridworld")
    scene = tour(episodes=1, seed=0)[0]
    desk.stage.caption = scene.caption
    desk.stage.episodes = scene.episodes
    desk.press(pygame.K_RETURN)
    if touch == "editing":
        desk.click(0, 0)
    for _ in range(5):
        if touch == "pointing":
            desk.drag(0, 0, buttons=(0, 0, 0))
        frames(desk, 4)
    assert desk.stage.finished == (touch == "nothing")
    frames(desk, 20)
    assert desk.stage.finished == (touch != "editing")
    desk.press(pygame.K_RETURN)
    assert desk.stage.finished


def test_learners_driven_together_go_back_together_though_one_answers_late(open_desk, monkeypatch):
    desk = open_desk(["q-learning", "expected-sarsa"], "cliff")
    desk.stage.hand.is_on = True
    frames(desk, 0.1)
    for _ in range(3):
        with monkeypatch.context() as late:
            late.setattr(desk.stage.lanes[1], "learn", lambda *_: None)
            desk.press(pygame.K_UP)
        frames(desk, 0.1)
    desk.press(*"bb")
    assert [lane.frame.steps for lane in desk.stage.lanes] == [1, 1]


@pytest.mark.parametrize("caption", ["A scene of the tour", ""])
def test_a_second_enter_leaves_only_a_scene_whose_training_goes_on(open_desk, caption):
    release = threading.Event()

    def slow():
        release.wait(60)
        yield np.zeros(12)

    desk = open_desk(slow(), "gridworld")
    vars(desk.stage).update(caption=caption, episodes=1, patience=0)
    desk.press(pygame.K_RETURN)
    assert not desk.stage.finished
    desk.press(pygame.K_RETURN)
    release.set()
    assert desk.stage.finished == bool(caption)


def test_a_long_account_of_the_training_takes_more_lines_and_keeps_its_size(open_desk, monkeypatch):
    desk = open_desk("value-iteration", "gridworld")
    words = "Scored 199.5 in simulation: fitted value iteration on 400 radial features of 5,000 sampled states"
    sizes = []
    write = lettering.text

    def noting(surface, line, size, *more, **anchor):
        if len(line) > 5 and line in words:
            sizes.append(size)
        return write(surface, line, size, *more, **anchor)

    monkeypatch.setattr(panel, "activity", lambda lane: words)
    monkeypatch.setattr(lettering, "text", noting)
    desk.look((1040, 660))
    assert len(sizes) > 2
    assert set(sizes) == {lettering.BODY}
