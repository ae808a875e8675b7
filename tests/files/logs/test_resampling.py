import numpy as np
import pytest
from scipy.linalg import expm

import rltoolkit as rl

COUNT = 4000
# Each has a gain of 3. The first has a time constant of 12, and the second has 12 and 6.
FIRST_ORDER = np.array([[-1 / 12, 3 / 12], [0, 0]])
SECOND_ORDER = np.array([[-1 / 12, 1 / 12, 0], [0, -1 / 6, 3 / 6], [0, 0, 0]])
STEPS = {
    "drawn": lambda rng: rng.uniform(0.3, 2, COUNT),
    "at random": lambda rng: 0.01 + rng.exponential(0.6, COUNT),
    "slower part way": lambda rng: np.where(np.arange(COUNT) < 2500, 1, 2),
    "a little slower": lambda rng: np.where(np.arange(COUNT) < 2500, 1, 1.2),
    "faster part way": lambda rng: np.where(np.arange(COUNT) < 1000, 2.5, 0.5),
    "mostly slow": lambda rng: np.where(np.arange(COUNT) < 1000, 0.2, 2),
}


def simulated(plant, steps, actions):
    """Rows of time, state and action, for a plant given as the matrix of d[x, u]/dt."""
    state = np.zeros(len(plant) - 1)
    rows = []
    for time, step, action in zip(np.cumsum(steps) - steps, steps, actions, strict=True):
        rows.append([time, *state, action])
        state = (expm(plant * step) @ [*state, action])[:-1]
    return np.array(rows)


def check_plant(boiler, rows):
    names = ["x", "y"][: rows.shape[1] - 2]
    lines = [",".join(f"{cell:.5f}" for cell in row).replace("nan", "") for row in rows]
    data, warning = boiler.read([",".join(["t", *names, "u"]), *lines], states=names, actions="u")
    model = rl.LinearSimulator.fit(data)
    constants = np.sort(-data.sample_time / np.log(np.linalg.eigvals(model.A)))[::-1]
    assert constants == pytest.approx([12, 6][: len(names)], abs=0.4)
    assert np.linalg.solve(np.eye(len(names)) - model.A, model.B)[0, 0] == pytest.approx(3, rel=0.02)
    return data, warning


@pytest.mark.parametrize("plant", [FIRST_ORDER, SECOND_ORDER], ids=["first", "second"])
@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("hold", [1, 8])
def test_uneven_steps_give_the_plant(boiler, plant, steps, hold):
    rng = np.random.default_rng(1)
    _, warning = check_plant(boiler, simulated(plant, STEPS[steps](rng), rng.random(COUNT // hold).repeat(hold)))
    assert "uneven" in warning


@pytest.mark.parametrize("hold", [1, 8])
@pytest.mark.parametrize("jitter", [0, 0.05])
def test_a_logger_that_loses_a_fifth_of_its_rows(boiler, hold, jitter):
    rng = np.random.default_rng(2)
    rows = simulated(SECOND_ORDER, np.ones(COUNT), rng.random(COUNT // hold).repeat(hold))
    rows[:, 0] += rng.uniform(-jitter, jitter, COUNT)
    data, warning = check_plant(boiler, rows[rng.random(COUNT) > 0.2])
    assert "rows are missing" in warning
    assert np.isnan(data.series.readings).any() and np.isfinite(data.series.actions).all()


@pytest.mark.parametrize("columns", [[1], [1, 2]])
@pytest.mark.parametrize("every", [2, 10])
def test_a_sensor_that_is_logged_in_every_few_rows(boiler, columns, every):
    rows = simulated(SECOND_ORDER, np.full(COUNT, 0.2), np.random.default_rng(3).random(COUNT // 25).repeat(25))
    rows[np.ix_(np.arange(COUNT) % every != 1, columns)] = np.nan
    data, _ = check_plant(boiler, rows)
    assert data.sample_time == pytest.approx(0.2 * every)


@pytest.mark.parametrize("changes", [20, 1500])
def test_rows_that_hold_only_a_change_of_action(boiler, changes):
    rng = np.random.default_rng(4)
    times = np.union1d(np.arange(2000), np.append(0, rng.uniform(0, 1999, changes).round(2)))
    is_change = (times % 1 > 0) | (times == 0)
    rows = simulated(FIRST_ORDER, np.diff(times, append=2000), rng.random(len(times))[np.cumsum(is_change)])
    rows[times % 1 > 0, 1] = np.nan
    rows[~is_change, 2] = np.nan
    data, _ = check_plant(boiler, rows)
    assert (data.sample_time, len(data)) == (1, 1999)


@pytest.mark.parametrize("empty", [",", ""])
@pytest.mark.parametrize("direction", [1, -1])
def test_an_input_that_is_logged_only_when_it_changes(boiler, empty, direction):
    header, *rows = boiler.lines()
    rows = [line.rpartition(",")[0] + empty if row % 6 else line for row, line in enumerate(rows)]
    data, warning = boiler.read([header, *rows[::direction]])
    boiler.check(data)
    assert not warning


def test_a_few_empty_actions_are_unknown(boiler):
    boiler.flame[[60, 600]] = np.nan
    data, _ = boiler.read([line.replace("nan", "") for line in boiler.lines()])
    assert data.series.edges.tolist() == [0, 61, 601, 1500]


def test_an_angle_is_interpolated_the_short_way_round(boiler):
    times = np.cumsum(np.random.default_rng(5).uniform(0.3, 2, 500))
    lines = ["t,angle,u", *(f"{time},{20 * time % 360},1" for time in times)]
    data, _ = boiler.read(lines, states="angle", actions="u", angles="angle", degrees=True)
    assert data.changes == pytest.approx(np.radians(20 * data.sample_time), rel=1e-5)
    assert (data.actions == 1).all()


def test_an_input_that_is_nan_between_its_changes(boiler):
    header, *rows = boiler.lines()
    rows = [line.rpartition(",")[0] + ",NaN" if row % 6 else line for row, line in enumerate(rows)]
    data, warning = boiler.read([header, *rows])
    boiler.check(data)
    assert "repeat the value before" in warning
