import gymnasium
import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.envs.playing.steering import Steering

RULES = {
    "q-learning": {},
    "sarsa": {},
    "expected-sarsa": {},
    "double-q-learning": {},
    "dyna-q": {"planning_steps": 0},
    "monte-carlo": {"first_visit": False},
    "sarsa-lambda": {"traces": "accumulating"},
    "td-lambda": {},
}


class Hurried(Steering):
    def unseen_steps(self):
        return np.inf


def watched(name, steering, env="gridworld", **options):
    return list(rl.train_steps(name, env, steps=300, seed=1, on_step=steering, **(RULES[name] | options)))


def table_of(agent):
    return agent.values[:, None] if agent.q_values is None else agent.q_values


@pytest.mark.parametrize("name", RULES)
def test_each_record_gives_what_the_estimate_became(name):
    halves = np.zeros((3, 12, 4))
    checked = 0
    for time, progress in enumerate(watched(name, Steering()), 1):
        updates = progress.working
        for state in updates.states:
            for action, update in updates.of(state).items():
                if update.time != time:
                    continue
                after = update.after(updates.discount)
                if update.table:
                    assert update.before == pytest.approx(halves[update.table, state, action])
                    halves[update.table, state, action] = after
                    after = halves[1:, state, action].mean()
                assert table_of(progress.agent)[state, action] == pytest.approx(after)
                checked += 1
    assert updates.visits.sum() == 300 and checked > 50


@pytest.mark.parametrize("name", ["q-learning", "monte-carlo"])
def test_steps_that_were_skipped_are_recorded_too_and_nothing_else_changes(name):
    slow, fast = (watched(name, steering)[-1] for steering in (Steering(), Hurried()))
    assert np.array_equal(slow.working.latest, fast.working.latest)
    unwatched = list(rl.train_steps(name, "gridworld", steps=300, seed=1, **RULES[name]))[-1]
    assert np.array_equal(unwatched.agent.q_values, fast.agent.q_values) and unwatched.working is None


def test_a_first_visit_is_the_only_one_recorded():
    last = watched("monte-carlo", Steering(), gymnasium.make("FrozenLake-v1"), first_visit=True, initial_value=1.0)[-1]
    assert last.working.visits.sum() < 300
    for action, update in last.working.of(0).items():
        assert last.agent.q_values[0, action] == pytest.approx(update.after(last.working.discount))
