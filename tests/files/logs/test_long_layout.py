from datetime import timedelta

import numpy as np
import pytest

import rltoolkit as rl


def history(boiler, entity, values, late=0.0):
    """An entity's changes, as Home Assistant exports them."""
    rows = [row for row in range(len(values)) if row in (0, len(values) - 1) or values[row] != values[row - 1]]
    stamps = [(boiler.moments[row] + timedelta(seconds=late)).isoformat(timespec="milliseconds") for row in rows]
    return [f"{entity},{values[row]},{stamp}Z" for row, stamp in zip(rows, stamps, strict=True)]


def export(boiler, water, flame, late=0.0):
    return [
        "entity_id,state,last_changed",
        *history(boiler, "weather.home", ["sunny", "rainy"] * 5),
        *history(boiler, "sensor.water", water),
        *history(boiler, "switch.flame", flame, late),
    ]


@pytest.mark.parametrize("names", [{}, {"states": "sensor.water", "actions": "switch.flame"}])
def test_home_assistants_history_gives_the_clean_log(boiler, names):
    boiler.water = boiler.water.round(0)
    boiler.flame = boiler.flame.round(0)
    data, _ = boiler.read(export(boiler, boiler.water, np.where(boiler.flame, "on", "off")), **names)
    boiler.check(data)
    assert data.names == (names.get("states", "water"),)


def test_changes_of_input_between_the_readings_and_an_outage(boiler):
    water = boiler.water.astype(object)
    water[300:340] = "unavailable"
    water[700] = "unknown"
    data, warning = boiler.read(export(boiler, water, boiler.flame, late=0.2))
    model = rl.LinearSimulator.fit(data)
    assert [model.A[0, 0], model.B[0, 0], data.sample_time] == pytest.approx([0.9, 2, 60], abs=0.01)
    assert "missing" in warning


def test_the_same_layout_under_other_headings(boiler):
    lines = ["Zeit;Messstelle;Messwert;unit"]
    for when, water, flame in zip(boiler.moments, boiler.water, boiler.flame, strict=True):
        lines += [f"{when};water;{water};C".replace(".", ","), f"{when};flame;{flame};kW".replace(".", ",")]
    data, warning = boiler.read(lines)
    boiler.check(data)
    assert not warning


def test_an_entity_that_is_absent_or_ambiguous_is_named(boiler):
    lines = export(boiler, boiler.water, boiler.flame)
    with pytest.raises(rl.InputError, match=r"'sensor\.watter'.*Did you mean 'sensor\.water'"):
        boiler.read(lines, states="sensor.watter")
    with pytest.raises(rl.InputError, match=r"'water' may be 'sensor\.water' or 'number\.water'"):
        boiler.read([*lines, *history(boiler, "number.water", [1, 2])])


def test_hourly_values_under_headings_that_say_nothing(boiler):
    lines = ["when,who,what"]
    for row in range(1500):
        when = boiler.moments[0] + timedelta(hours=row)
        lines += [f"{when},water,{boiler.water[row]}", f"{when},flame,{boiler.flame[row]}", f"{when},other,0"]
    boiler.check(boiler.read(lines)[0], 3600)
