import json
from pathlib import Path

import numpy as np
import pytest

import rltoolkit as rl


def write_log(delay=0, feedback=False, wraps=False):
    """A motor, logged every 0.1 s with one long pause during which it is moved."""
    rng, state, sent, lines = np.random.default_rng(0), np.array([3.0, 0.0]), [0.0] * delay, ["t,angle,speed,volts"]
    for row in range(400):
        state = state + 2 * (row == 200)
        sent.append(-0.5 * state[1] + 1e-3 * rng.normal() if feedback else rng.uniform(-1, 1))
        angle = np.degrees(state[0]) % 360 if wraps else state[0]
        lines.append(f"{0.1 * row + 50 * (row >= 200):.1f},{angle:.7f},{state[1]:.7f},{sent[-1]:.7f}")
        state = np.array([state[0] + 0.1 * state[1], 0.9 * state[1] + sent.pop(0) + 0.01 * rng.normal()])
    Path("log.csv").write_text("\n".join(lines))
    return ["fit", "log.csv", "--state", "angle,speed", "--action", "volts", "--time", "t"]


@pytest.mark.parametrize("delay", [0, 2])
def test_a_log_with_a_gap_wrapping_degrees_and_a_delay(cli, delay):
    words = [*write_log(delay, wraps=True), "--angle", "angle", "--degrees", "--target", "angle=90", "--json"]
    answer = json.loads(cli(*words, "--controller", "k.json", "--plot", "fit.png", "--out", "motor.rlt").out)
    assert (answer["delay"], answer["transitions"], answer["warnings"]) == (delay, 398 - 2 * delay, [])
    assert np.hstack([answer["A"], answer["B"]]) == pytest.approx(np.array([[1, 0.1, 0], [0, 0.9, 1]]), abs=3e-3)
    law, state = json.loads(Path("k.json").read_text()), np.zeros(2 + delay)
    for _ in range(200):
        queue = np.append(
            state[2:], np.clip(law["hold"] - np.dot(law["gain"], state - law["target"]), law["low"], law["high"])
        )
        state = np.array([state[0] + 0.1 * state[1], 0.9 * state[1] + queue[0], *queue[1:]])
    assert state[0] == pytest.approx(np.pi / 2, abs=0.02)
    assert rl.make("motor.rlt").observation_space.shape == (2 + delay,)


def test_a_saved_simulator_is_planned_in_once_it_has_a_target(cli):
    cli(*write_log(), "--out", "motor.rlt")
    with pytest.raises(rl.InputError, match="no reward"):
        rl.make("motor.rlt")
    agent = rl.train("fitted-value-iteration", rl.load("motor.rlt").with_task(target={"angle": 4}), seed=0)
    state = np.array([1.0, 0.0])
    for _ in range(100):
        state = np.array([state[0] + 0.1 * state[1], 0.9 * state[1] + agent.predict(state)[0][0]])
    assert state[0] == pytest.approx(4, abs=0.4)


def test_actions_that_follow_the_state_are_reported(cli):
    assert "'volts' is nearly a function of the state" in cli(*write_log(feedback=True), "--delay", 0).err


def test_a_controller_with_a_delay_will_not_forget_its_last_actions():
    write_log(2)
    law = rl.lqr(
        rl.LinearSimulator.fit(rl.read_log("log.csv", states=["angle", "speed"], actions="volts", time="t", delay=2))
    )
    with pytest.raises(rl.InputError, match="episode_start=True"):
        law.predict([0.1, 0])
    first, memory = law.predict([0.1, 0], episode_start=True)
    assert law.predict([0.1, 0], memory)[0] == law.predict([0.1, 0, 0, *first])[0] != first


def write_spring(actions):
    state, lines = np.zeros(2), ["seconds,$tip$,force"]
    for row, action in enumerate(actions):
        lines.append(f"{0.05 * row:.2f},{state[0]:.4f},{action:.3f}")
        state += 0.2 * np.array([state[1], action - state[0] - 0.4 * state[1]])
    Path("log.csv").write_text("\n".join(lines))
    return ["fit", "log.csv", "--state", "$tip$", "--action", "force", "--target", "0.5", "--controller", "k.json"]


def test_hidden_state_is_reported_with_the_free_run_first_and_the_margins_last(cli):
    words = write_spring(np.random.default_rng(0).uniform(-1, 1, 200).repeat(4))
    said = cli(*words, "--plot", "fit.svg").out
    parts = ["free run", "residuals hold no structure", "Good: ", "order 2, no delay", "phase margin", "Wrote"]
    assert sorted(parts, key=said.index) == parts
    assert "Held out, running free" in Path("fit.svg").read_text()
    assert json.loads(Path("k.json").read_text())["sample_time"] == pytest.approx(0.05)
    answer = json.loads(cli(*words[:6], "--order", 1, "--delay", 3, "--linear", "--json").out)
    assert (answer["order"], answer["delay"], np.shape(answer["A"])) == (1, 3, (1, 1))


def test_an_action_that_never_changed_gets_a_model_and_an_experiment_but_no_controller(cli):
    words = write_spring(np.ones(300))
    said = cli(*words, "--out", "model.rlt", code=2).err
    assert "k.json was not written" in said
    assert "'force' never changed" in said
    assert "Run this experiment" in said
    assert (Path("k.json").exists(), Path("model.rlt").exists()) == (False, True)
    assert "Run this experiment" in cli(*words[:8]).err


def test_each_action_may_have_its_own_limits_and_a_target_beyond_them_is_not_claimed(cli):
    actions, level, lines = np.random.default_rng(0).random((300, 2)), 0.0, ["y,u,v"]
    for u, v in actions:
        lines.append(f"{level:.5f},{u:.5f},{v:.5f}")
        level = 0.8 * level + u + v
    Path("log.csv").write_text("\n".join(lines))
    words = ["fit", "log.csv", "--state", "y", "--action", "u,v", "--limits", "0,1", "--limits", "0,0.5", "--target"]
    assert json.loads(cli(*words, "y=3", "--json").out)["controller"]["high"] == [1, 0.5]
    assert "It cannot hold y at 30" in cli(*words, "y=30").out


def test_an_angle_that_was_not_named_is_pointed_out(cli):
    assert "--angle 'angle' --degrees" in cli(*write_log(wraps=True)).err
