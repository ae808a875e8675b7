from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rltoolkit as rl

DELAY = 2


def log(commands, gains):
    """x' = 0.8 x + gains . a, where a was commanded `DELAY` steps before."""
    arrived = commands[:-DELAY]
    states = [0.0]
    for action in arrived:
        states.append(0.8 * states[-1] + action @ gains)
    return rl.Transitions(states[:-1], arrived, None, states[1:], delay=DELAY, names=["x"], max_steps=30)


def fitted(gains=(0.5,)):
    commands = np.random.default_rng(0).uniform(-1, 1, (200, len(gains)))
    return rl.LinearSimulator.fit(log(commands, gains)).with_task(target=[1.0])


def test_a_fit_describes_the_plant_alone():
    model = fitted()
    assert model.delay == DELAY
    assert np.hstack([model.A, model.B]).ravel() == pytest.approx([0.8, 0.5])


def test_the_oldest_pending_action_arrives_and_the_new_one_joins_the_queue():
    simulator = fitted(gains=(0.5, -2)).with_pending_actions()
    assert simulator.names == ("x", "a0[t-2]", "a1[t-2]", "a0[t-1]", "a1[t-1]")
    next_states, _, _ = simulator([[1, 0.2, 0.1, 0.3, 0.4]], [[0.5, 0.6]])
    assert next_states[0] == pytest.approx([0.8 + 0.5 * 0.2 - 2 * 0.1, 0.3, 0.4, 0.5, 0.6])
    assert simulator.bounds[1][1:] == pytest.approx(np.tile(simulator.actions.high, DELAY))


def test_at_first_the_pending_actions_are_as_near_to_zero_as_they_may_be():
    commands = np.random.default_rng(0).uniform([-1, 2], [1, 3], (200, 2))
    simulator = rl.LinearSimulator.fit(log(commands, (1, 1))).with_pending_actions()
    least = simulator.actions.low[1]
    assert simulator.starts(2, np.random.default_rng(0)).tolist() == [[0, 0, least, 0, least]] * 2


def test_with_no_delay_there_is_nothing_to_add():
    model = replace(fitted(), delay=0)
    assert model.with_pending_actions() is model


def test_in_its_environment_an_action_takes_effect_after_the_delay():
    env = rl.to_env(fitted())
    env.reset(seed=0)
    readings = [env.step(np.array([action]))[0][0] for action in (0.9, 0, 0, 0)]
    assert readings == pytest.approx([0, 0, 0.45, 0.36], abs=1e-6)


@pytest.mark.filterwarnings("ignore:.*infinity", "ignore:.*symmetric")
def test_its_environment_passes_gymnasiums_checks():
    check_env(rl.to_env(fitted()).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("name", ["fitted-value-iteration", "lqr"])
def test_a_plan_that_sees_the_pending_actions_holds_the_real_plant_at_the_target(name):
    model = fitted()
    agent = rl.lqr(model, target=[1.0]) if name == "lqr" else rl.train(name, model, seed=0)
    x, pending, path = 0.0, [0.0] * DELAY, []
    for _ in range(40):
        action, _ = agent.predict(np.array([x, *pending]))
        x = 0.8 * x + 0.5 * pending.pop(0)
        pending.append(action[0])
        path.append(x)
    assert path[10:] == pytest.approx([1] * 30, abs=0.1)


def test_a_simulator_and_an_agent_keep_the_delay_in_their_files():
    model = fitted()
    agent = rl.train("fitted-value-iteration", model, seed=0)
    model.save("model.rlt")
    agent.save("agent.rlt")
    states = np.random.default_rng(0).uniform(-1, 1, (20, 3))
    loaded = rl.load("model.rlt").with_pending_actions()
    assert loaded(states, states[:, :1])[0] == pytest.approx(model.with_pending_actions()(states, states[:, :1])[0])
    assert (rl.load("agent.rlt").predict(states)[0] == agent.predict(states)[0]).all()


def test_what_cannot_have_a_delay_says_so():
    data = replace(rl.collect("CartPole-v1", 100, seed=0), delay=DELAY)
    with pytest.raises(rl.InputError, match="This fit takes no delay"):
        rl.LearnedSimulator.fit(data)
    with pytest.raises(rl.InputError, match="delay needs continuous actions"):
        rl.LinearSimulator.fit(data).with_pending_actions()
