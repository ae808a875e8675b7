import numpy as np
import pytest
from scipy.signal import lfilter

from rltoolkit.files.logs import dropouts

COUNT = 3000
ROWS = np.arange(COUNT)


def found(readings, actions=None):
    actions = np.zeros(COUNT) if actions is None else actions
    return np.flatnonzero(dropouts.in_readings(readings, actions[:, None], np.zeros(COUNT, int))).tolist()


def bursts(rng, count, length):
    return np.unique(np.add.outer(rng.integers(0, 1500 - length, count), np.arange(length)))


@pytest.mark.parametrize("value", [-127, 85, 0, -999, 65535, -40, 3276.7])
@pytest.mark.parametrize(("count", "length"), [(1, 1), (1, 60), (300, 1), (20, 3), (8, 40)])
def test_dropouts_are_missing_readings_and_no_break(boiler, value, count, length):
    rows = bursts(np.random.default_rng(count), count, length)
    boiler.water[rows] = value
    data, warning = boiler.read(boiler.lines())
    assert np.flatnonzero(np.isnan(data.series.readings)).tolist() == rows.tolist()
    assert data.series.edges.tolist() == [0, 1500]
    assert value not in data.states and value not in data.next_states
    assert f"{len(rows)} reading(s) of 'water'" in warning


def test_several_codes_at_once_and_at_both_ends(boiler):
    boiler.water[:3] = 85
    boiler.water[10::17] = -127
    boiler.water[11::29] = 0
    boiler.water[12::31] = 85
    boiler.water[-1] = 0
    data, _ = boiler.read(boiler.lines())
    assert (np.isnan(data.series.readings[:, 0]) == np.isin(boiler.water, (85, -127, 0))).all()


@pytest.mark.parametrize("widths", [5, 8, 30])
def test_zeros_a_few_noise_widths_from_the_signal(widths):
    readings = (widths + np.random.default_rng(0).standard_normal(COUNT)).round(2)
    readings[7::45] = 0
    assert found(readings) == ROWS[7::45].tolist()


def test_zeros_in_a_tank_that_also_really_empties():
    readings = np.maximum(0, 2 + 3 * np.sin(ROWS / 60)).round(3)
    rows = ROWS[(readings > 1) & (ROWS % 50 < 2)]
    readings[rows] = 0
    assert found(readings) == rows.tolist()


def simulated(step, actions, start=0.0):
    states = [start]
    for row, action in enumerate(actions[:-1]):
        states.append(step(states[-1], action, row + 1))
    return np.array(states)


def bouncing(rng):
    height, speed, heights = 1.0, 0.0, []
    for _ in ROWS:
        heights.append(height)
        height, speed = height + 0.05 * speed, speed - 0.49
        if height < 0:
            height, speed = 0.0, rng.uniform(2, 5)
    return np.array(heights)


REAL = {
    "a tank that empties": lambda u, e, rng: simulated(lambda x, a, _: max(0, x + a - 0.2 - 0.3 * x**0.5), u),
    "a speed that sticks": lambda u, e, rng: simulated(lambda x, a, _: (0.6 * x + a) * (0.6 * x + a > 0.4), u),
    "a motor that stops at once": lambda u, e, rng: np.roll((u > 0.2) * (1500 + 5 * e), 2),
    "a motor with a dead band": lambda u, e, rng: np.roll((u > 0.25) * (100 * u + e), 1),
    "saturation": lambda u, e, rng: np.clip(np.roll(lfilter([0, 120], [1, -0.3], u), 5) - 20, 0, 85),
    "noise that is clipped": lambda u, e, rng: np.maximum(0, 2 + e),
    "a coarse sensor": lambda u, e, rng: np.rint(lfilter([0, 0.3], [1, -0.9], u) + 0.1 * e),
    "a quiet coarse sensor": lambda u, e, rng: np.rint(1 + 0.2 * e),
    "a relay": lambda u, e, rng: 1.0 * (e > -1.5),
    "a switch at full scale": lambda u, e, rng: 65535.0 * (e > 1),
    "a set point": lambda u, e, rng: rng.normal(size=COUNT // 50).repeat(50),
    "a sensor with a dead band": lambda u, e, rng: np.sin(ROWS / 90) * (np.abs(np.sin(ROWS / 90)) > 0.2),
    "gears": lambda u, e, rng: np.rint(4 * u),
    "resonance": lambda u, e, rng: lfilter([0, 1], [1, 1.2, 0.95], u + 0.1 * e).round(1),
    "bouncing": lambda u, e, rng: bouncing(rng),
    "resets": lambda u, e, rng: simulated(lambda x, a, row: (0.8 * x + a) * bool(row % 50), u),
    "resets with a quick start": lambda u, e, rng: simulated(lambda x, a, row: (0.6 * x + 1 + a) * bool(row % 50), u),
    "resets to a warm start": lambda u, e, rng: simulated(lambda x, a, row: 0.9 * x + a if row % 80 else 85, u, 85),
    "a start from rest": lambda u, e, rng: simulated(lambda x, a, _: 0.5 * x + 10 + 0.1 * a, u),
    "a hot start": lambda u, e, rng: simulated(lambda x, a, _: 0.3 * x + a, u, 85),
    "pulses": lambda u, e, rng: (e > 1.5) * rng.exponential(size=COUNT),
    "counts": lambda u, e, rng: rng.poisson(3, COUNT).astype(float),
}


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("hold", [1, 10, 100])
def test_a_real_signal_is_left_whole(name, hold):
    rng = np.random.default_rng(hold)
    actions = rng.random(COUNT // hold).repeat(hold)
    assert found(REAL[name](actions, rng.standard_normal(COUNT), rng).round(4), actions) == []


def test_an_action_may_jump_but_an_error_code_in_one_breaks_the_run(boiler):
    boiler.flame[100] = 0
    boiler.flame[200] = 85
    boiler.flame[300] = -9999
    data, _ = boiler.read(boiler.lines())
    assert (len(data), data.series.edges.tolist()) == (1498, [0, 301, 1500])
    assert np.isfinite(data.series.actions).all()


def test_a_device_that_writes_zeros_in_every_column(boiler):
    rows = np.arange(1500) % 200 > 179
    boiler.water[rows] = boiler.flame[rows] = 0
    data, _ = boiler.read(boiler.lines())
    assert 0 not in data.states and len(data) == 1499 - 7 * 21


@pytest.mark.parametrize("length", [1, 25])
def test_zeros_within_the_range_of_the_signal(boiler, length):
    boiler.water -= 39.0005
    rows = np.arange(1500) % 100 >= 100 - length
    boiler.water[rows] = 0
    data, _ = boiler.read(boiler.lines())
    assert np.isnan(data.series.readings[rows]).all() and np.isnan(data.series.readings[~rows]).sum() <= 1


def test_bursts_of_garbage(boiler):
    rows = bursts(np.random.default_rng(0), 15, 3)
    boiler.water[rows] = np.random.default_rng(0).uniform(200, 900, len(rows))
    assert np.flatnonzero(np.isnan(boiler.read(boiler.lines())[0].series.readings)).tolist() == rows.tolist()
