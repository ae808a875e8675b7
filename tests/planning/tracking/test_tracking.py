import json
import re
from dataclasses import dataclass, field

import control
import numpy as np
import pytest
from scipy import signal

import rltoolkit as rl


@dataclass
class Device:
    """A continuous linear system, sampled exactly, with a delay and a noisy sensor."""

    A: list
    B: list
    C: list
    delay: int = 0
    noise: float = 0.002
    bend: object = np.asarray
    rng: object = field(default_factory=lambda: np.random.default_rng(0))

    def __post_init__(self):
        A, B, C = (np.array(matrix, float) for matrix in (self.A, self.B, self.C))
        self.A, self.B, self.C, *_ = signal.cont2discrete((A, B, C, 0), 1.0)
        self.reset()

    def reset(self):
        self.state = np.zeros(len(self.A))
        self.pending = [np.zeros(self.B.shape[1])] * self.delay

    def read(self):
        return self.C @ self.state + self.noise * self.rng.standard_normal(len(self.C))

    def apply(self, action, load=0.0):
        self.pending.append(action)
        self.state = self.A @ self.state + self.B @ (self.bend(self.pending.pop(0)) + load)

    def log(self, rows=1500, hold=10, feedback=lambda state: 0, **options):
        readings, actions = [], []
        for level in self.rng.uniform(-1, 1, (rows // hold, self.B.shape[1])).repeat(hold, axis=0):
            readings.append(self.read())
            actions.append(level + feedback(self.state))
            self.apply(actions[-1])
        self.reset()
        return rl.Transitions.from_episodes([readings], [actions], **options)

    def run(self, controller, steps, load=0.0, memory=None):
        readings, actions = [], []
        for _ in range(steps):
            readings.append(self.read())
            action, memory = controller.predict(readings[-1], memory)
            actions.append(action)
            self.apply(action, load)
        return np.array(readings), np.array(actions), memory


def spring(**options):
    return Device([[0, 0.3], [-0.3, -0.05]], [[0], [0.3]], [[1, 0]], **options)


def oven(**options):
    return Device([[-0.03, 0], [0.15, -0.15]], [[0.03], [0]], [[0, 1]], **options)


def whole_oven():
    return Device([[-0.03, 0], [0.15, -0.15]], [[0.03], [0]], np.eye(2), noise=0)


DEVICES = {
    "spring": spring,
    "late spring": lambda: spring(delay=5),
    "late oven": lambda: oven(delay=20),
    "valve": lambda: oven(bend=lambda action: np.tanh(2 * action)),
    "integrator": lambda: Device([[0, 0.02], [0, -0.2]], [[0], [0.2]], [[1, 0]]),
    "inverse response": lambda: Device([[-0.05, 0], [0, -0.3]], [[0.1], [0.3]], [[1, -1]]),
    "two zones": lambda: Device([[-0.08, 0.03], [0.03, -0.06]], [[0.06, 0], [0.01, 0.04]], np.eye(2), delay=2),
}


@pytest.mark.parametrize("name", DEVICES)
def test_a_target_is_held_under_a_load_that_the_log_never_had_and_then_another(name):
    device = DEVICES[name]()
    size = len(device.C)
    controller = rl.lqr(rl.identify(device.log()), target=[0.3] * size, limits=(-1, 1))
    readings, actions, memory = device.run(controller, 600, load=-0.25)
    assert readings[-100:].mean(axis=0) == pytest.approx(0.3, abs=0.005)
    assert np.abs(actions).max() <= 1
    readings, *_ = device.run(controller.with_target([-0.4] * size), 600, load=-0.25, memory=memory)
    assert readings[-100:] == pytest.approx(-0.4, abs=0.02)


def test_an_unstable_device_is_held_from_a_log_taken_under_feedback():
    device = Device([[0, 0.1], [0.1, 0]], [[0], [0.1]], [[1, 0]], noise=0.001)
    model = rl.identify(device.log(hold=3, feedback=lambda state: -2 * state[0] - 1.5 * state[1]))
    controller = rl.lqr(model, target=[0.2], limits=(-2, 2))
    assert 0 < controller.margins.lower_gain < 0.7
    assert device.run(controller, 500, load=0.2)[0][-100:] == pytest.approx(0.2, abs=0.01)


def test_nothing_winds_up_while_the_target_is_out_of_reach():
    device = oven()
    controller = rl.lqr(rl.identify(device.log()), target=[0.2], limits=(-0.5, 0.5))
    _, actions, memory = device.run(controller.with_target([2]), 2000)
    assert (actions[-1000:] == 0.5).all()
    readings, actions, _ = device.run(controller, 100, memory=memory)
    assert actions[0] < 0.2
    assert readings[60:] == pytest.approx(0.2, abs=0.02)


def test_an_angle_is_held_across_its_wrap():
    device = Device([[0, 0.3], [0, -0.2]], [[0], [0.2]], [[1, 0]], noise=0.001)
    read = device.read
    device.read = lambda: np.angle(np.exp(1j * read()))
    controller = rl.lqr(rl.identify(device.log(angles=[0])), target=[3.0])
    *_, memory = device.run(controller, 200, load=0.2)
    device.run(controller.with_target([-3.0]), 200, load=0.2, memory=memory)
    assert device.state[0] == pytest.approx(2 * np.pi - 3, abs=0.02)


@pytest.mark.parametrize("name", ["spring", "late oven", "integrator", "inverse response"])
def test_the_margins_and_poles_are_python_controls(name):
    model = rl.identify(DEVICES[name]().log(sample_time=0.5))
    controller = rl.lqr(model, target=[0.3])
    plant, law = model.to_control(), controller.to_control()
    assert plant.dt == law.dt == 0.5

    def radius(factor):
        return np.abs(control.feedback(factor * plant, law, sign=1).poles()).max()

    margins = controller.margins
    assert radius(1) == pytest.approx(abs(controller.poles[0]), abs=1e-6)
    assert radius(0.98 * margins.gain) < 1 < radius(1.02 * margins.gain)
    response = control.frd(-law * plant, np.geomspace(1e-3, np.pi / 0.5, 3000), smooth=True)
    _, phases, distances, *_ = control.stability_margins(response, returnall=True)
    assert margins.phase == pytest.approx(np.abs(phases).min(), abs=0.5)
    assert margins.peak_sensitivity == pytest.approx(1 / distances.min(), rel=0.02)


def test_the_lectures_controller_converts_with_its_delay():
    model = rl.LinearSimulator.fit(Device([[-0.1]], [[0.1]], [[1]], delay=3, noise=0).log().delayed_by(3))
    controller = rl.lqr(model, target=[0.2])
    poles = control.feedback(model.to_control(), controller.to_control(), sign=1).poles()
    assert np.abs(poles).max() == pytest.approx(abs(controller.poles[0]), abs=1e-6)


@pytest.mark.parametrize("name", ["late spring", "two zones", "valve"])
def test_the_json_runs_from_the_manuals_equations_alone(name, root):
    manual = {}
    page = (root / "docs/controller.md").read_text(encoding="utf-8")
    exec(re.search(r"^def step.*?(?=\n\n\n)", page, re.MULTILINE | re.DOTALL)[0], {"np": np}, manual)
    names = re.search(r'^names = "(.*)"', page, re.MULTILINE)[1].split()
    device = DEVICES[name]()
    size = len(device.C)
    controller = rl.lqr(rl.identify(device.log(sample_time=2.0)), target=[0.3] * size, limits=(-0.8, np.inf))
    saved = json.loads(controller.to_json())
    assert (saved["sample_time"], saved["high"]) == (2.0, [None] * size)
    law = {name: np.array(saved[name], float) for name in names}
    estimate = memory = None
    for row in range(600):
        wanted = [0.3 if row < 200 else -0.4] * size
        reading = device.read()
        action, estimate = manual["step"](law, estimate, reading, wanted)
        expected, memory = controller.with_target(wanted).predict(reading, memory)
        assert action == pytest.approx(expected, abs=1e-8)
        device.apply(action, load=0.1)
    assert device.read() == pytest.approx(-0.4, abs=0.02)


def test_given_the_whole_state_and_no_memory_it_is_the_lectures_law():
    data = whole_oven().log()
    options = {"Q": [0.01, 30], "R": 1, "target": {"s1": 0.3}, "limits": (-1, 1)}
    controller, lectures = rl.lqr(rl.identify(data), **options), rl.lqr(rl.LinearSimulator.fit(data), **options)
    for reading in ([0.3, 0.25], [0, 0.35], [0.3, 0.25]):
        assert controller.predict(reading)[0] == pytest.approx(lectures.predict(reading)[0], abs=1e-6)


def test_with_hidden_state_it_keeps_the_memory_of_a_caller_who_does_not():
    device = spring(noise=0)
    controller = rl.lqr(rl.identify(device.log()), target=[0.3])
    readings, actions, _ = device.run(controller, 50, load=0.2)
    assert np.array([controller.predict(reading)[0] for reading in readings]) == pytest.approx(actions)
    assert controller.predict(readings[0], episode_start=True)[0] == actions[0]
    controller.with_target([-5]).predict([9.0])
    assert controller.predict(readings[1])[0] == actions[1]


def test_a_batch_has_a_memory_for_each_row_and_starts_only_those_that_start():
    controller = rl.lqr(rl.identify(spring().log()), target=[0.3], limits=(-9, 9))
    first, memory = controller.predict([[0.0], [0.0]], episode_start=[True, True])
    second, _ = controller.predict([[0.0], [0.0]], memory, [True, False])
    assert first[0] == first[1] == second[0] != second[1]
    for arguments, message in [(([0.0], memory), "what predict last returned"), (([0.0] * 9,), "takes s0, not 9")]:
        with pytest.raises(rl.InputError, match=message):
            controller.predict(*arguments)
    with pytest.raises(rl.InputError, match="controlled reading 'room'"):
        controller.with_target({"room": 1})


def test_it_is_an_agent_in_its_own_model():
    model = rl.identify(spring(delay=2).log(max_steps=100)).with_task(target=[0.3])
    score = rl.evaluate(rl.lqr(model, target=[0.3]), rl.to_env(model), episodes=3, seed=0)
    assert score.mean > -1


def test_a_step_test_with_rows_from_before_the_step_is_enough():
    device = oven()
    actions = (np.arange(400) >= 30)[:, None] * 1.0
    readings = [(device.read(), device.apply(action))[0] for action in actions]
    controller = rl.lqr(rl.identify(rl.Transitions.from_episodes([readings], [actions])), target=[0.5])
    assert device.run(controller, 400, load=-0.2)[0][-50:] == pytest.approx(0.5, abs=0.01)


def flipped(data):
    return rl.Transitions.from_episodes([data.states], [data.actions * np.sign(1100.5 - np.arange(len(data)))[:, None]])


def unrelated(data):
    return rl.Transitions.from_episodes([data.states], [np.random.default_rng(5).random(data.actions.shape)])


@pytest.mark.parametrize(("spoil", "cause"), [(flipped, "another part of the log"), (unrelated, "no effect of 'a0'")])
def test_a_log_that_cannot_support_a_controller_gets_an_experiment(spoil, cause):
    model = rl.identify(spoil(Device([[-0.2]], [[0.2]], [[1]]).log()))
    with pytest.raises(rl.InputError, match=f"{cause}.*Run this experiment.*switch 'a0' at random"):
        rl.lqr(model, target=[0.3])


@pytest.mark.parametrize("seed", range(4))
def test_a_target_inside_a_dead_zone_is_held(seed):
    device = oven(bend=lambda action: action - action.clip(-0.3, 0.3), rng=np.random.default_rng(seed))
    model = rl.identify(device.log(rows=3000, hold=30))
    assert "nonlinear" in model.method
    assert device.run(rl.lqr(model, target=[0]), 600, load=0.2)[0][-100:] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("steps_its_set_point", [False, True])
def test_a_log_of_a_pi_loop_is_of_use_only_if_the_set_point_moved(steps_its_set_point):
    device, readings, actions, integral, load = oven(), [], [], 0.0, 0.0
    for row in range(2000):
        readings.append(device.read())
        error = steps_its_set_point * 0.3 * (row // 200 % 2) - readings[-1]
        integral += 0.06 * error
        load = 0.99 * load + 0.01 * device.rng.standard_normal()
        actions.append((2 * error + integral).round(3))
        device.apply(actions[-1], load)
    model = rl.identify(rl.Transitions.from_episodes([readings], [actions]))
    if steps_its_set_point:
        assert device.run(rl.lqr(model, target=[0.2]), 500)[0][-100:] == pytest.approx(0.2, abs=0.01)
    else:
        with pytest.raises(rl.InputError, match="only in answer to the readings"):
            rl.lqr(model, target=[0.2])


def test_it_runs_on_through_missing_readings_but_cannot_start_on_one():
    device = spring()
    controller = rl.lqr(rl.identify(device.log()), target=[0.3])
    *_, memory = device.run(controller, 200, load=0.2)
    for _ in range(20):
        action, memory = controller.predict([np.nan], memory)
        device.apply(action, 0.2)
    assert device.run(controller, 50, load=0.2, memory=memory)[0] == pytest.approx(0.3, abs=0.02)
    with pytest.raises(rl.InputError, match="NaN once under way"):
        controller.predict([np.nan], episode_start=True)


def test_a_load_that_no_action_could_have_made_is_removed_as_quickly():
    device = whole_oven()
    controller = rl.lqr(rl.identify(device.log()), target={"s1": 0.3}, limits=(-1, 1))
    memory = None
    for _ in range(120):
        action, memory = controller.predict(device.read(), memory)
        device.apply(action)
        device.state[1] -= 0.03
    assert device.read()[1] == pytest.approx(0.3, abs=0.002)
