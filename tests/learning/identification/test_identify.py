from dataclasses import replace
from pathlib import Path

import control
import numpy as np
import pytest
from scipy import signal

import rltoolkit as rl

SPRING = 0.96 * np.exp([0.3j, -0.3j])


def switched(seed, rows=1500, hold=5, width=1):
    return np.random.default_rng(seed).uniform(-1, 1, (rows // hold + 1, width)).repeat(hold, axis=0)[:rows]


def through(poles, actions, delay=0):
    """A system with these poles and a steady gain of 1."""
    denominator = np.poly(poles).real
    numerator = [denominator.sum() / len(poles)] * len(poles)
    return signal.lfilter([0] * (delay + 1) + numerator, denominator, actions, axis=0)


def noisy(readings, share=0.02, seed=99):
    return readings + share * readings.std(axis=0) * np.random.default_rng(seed).standard_normal(readings.shape)


def log(readings, actions, **options):
    return rl.Transitions.from_episodes([readings], [actions], **options)


def free_run_fit(model, readings, actions, given=30):
    errors = model.forecast(readings[:given], actions[:-1]) - readings[given:]
    return 100 * (1 - np.sqrt(np.square(errors).mean(axis=0)) / readings.std(axis=0)).min()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("poles", "delay"), [(SPRING, 0), (SPRING, 6), ([0.95], 14), ([0.97, 0.8], 0)])
def test_the_poles_and_the_delay_are_found_through_a_noisy_sensor(poles, delay, seed):
    actions = switched(seed)
    model = rl.identify(log(noisy(20 + 3 * through(poles, actions, delay), seed=seed), actions))
    assert (model.order, model.delay) == (len(poles), delay)
    assert np.sort_complex(np.linalg.eigvals(model.A)) == pytest.approx(np.sort_complex(poles), abs=0.02)
    assert control.dcgain(model.to_control()) == pytest.approx(3, rel=0.02)
    assert model.verdict.startswith("Good")
    assert not model.report.structure


@pytest.mark.parametrize("seed", range(6))
def test_where_the_readings_are_the_whole_state_it_is_the_lectures_fit(seed):
    rng = np.random.default_rng(seed)
    size, delay = 1 + seed % 3, 2 * (seed % 2)
    A, B = 0.8 * np.eye(size) + 0.05 * rng.standard_normal((size, size)), rng.standard_normal((size, 2))
    actions, states = switched(seed, 800, width=2), np.zeros((800, size))
    for row in range(799):
        states[row + 1] = A @ states[row] + B @ actions[max(row - delay, 0)] + 1 + 0.05 * rng.standard_normal(size)
    data = log(states, actions)
    model, lectures = rl.identify(data), rl.LinearSimulator.fit(data.delayed_by(delay))
    assert isinstance(model, rl.LinearSimulator)
    assert (model.delay, model.names) == (delay, lectures.names)
    for name in ("A", "B", "offset", "noise_covariance"):
        assert getattr(model, name) == pytest.approx(getattr(lectures, name), abs=1e-7)
    assert model.forecast(states[:9], actions[:50]) == pytest.approx(lectures.forecast(states[:9], actions[:50]))


def test_discrete_actions_rewards_and_ends_come_from_an_environment():
    data = rl.collect("CartPole-v1", 1500, seed=0)
    assert pytest.approx(rl.LinearSimulator.fit(data).A, abs=1e-6) == rl.identify(data).A
    blind = rl.identify(replace(data, states=data.states[:, ::2], next_states=data.next_states[:, ::2], names=()))
    assert blind.order > 1
    assert blind.report.multi_step_fit.min() > 90
    fallen = blind.starts(2, np.random.default_rng(0))
    fallen[1, 1] = 0.5
    _, rewards, terminated = blind(fallen, [0, 1])
    assert (rewards.tolist(), terminated.tolist()) == ([1, 1], [False, True])


def two_by_two(actions):
    slow, fast = through([0.95, 0.6], actions[:, :1], delay=2), through([0.8], actions[:, 1:], delay=7)
    return np.hstack([slow + 0.5 * fast, 100 * (fast - slow)])


def test_several_readings_actions_and_runs_each_with_its_own_delay():
    actions = [switched(seed, 400, width=2) for seed in range(5)]
    readings = [noisy(two_by_two(run)[50:], 0.01, seed) for seed, run in enumerate(actions)]
    model = rl.identify(rl.Transitions.from_episodes(readings, [run[50:] for run in actions]))
    assert model.delay in (1, 2)
    assert model.delays[1] in (6, 7)
    fresh = switched(9, 400, width=2)
    assert free_run_fit(model, two_by_two(fresh), fresh) > 98


def tank(actions):
    levels, upper, lower = [], 1.0, 1.0
    for (inflow,) in actions + 1:
        levels.append([lower])
        upper, lower = max(upper + 0.2 * (inflow - upper**0.5), 0), max(lower + 0.2 * (upper**0.5 - lower**0.5), 0)
    return np.array(levels)


@pytest.mark.parametrize(
    ("device", "hold"),
    [
        (lambda actions: through([0.9, 0.6], np.tanh(3 * actions), delay=3), 8),
        (lambda actions: through([0.85], np.sign(actions) * np.maximum(abs(actions) - 0.4, 0)), 8),
        (tank, 30),
    ],
    ids=["valve", "dead zone", "tank"],
)
def test_nonlinear_terms_are_used_where_they_forecast_clearly_better(device, hold):
    actions, fresh = switched(0, 2500, hold), switched(1, 1000, hold)
    data = log(noisy(device(actions), 0.01), actions)
    model, linear = rl.identify(data), rl.identify(data, nonlinear=False)
    assert "nonlinear term" in model.method
    assert isinstance(linear, rl.LinearSimulator)
    assert free_run_fit(model, device(fresh), fresh) > 93 > 87 > free_run_fit(linear, device(fresh), fresh)


def test_a_pendulum_that_spins_is_followed_from_its_angle_alone():
    def angles(actions):
        angle, speed, path = 0.0, 0.0, []
        for (torque,) in actions:
            path.append([angle])
            speed += 0.1 * (2.5 * torque - np.sin(angle) - 0.6 * speed)
            angle += 0.1 * speed
        return np.angle(np.exp(1j * np.array(path)))

    actions, fresh = switched(0, 3000, 40), switched(1, 300, 40)
    model = rl.identify(log(angles(actions), actions, angles=[0]))
    errors = model.forecast(angles(fresh)[:20], fresh[:-1]) - angles(fresh)[20:]
    assert np.abs(np.angle(np.exp(1j * errors))).max() < 0.05


@pytest.mark.parametrize("bend", [np.asarray, lambda actions: np.tanh(3 * actions)])
def test_the_simulator_the_forecast_and_a_saved_copy_agree(bend):
    actions = switched(0, width=2)
    readings = two_by_two(bend(actions))
    model = rl.identify(log(readings, actions), delay=(2, 7))
    model.save("model.rlt")
    forecast = rl.load("model.rlt").forecast(readings[:100], actions[:140])
    assert forecast.tolist() == model.forecast(readings[:100], actions[:140]).tolist()

    queued = model.with_task(target=[0, 0]).without_noise().with_pending_actions()
    state = model.estimate(readings[:100], actions[:99])[None]
    for action, expected in zip(actions[99:140], forecast, strict=True):
        state, *_ = queued(state, action[None])
        assert state[0, :2] == pytest.approx(expected, abs=0.01 * readings.std(axis=0).max())
        assert state[0, 0] == pytest.approx(expected[0], abs=0.01 * readings[:, 0].std())


def test_data_that_were_read_with_a_delay_keep_it():
    actions = switched(0)
    data = log(through(SPRING, actions, 4), actions)
    model = rl.identify(data.delayed_by(4))
    assert (model.delay, model.order) == (4, 2)
    assert pytest.approx(rl.identify(data).B, abs=1e-6) == model.B
    with pytest.raises(rl.InputError, match="read with a delay of 4"):
        rl.identify(data.delayed_by(4), delay=1)


def test_a_model_with_hidden_state_runs_through_dropouts():
    actions = switched(0, 3000)
    readings = 20 + noisy(through(SPRING, actions, 9))
    readings[50::12] = -127
    Path("log.csv").write_text("y,u\n" + "\n".join(f"{y:.4f},{u:.4f}" for y, u in np.hstack([readings, actions])))
    with pytest.warns(rl.DataWarning, match="-127"):
        model = rl.identify(rl.read_log("log.csv", states="y", actions="u"))
    assert (model.order, model.delay) == (2, 9)
    known = np.where(readings < 0, np.nan, readings)[:99]
    assert np.isnan(known[-1])
    assert model.forecast(known, actions[:150]) == pytest.approx(20 + through(SPRING, actions, 9)[99:151], abs=0.03)


def test_a_long_log_is_fitted_on_more_than_the_rows_that_were_searched():
    actions = switched(0, 120_000)
    noise = 0.1 * np.random.default_rng(1).standard_normal(actions.shape)
    data = log(through([0.9], actions + noise), actions)
    model = rl.identify(data)
    assert len(model.report.readings) < 31_000
    assert pytest.approx(rl.LinearSimulator.fit(data).A, abs=1e-9) == model.A


def test_a_long_log_is_searched_where_something_happens():
    actions = np.zeros((100_000, 1))
    actions[52_000:70_000] = switched(0, 18_000)
    model = rl.identify(
        log(through(SPRING, actions) + 0.01 * np.random.default_rng(0).normal(size=actions.shape), actions)
    )
    assert (model.order, model.report.unproven) == (2, ())


@pytest.mark.parametrize("missing", [slice(480, None), slice(None, None, 5)])
def test_missing_readings_neither_empty_a_fold_nor_flatter_the_report(missing):
    actions = switched(0, 3000)
    data = log(noisy(through([0.9], actions), 0.3), actions)
    series = data.as_series()
    series.readings[missing] = np.nan
    assert rl.identify(data.with_series(series)).report.multi_step_fit == pytest.approx(71, abs=5)


def test_an_estimate_of_the_state_has_the_drift_in_the_reading():
    actions = switched(0, 3000)
    drift = 0.02 * signal.lfilter([1], [1, -0.995], np.random.default_rng(1).normal(size=actions.shape), axis=0)
    readings = through([0.8], actions) + drift
    model = rl.identify(log(readings, actions), order=1)
    assert model.estimate(readings[:500] + 0.5, actions[:499])[0] == pytest.approx(readings[499, 0] + 0.5, abs=0.02)


def test_an_angle_may_turn_unseen_in_a_gap():
    actions = 1 + switched(0, 2000)
    data = log(np.angle(np.exp(0.3j * np.cumsum(through([0.8], actions), axis=0))), actions, angles=[0])
    series = data.as_series()
    series.readings[1000:1025] = np.nan
    assert rl.identify(data.with_series(series)).report.multi_step < 1e-3


def test_units_make_no_difference():
    actions = switched(0)
    readings = noisy(through(SPRING, actions))
    plain, scaled = rl.identify(log(readings, actions)), rl.identify(log(1e5 + 1e3 * readings, 1e-6 * actions))
    forecast = scaled.forecast(1e5 + 1e3 * readings[:20], 1e-6 * actions[:99])
    assert (forecast - 1e5) / 1e3 == pytest.approx(plain.forecast(readings[:20], actions[:99]), abs=1e-5)


def test_the_report_is_of_rows_that_the_model_did_not_see():
    actions = switched(0)
    readings = through([0.8], actions)
    readings[1000:] *= 3
    report = rl.identify(log(readings, actions), order=1, delay=0, nonlinear=False).report
    assert report.forecast[1100:] == pytest.approx(readings[1100:] / 3, abs=0.01)
    errors = report.forecast - readings
    assert report.free_run == pytest.approx(np.sqrt(np.nanmean(np.square(errors), axis=0)))


def test_the_report_says_what_too_low_an_order_leaves_in_the_residuals():
    actions = switched(0)
    model = rl.identify(log(through(SPRING, actions), actions, names=["tip"]), order=1, delay=0)
    assert model.order == 1
    assert "still hold structure: those of tip follow" in str(model.report)
    assert model.verdict.startswith("Poor")


def test_an_integrator_is_judged_on_many_steps_and_an_idle_action_is_named():
    rng = np.random.default_rng(0)
    actions = switched(0, 6000)
    level = np.cumsum(np.roll(actions, 1) + 0.5 * rng.standard_normal(actions.shape), axis=0)
    assert "does not settle by itself" in rl.identify(log(level, actions)).verdict
    assert "no effect of 'a0'" in rl.identify(log(through([0.9], switched(1, 6000)), actions)).verdict


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (5, {}, "too short"),
        (60, {"order": 20}, "too short for a model of order 20"),
        (60, {"order": 0}, "order"),
        (60, {"order": 31}, "at most 30"),
        (60, {"delay": -1}, "delay"),
        (60, {"delay": [1, 2]}, "one for each of 1 actions"),
        (60, {"nonlinear": "no"}, "True or False"),
    ],
)
def test_what_cannot_be_identified_says_why(rows, options, message):
    actions = switched(0, rows, 1)
    with pytest.raises(rl.InputError, match=message):
        rl.identify(log(through([0.5], actions), actions), **options)


@pytest.mark.parametrize("fit", [rl.identify, rl.LinearSimulator.fit, rl.LearnedSimulator.fit, rl.SplineSimulator.fit])
def test_every_fitted_model_forecasts_readings_m_to_n(fit):
    actions = switched(0, 400)
    readings = through([0.8], actions)
    model = fit(log(readings, actions))
    assert isinstance(model, rl.Simulator)
    assert model.forecast(readings[:7], actions[:30]) == pytest.approx(readings[7:31], abs=1e-3)
    assert model.forecast(readings[:7, 0], actions[:7, 0]) == pytest.approx(readings[7:8], abs=1e-3)
    for arguments, message in [
        ((readings[:7], actions[:6]), "at least 7 actions"),
        ((readings[:0], actions), "at least one reading"),
        ((np.ones((3, 2)), actions), "a row of 1 number"),
        ((readings[:2], [0, np.nan]), "finite"),
    ]:
        with pytest.raises(rl.InputError, match=message):
            model.forecast(*arguments)


def test_a_spline_model_with_lags_forecasts_from_its_last_readings():
    actions = switched(0, 600)
    readings = through(SPRING, actions)
    model = rl.SplineSimulator.fit(log(readings, actions), lags=1)
    assert model.forecast(readings[:50], actions[:70]) == pytest.approx(readings[50:71], abs=0.02)


def test_the_lectures_report_points_to_an_identified_models_own():
    actions = switched(0, 400)
    with pytest.raises(rl.InputError, match="see its model's report"):
        rl.fit_report(log(through(SPRING, actions), actions), rl.identify)
