from pathlib import Path

import pytest

import rltoolkit as rl


def test_a_log_with_a_title_timestamps_and_an_empty_cell():
    rows = [f"31.01.2024 23:5{n}:00;{n},5;{n % 3}" for n in range(10)] + [
        f"01.02.2024 00:0{n}:00;{n},5;1" for n in (0, 1, 5, 6)
    ]
    rows[4] = "31.01.2024 23:54:00;;1"
    Path("log.csv").write_text("\n".join(["Boiler, January", "Time;Temp °C;Power", *rows]), "cp1252")
    with pytest.warns(rl.DataWarning, match="2 steps were left out.*line 7"):
        data = rl.read_log("log.csv", states="temp °c", actions="power", time="time")
    assert data.states[:, 0].tolist() == [0.5, 1.5, 2.5, 5.5, 6.5, 7.5, 8.5, 9.5, 0.5, 5.5]


def test_a_log_newest_first_with_a_switch_and_a_glitch():
    rows = [
        f"{n},{85 if n == 50 else 'NaN' if n == 70 else 20 + n % 7 / 10},{'ON' if n % 2 else 'off'}" for n in range(100)
    ]
    Path("log.csv").write_text("\n".join(["t,room,heater", *reversed(rows)]))
    with pytest.warns(rl.DataWarning) as caught:
        data = rl.read_log("log.csv", states="room", actions="heater", time="t")
    assert "glitches, the first being 85 on line 51" in str(caught[0].message)
    assert (len(data), data.states[:2, 0].tolist(), data.actions[:2, 0].tolist()) == (95, [20, 20.1], [0, 1])


def test_angles_that_may_be_degrees_are_asked_about():
    def angles(heading, step, **options):
        Path("log.csv").write_text(
            "\n".join([f"{heading},volts", *(f"{n * step},{n % 2}" for n in range(20))]), "utf-8"
        )
        return rl.read_log("log.csv", states=heading, actions="volts", angles=heading, **options).states[1, 0]

    for heading, step in (("tilt", 1), ("tilt_deg", 0.1), ("tilt °", 0.1)):
        with pytest.raises(rl.InputError, match="--degrees"):
            angles(heading, step)
    assert angles("tilt", 1, degrees=True) == pytest.approx(0.017453, abs=1e-6)
    assert angles("tilt", 1, radians="tilt") == angles("tilt (rad)", 1) == 1


def test_a_log_newest_first_whose_runs_are_named_once():
    Path("log.csv").write_text("t,run,x,u\n5,b,5,0\n4,,4,0\n3,,3,0\n2,a,2,0\n1,,1,0\n0,,0,0")
    data = rl.read_log("log.csv", states="x", actions="u", time="t", episode="run")
    assert data.states[:, 0].tolist() == [0, 1, 3, 4]


def test_a_reward_belongs_to_the_step_that_leaves_its_row():
    Path("log.csv").write_text("x,u,r\n0,1,10\n1,2,20\n2,3,30\n3,4,40")
    data = rl.read_log("log.csv", states="x", actions="u", reward="r", delay=1)
    assert (data.states.tolist(), data.actions.tolist(), data.rewards.tolist()) == ([[1], [2]], [[1], [2]], [20, 30])
    assert rl.read_log("log.csv", states="x", actions="u", delay="auto").delay == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actions": []}, "at least one state column and one action column"),
        ({"actions": "x"}, "named twice"),
        ({"delay": 2}, "no run of 4 rows"),
        ({"time": "t"}, "times must change"),
        ({"angles": "u"}, "Unknown state column 'u'"),
    ],
)
def test_a_log_that_cannot_be_read_so_says_why(options, message):
    Path("log.csv").write_text("t,x,u\n0,0,1\n0,1,2\n0,2,3")
    with pytest.raises(rl.InputError, match=message):
        rl.read_log("log.csv", **{"states": "x", "actions": "u"} | options)
