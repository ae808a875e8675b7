"""The pages of an agent that learns a model, and what they are drawn from."""

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.drawing.forecasts import Forecasts
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.learned import slopes
from rltoolkit.viewer.learned.matrices_page import observation_names
from rltoolkit.viewer.learned.plans import Plans

PAGES = ("data", "forecast", "plan", "matrices")
A = np.array([[1.0, 0.1], [-0.2, 0.9]])
B = np.array([[0.0], [0.3]])


def spring(noise=0.0, actions=None, stiffening=0.0):
    def step(states, pushes, rng):
        pushes = np.reshape(pushes, (-1, 1))
        after = states @ A.T + pushes @ B.T - stiffening * states**3 + noise * rng.standard_normal(states.shape)
        return after, -np.square(after).sum(axis=1), False

    return rl.Simulator(
        step,
        actions=actions or spaces.Box(-1, 1, (1,)),
        start=lambda count, rng: rng.uniform(1, 2, (count, 2)),
        bounds=(-9, 9),
        max_steps=60,
    )


class Hidden(gymnasium.Env):
    """The spring's position alone, with no state to set."""

    observation_space = spaces.Box(-99, 99, (1,), np.float64)
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._both = self.np_random.uniform(1, 2, 2)
        return self._both[:1], {}

    def step(self, action):
        self._both = A @ self._both + B @ action
        return self._both[:1], -(self._both[0] ** 2), False, False, {}


def trained(desk, steps):
    while desk.stage.training:
        desk.stage.hurry()
    desk.stage.next_episode()
    for _ in range(steps):
        desk.lane.act()
    return desk


def observations(desk):
    return np.array([step.observation for step in desk.lane.episode.steps])


def look_at_all(desk, size=(1120, 700)):
    for desk.view.layer in PAGES:
        desk.look(size)


def test_a_forecast_is_told_only_its_start_and_the_actions(open_desk):
    desk = trained(open_desk("lqr", spring(noise=0.05), steps=120), 40)
    model = desk.lane.agent.model
    seen = observations(desk)
    actions = [step.action for step in desk.lane.episode.steps][1:]
    legs = Forecasts().since(desk.lane.episode, 0)
    assert [(leg.start, len(leg.band.centre)) for leg in legs] == [(0, 26), (25, 16)]
    state = seen[25]
    for row, action in enumerate(actions[25:], 1):
        state = model.A @ state + model.B @ action + model.offset
        assert legs[1].band.centre[row] == pytest.approx(state)


def test_a_forecast_comes_from_the_model_that_had_not_yet_seen_those_steps(open_desk):
    desk = open_desk("lqr", spring(noise=0.05), steps=240)
    models = []
    while len(models) < 2:
        desk.lane.learn(1, None)
        if desk.lane.knowledge.learned not in (None, *models):
            models.append(desk.lane.knowledge.learned)
        if len(models) == 1 and desk.lane.episode.length == 1:
            first = desk.lane.episode
    start, after = list(first.steps)[:2]
    [leg, *_] = Forecasts().since(first, 0)
    expected = [model.predict([start.observation], [after.action])[0] for model in models]
    assert leg.band.centre[1] == pytest.approx(expected[0])
    assert leg.band.centre[1] != pytest.approx(expected[1])


def test_a_model_with_a_memory_forecasts_from_its_past_and_has_no_matrices(open_desk):
    world = gymnasium.wrappers.TimeLimit(Hidden(), 60)
    desk = trained(open_desk("model-based", world, steps=180, model="splines", planner="lqr", lags=1), 40)
    [leg] = Forecasts().since(desk.lane.episode, 25)
    assert leg.band.centre == pytest.approx(observations(desk)[25:], abs=1e-4)
    assert np.ptp(observations(desk)[25:]) > 1e-3
    assert not desk.view.pages["matrices"].rank()
    look_at_all(desk)


def test_a_policys_plan_comes_true_where_its_model_is_right(open_desk):
    desk = trained(open_desk("lqr", spring(), steps=120), 7)
    plan = Plans().latest(desk.lane.episode)
    for _ in range(30):
        desk.lane.act()
    assert (plan.start, plan.is_held) == (5, False)
    assert plan.observations == pytest.approx(observations(desk)[5:35], abs=1e-4)
    assert plan.actions == pytest.approx(np.array([step.action for step in desk.lane.episode.steps][6:36]), abs=1e-4)


def test_mpcs_plan_is_the_one_in_its_memory_and_takes_no_step_to_read(open_desk):
    world = spring()
    calls = []
    counted = rl.Simulator(
        lambda *arguments: calls.append(1) or world.step(*arguments),
        actions=world.actions,
        start=world.start,
        bounds=world.bounds,
        max_steps=20,
    )
    desk = trained(open_desk("mpc", counted, horizon=8, samples=16), 3)
    calls.clear()
    plan = Plans().latest(desk.lane.episode)
    desk.view.layer = "plan"
    desk.look()
    assert not calls
    assert (plan.start, plan.is_held, len(plan.actions)) == (3, True, 7)
    assert plan.observations[0] == pytest.approx(observations(desk)[-1], abs=1e-5)
    assert plan.observations[1:] == pytest.approx((plan.observations @ A.T + plan.actions @ B.T)[:-1])


def test_the_true_slopes_are_those_at_the_mean_of_the_data_whatever_the_noise():
    world = spring(noise=0.1, stiffening=0.02)
    data = rl.collect(rl.make(world), steps=20, seed=0)
    model = rl.LinearSimulator.fit(data)
    comparison = slopes.compare(model, data, world)
    mean = data.states.mean(axis=0)
    assert comparison.point.centre == pytest.approx([*mean, data.actions.mean()], abs=1e-6)
    assert comparison.true == pytest.approx(np.hstack([A - np.diag(0.06 * mean**2), B]), abs=1e-4)
    assert comparison.errors == pytest.approx(np.hstack([model.A, model.B]) - comparison.true)


def test_discrete_actions_enter_the_true_b_as_they_do_the_learned():
    world = spring(actions=spaces.Discrete(3, start=-1))
    data = rl.collect(rl.make(world), steps=100, seed=0)
    comparison = slopes.compare(rl.LinearSimulator.fit(data), data, world)
    assert comparison.true == pytest.approx(np.hstack([A, B, 2 * B]))
    assert comparison.learned == pytest.approx(comparison.true, abs=1e-5)


def test_where_observations_are_not_the_state_only_possible_moves_count_as_errors():
    env = rl.make("Pendulum-v1")
    data = rl.collect(env, steps=400, seed=0)
    comparison = slopes.compare(rl.LinearSimulator.fit(data), data, rl.to_simulator(env))
    cos, sin, *_ = comparison.point.centre
    # The spin gains 0.75 sin(theta) + 0.15 torque, which is linear in the observation.
    assert comparison.true[2] == pytest.approx([-0.75 * cos * sin, 0.75 * cos**2, 1, 0.15], abs=1e-3)
    assert comparison.errors[2] == pytest.approx(0, abs=2e-3)
    assert observation_names(Coordinates.of(env)) == ["cos theta", "sin theta", "theta_dot"]


def test_a_world_with_no_simulator_has_no_true_slopes(open_desk, monkeypatch):
    desk = trained(open_desk("lqr", gymnasium.wrappers.TimeLimit(Hidden(), 30), steps=60), 3)
    said = []
    monkeypatch.setattr(
        "rltoolkit.drawing.captions.text", lambda surface, words, *_, **__: said.append(words) or pygame.Rect()
    )
    desk.view.layer = "matrices"
    desk.look()
    assert "offers no simulator" in " ".join(said)


@pytest.mark.parametrize(("planner", "options"), [("lqr", {}), ("mpc", {"horizon": 5, "samples": 16})])
def test_looking_at_every_page_changes_nothing_that_is_learned(open_desk, planner, options):
    world = spring(noise=0.05)
    desk = open_desk("lqr", world, steps=130, planner=planner, **options)
    while desk.stage.training:
        desk.lane.learn(23, None)
        look_at_all(desk, (640, 400))
    unwatched = rl.train("lqr", world, steps=130, seed=0, planner=planner, **options)
    assert (desk.lane.agent.model.A == unwatched.model.A).all()


def test_it_shows_its_data_until_it_has_a_plan_and_then_its_forecasts(open_desk):
    desk = open_desk("lqr", spring(), steps=120)
    desk.lane.learn(10, None)
    assert desk.view.shown == "data"
    desk.lane.learn(70, None)
    assert desk.view.shown == "forecast"
    assert len(desk.lane.knowledge.data) == 60


def test_a_saved_agent_has_all_but_its_data_at_any_size(open_desk):
    world = rl.make("inverted-pendulum", continuous=True)
    rl.train("lqr", world, steps=100, seed=0).save("agent.rlt")
    desk = trained(open_desk("agent.rlt", world), 30)
    assert [bool(desk.view.pages[name].rank()) for name in PAGES] == [False, True, True, True]
    for size in ((420, 300), (430, 900), (1500, 310)):
        look_at_all(desk, size)


def test_forecasts_that_are_short_of_time_catch_up_over_later_calls(open_desk):
    episode = trained(open_desk("lqr", spring(noise=0.05), steps=120), 40).lane.episode
    hurried = Forecasts()
    assert [len(leg.band.centre) for leg in hurried.since(episode, 0, seconds=0)] == [1, 2]
    while hurried.is_behind:
        legs = hurried.since(episode, 0, seconds=0)
    for leg, whole in zip(legs, Forecasts().since(episode, 0), strict=True):
        assert np.array_equal(leg.band, whole.band)
