"""Answers are matched with worlds by label, or refused."""

from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from matplotlib import pyplot

import rltoolkit as rl
from rltoolkit.drawing.lettering import short
from rltoolkit.mdp.labels import key

MACHINE = """new,run,new,0.7,0
new,run,worn,0.3,0
worn,service,new,1,90
worn,run,broken,0.5,20
worn,run,worn,0.5,20
broken,replace,new,1,450""".splitlines()


def explored(env, start, actions=None):
    table = env.unwrapped.P
    actions = actions or range(env.action_space.n)
    return rl.MDP.from_function(lambda state, action: table[state][action], start=start, actions=actions)


def all_starts(env):
    chances = env.unwrapped.initial_state_distrib
    return {state: chances[state] for state in np.flatnonzero(chances)}


@pytest.fixture
def machines():
    """One table, with its rows in opposite orders."""
    for name, rows in (("one.csv", MACHINE), ("other.csv", MACHINE[::-1])):
        Path(name).write_text("\n".join(["state,action,next state,probability,cost", *rows]))
    return rl.make("one.csv", start="new"), rl.make("other.csv", start="new")


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4"])
def test_gymnasiums_worlds_from_a_function_are_matched_with_their_own(name):
    env = gym.make(name)
    whole = rl.to_mdp(env)
    mdp = explored(env, all_starts(env), lambda state: reversed(range(env.action_space.n)))
    solution, truth = rl.solve(mdp), rl.solve(whole)
    live = np.flatnonzero(~mdp.terminal)
    observations = np.array(mdp.state_labels)[live]
    assert solution.values[live] == pytest.approx(truth.values[observations], abs=1e-5)
    assert truth.best_actions[observations, solution.policy[live]].all()
    assert rl.compare(whole, solution).optimal
    assert rl.compare(mdp, truth).optimal
    assert rl.compare(mdp, rl.train("value-iteration", env)).optimal
    assert whole.start @ rl.policy_value(whole, solution) == pytest.approx(truth.start_value, abs=1e-5)
    expected = rl.evaluate(truth, env, 200, seed=0)
    for answer in (solution, rl.train("value-iteration", mdp)):
        assert rl.evaluate(answer, env, 200, seed=0).mean == pytest.approx(expected.mean, abs=0.06)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_answers_play_and_plot_alike_in_a_function_and_in_gymnasiums_own(name):
    env = gym.make(name, max_episode_steps=30)
    function = rl.make(explored(env, all_starts(env)), max_episode_steps=30)
    for source, target in ((function, env), (env, function)):
        mdp = rl.to_mdp(target)
        truth = rl.solve(mdp)
        solved = rl.solve(rl.to_mdp(source))
        for answer in (solved, rl.train("value-iteration", source)):
            assert rl.compare(mdp, answer).optimal
            for played in (target, rl.make_vec(target, 2)):
                steps = rl.collect(played, 100, 0, agent=answer)
                assert truth.best_actions[steps.states[:, 0].astype(int), steps.actions].all()
            if target is function:
                values = drawn(rl.plots.values, answer, target)
                assert values == pytest.approx({state: solved.value(int(state)) for state in values}, abs=1e-4)
            elif name == "FrozenLake-v1":
                assert drawn(rl.plots.values, answer, env) == pytest.approx(drawn(rl.plots.values, truth, env))
            if name != "FrozenLake-v1":  # On ice, tied actions lead to other episodes.
                assert rl.evaluate(answer, target, 5, 0).mean == rl.evaluate(truth, target, 5, 0).mean
                moved, own = rl.watch([answer, truth], target, record="both.png", seed=1, overwrite=True).returns
                assert moved == own


class Looking:
    """Somebody else's agent, which may say what it observes."""

    def __init__(self, policy, space=None):
        self.policy = policy
        if space is not None:
            self.observation_space = space

    def predict(self, observation):
        return self.policy[observation], None


def test_an_answer_with_no_labels_is_read_in_the_only_way_that_fits():
    env = gym.make("CliffWalking-v1")
    mdp = explored(env, 36)
    by_place, by_label = rl.solve(mdp), rl.solve(rl.to_mdp(env))
    assert (len(by_place.policy), len(by_label.policy)) == (38, 48)
    for solution in (by_place, by_label):
        agent = Looking(solution.policy, spaces.Discrete(len(solution.policy)))
        for answer in (solution.policy, solution.policy.tolist(), agent):
            assert rl.compare(mdp, answer).optimal
            assert rl.evaluate(answer, mdp, 1).mean == -13
            assert rl.collect(mdp, 13, agent=answer).terminated[-1]
        assert rl.evaluate(solution.q_values, mdp, 1).mean == -13
        assert rl.compare(mdp, solution.values).optimal
    with pytest.raises(rl.InputError, match="observation_space"):
        rl.compare(mdp, Looking(by_label.policy))
    with pytest.raises(rl.InputError, match="Expected 38"):
        rl.compare(mdp, by_label.policy[:-1])
    with pytest.raises(rl.InputError, match="Expected 48"):
        rl.evaluate(by_place.policy, env)


def test_an_observation_space_that_starts_at_the_first_label_is_read_by_label():
    def step(state, action):
        return [(1, state % 3 + 1, float(action == (state == 1)))]

    mdp = rl.MDP.from_function(step, start=2, actions=[0, 1])
    assert rl.compare(mdp, Looking({1: 1, 2: 0, 3: 0}, spaces.Discrete(3, start=1))).optimal


def test_numbers_from_an_unknown_world_are_places():
    world = rl.make(rl.MDP(np.eye(2)[[[1, 1], [0, 0]]], [[1, -1], [-1, 1]], 0.1, state_labels=[1, 0]))

    class Copying(rl.Agent):
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            return observation, None

    by_hand = Copying(world.observation_space, world.action_space)
    options = {"learning_rate": 1e-2, "learning_starts": 50, "policy_kwargs": {"net_arch": [8]}}
    rl.train("dqn", world, steps=600, seed=0, **options).model.save("model.zip")
    hidden = gym.wrappers.TransformObservation(world, lambda observation: observation, world.observation_space)
    answers = (
        np.arange(2),
        by_hand,
        rl.train(lambda env, steps, seed: by_hand, world),
        rl.train("q-learning", hidden, steps=500, seed=0),
        rl.load("model.zip", trust=True),
        rl.load("model.zip", world, trust=True),
    )
    for answer in answers:
        assert rl.evaluate(answer, world, 1, max_steps=9).mean == 9
        assert rl.compare(rl.to_mdp(world), answer).optimal


def test_numbers_that_were_observed_are_labels():
    env = gym.make("FrozenLake-v1")
    mdp = rl.to_mdp(env)
    transitions = mdp.transitions.toarray().reshape(16, 4, 16)[::-1, :, ::-1]
    backwards = rl.MDP(transitions, mdp.rewards[::-1], ending=mdp.ending[::-1], state_labels=range(15, -1, -1))
    rl.train("value-iteration", env).save("lake.rlt")
    assert rl.compare(backwards, rl.load("lake.rlt")).optimal


def test_states_from_one_up_are_all_the_states():
    mdp = rl.MDP.from_function(lambda state, action: [(1, state % 3 + 1, state)], start=1, actions=["go"], discount=0)
    assert rl.solve_average(mdp).gain == pytest.approx(2)
    assert [rl.solve(mdp).value(state) for state in mdp.state_labels] == [1, 2, 3]
    assert rl.solve(mdp.replace(state_labels="abc")).value("c") == 3


def test_a_state_that_was_never_explored_is_refused():
    env = gym.make("Taxi-v4")
    solution = rl.solve(explored(env, 241))
    with pytest.raises(rl.InputError, match="nothing for state"):
        rl.evaluate(solution, env, seed=0)
    with pytest.raises(rl.InputError, match="nothing for state"):
        rl.compare(rl.to_mdp(env), solution)
    with pytest.raises(rl.InputError, match="Unknown state 240"):
        solution.value(240)


def test_a_larger_worlds_answer_is_refused():
    with pytest.raises(rl.InputError, match="another world"):
        rl.evaluate(rl.solve(explored(gym.make("FrozenLake8x8-v1"), 0)), "FrozenLake-v1")


@pytest.mark.parametrize(
    ("ring", "labels"),
    [
        ([2, 0, 1], (0, 1, 2)),
        ([3, 0, 1], (3, 0, 1)),
        ([10**15, 7, 2**70], (10**15, 7, 2**70)),
        ([1, -1, 0], (1, -1, 0)),
        ([np.int64(1), "end", 0], (0, 1, "end")),
        ([2, "end", 1], (2, "end", 1)),
        (["b", (0, 1), "a"], ("b", (0, 1), "a")),
    ],
)
def test_how_states_are_numbered(ring, labels):
    def step(state, action):
        place = ring.index(state)
        return [(1, ring[(place + 1) % 3], place)]

    mdp = rl.MDP.from_function(step, start=ring[0], actions=[5], discount=0)
    assert mdp.state_labels == labels
    assert [rl.solve(mdp).value(state) for state in ring] == [0, 1, 2]


@pytest.mark.parametrize(
    ("actions", "labels"), [([2, 0, 1], (0, 1, 2)), ([1, -1], (1, -1)), (lambda state: [50, 10], (50, 10))]
)
def test_how_actions_are_numbered(actions, labels):
    mdp = rl.MDP.from_function(lambda state, action: [(1, 0, action)], start=0, actions=actions)
    assert mdp.action_labels == labels
    assert mdp.rewards[0].tolist() == list(labels)


def test_one_table_in_two_orders(machines):
    one, other = machines
    mdp = rl.to_mdp(other)
    solution, truth = rl.solve(rl.to_mdp(one)), rl.solve(mdp)
    assert solution.mdp.state_labels != mdp.state_labels
    rl.train("value-iteration", one).save("agent.rlt")
    learner = rl.train("q-learning", one, steps=50_000, seed=0)
    for answer in (solution, rl.load("agent.rlt"), learner):
        assert rl.compare(mdp, answer).optimal
        assert rl.evaluate(answer, other, 3, seed=0).mean == rl.evaluate(truth, other, 3, seed=0).mean
    for env in (other, rl.make_vec(other, 2)):
        steps = rl.collect(env, 50, 0, agent=learner)
        assert (steps.actions == truth.policy[steps.states[:, 0].astype(int)]).all()
    assert rl.policy_value(mdp, solution) == pytest.approx(truth.values, abs=1e-4)
    assert rl.solve(mdp, horizon=1, initial_values=solution).values == pytest.approx(truth.values, abs=1e-4)
    plans = [rl.solve(rl.to_mdp(env), horizon=9) for env in machines]
    assert len({rl.evaluate(plan, other, 20, 0, max_steps=9).mean for plan in plans}) == 1


def test_the_viewer_matches_by_label(machines):
    one, other = (rl.make(env, max_episode_steps=6) for env in machines)
    answers = [rl.solve(rl.to_mdp(env)) for env in (one, other)]
    moved, own = rl.watch(answers, other, record="both.png", seed=1).returns
    assert moved == own


def test_a_plug_ins_own_object_is_matched_too(machines):
    one, other = machines
    policy = rl.solve(rl.to_mdp(one)).policy

    class Lookup:
        def predict(self, observation):
            return policy[observation], None

    agent = rl.train(lambda env, steps, seed: Lookup(), one)
    assert rl.compare(rl.to_mdp(other), agent).optimal
    assert rl.evaluate(agent, other, 2, 0).mean == rl.evaluate(rl.solve(rl.to_mdp(other)), other, 2, 0).mean


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"state_labels": "abc"}, "cannot be matched"), ({"action_labels": ["wait", "fell"]}, "cut")],
)
def test_other_names_are_refused(changes, message):
    forest = rl.problems.forest(wait_reward=0).replace(state_labels="xyz")
    solution, renamed = rl.solve(forest), forest.replace(**changes)
    for use in (rl.compare, rl.policy_value, lambda mdp, answer: rl.evaluate(answer, mdp)):
        with pytest.raises(rl.InputError, match=message):
            use(renamed, solution)


def test_listed_names_meet_plain_numbers_by_position():
    named = rl.problems.gambler(10)
    plain = named.replace(action_labels=None)
    assert rl.compare(plain, rl.solve(named)).optimal
    assert rl.compare(named, rl.train("value-iteration", plain)).optimal


def test_names_in_the_order_found_do_not_meet_plain_numbers():
    table = gym.make("FrozenLake-v1").unwrapped.P

    def step(cell, action):
        return [(p, divmod(after, 4), reward, end) for p, after, reward, end in table[4 * cell[0] + cell[1]][action]]

    with pytest.raises(rl.InputError, match="cannot be matched"):
        rl.evaluate(rl.solve(rl.MDP.from_function(step, start=(0, 0), actions=range(4))), "FrozenLake-v1")


class Corridor(gym.Env):
    """Cells -1 to 2 in two lanes. Action -1 pays in the first lane, and 0 in the second."""

    def __init__(self, space):
        self.observation_space, self.action_space = space, spaces.Discrete(2, start=-1)

    @staticmethod
    def rule(state, action):
        cell, lane = state
        return [(0.5, (cell - 1, next_lane), float(action == lane - 1), cell == 0) for next_lane in (1, 0)]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = (2, 1)
        return self.observe(), {}

    def step(self, action):
        _, self.state, reward, ended = self.rule(self.state, action)[self.np_random.integers(2)]
        return self.observe(), reward, ended, False, {}

    def observe(self):
        return self.state if isinstance(self.observation_space, spaces.Tuple) else np.array(self.state)


@pytest.mark.parametrize(
    "space",
    [spaces.Tuple([spaces.Discrete(4, start=-1), spaces.Discrete(2)]), spaces.MultiDiscrete([4, 2], start=[-1, 0])],
)
def test_tuples_meet_observations(space):
    env = Corridor(space)
    mdp = rl.MDP.from_function(env.rule, start=(2, 1), actions=[0, -1])
    assert rl.evaluate(rl.solve(mdp), env, 20, seed=0).mean == 3
    learner = rl.train("q-learning", env, steps=2000, seed=0)
    assert rl.compare(mdp, learner).optimal
    assert rl.evaluate(learner, mdp, 20, seed=0).mean == 3
    cells = [(cell, lane) for cell in range(3) for lane in range(2)]
    env.P = {state: {action: env.rule(state, action) for action in (-1, 0)} for state in cells}
    assert rl.compare(mdp, rl.solve(rl.to_mdp(env))).optimal
    assert rl.compare(rl.to_mdp(env), rl.solve(mdp)).optimal


def test_an_agent_without_labels_can_count_in_the_order_found():
    def step(state, action):
        return [(1, {5: 2, 2: 3, 3: 5}[state], float(action == (state == 2)))]

    mdp = rl.MDP.from_function(step, start=5, actions=[1, 0])
    as_found = rl.MDP(np.eye(3)[[[1, 1], [2, 2], [0, 0]]], [[0, 1], [1, 0], [0, 1]])
    agent = replace(rl.train("value-iteration", as_found), discovered=("states", "actions"), knows_labels=False)
    assert rl.compare(mdp, agent).optimal
    assert rl.evaluate(agent, mdp, 1, max_steps=9).mean == 9


def test_equal_labels_have_one_key():
    class Cell(NamedTuple):
        row: int
        name: str

    colour = Enum("Colour", "RED GREEN")
    assert key(Cell(np.int64(1), "a")) == key((1.0, np.str_("a"))) == key((True, "a")) == key("(1, 'a')")
    assert key(frozenset("abc")) == "{'a', 'b', 'c'}"
    assert len({key(label) for label in (colour.RED, colour.GREEN, (1, 2), ("1", 2), 0.5, None)}) == 6


def drawn(plot, answer, env):
    """What the figure says of each state: on a curve, in the boxes of a graph, or on the cells of a map."""
    axes = plot(answer, env)
    pyplot.close(axes.figure)
    words = [text.get_text().replace("−", "-") for text in axes.texts]
    if axes.patches:
        return dict(zip(words[: 2 * len(axes.patches) : 2], words[1::2], strict=False))
    if axes.images:
        return sorted(float(one) for one in words if one[-1].isdigit())
    return dict(axes.lines[-1].get_xydata().tolist())


def test_plots_show_labels(machines):
    gambler = rl.solve(rl.problems.gambler())
    assert drawn(rl.plots.policy, gambler, "gambler") == {state: gambler.action(state) for state in range(1, 100)}
    solution = rl.solve(rl.to_mdp(machines[0]))
    states = solution.mdp.state_labels
    assert drawn(rl.plots.policy, solution, machines[1]) == {state: solution.action(state) for state in states}
    assert drawn(rl.plots.values, solution, machines[1]) == {state: short(solution.value(state)) for state in states}
    years = rl.MDP.from_function(lambda year, _: [(1, year + 5, 1, year == 2030)], start=2025, actions=[7], discount=1)
    assert drawn(rl.plots.values, rl.solve(years), years) == pytest.approx({2025: 2, 2030: 1})


def test_a_plot_of_another_worlds_agent_is_refused():
    with pytest.raises(rl.InputError, match="observation space"):
        rl.plots.values(rl.train(None, "gridworld"), "cliff")
