import dataclasses
import enum
import json
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl
from rltoolkit.files.saved import archive
from rltoolkit.mdp import tabulating


def dice(**options):
    def step(states, actions, shocks):
        rewards = np.where(actions > states[:, 0], -np.inf, actions * shocks)
        return np.column_stack([states[:, 1], shocks % 3]), rewards, shocks == 5

    return rl.MDP.from_dynamics(step, shape=(3, 3), actions=[0, 2], shocks=6, discount=0.9, **options)


def arrays(seed=0, **options):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.ones(5), (4, 3)).astype(np.float32)
    rewards = np.where(np.eye(4, 3), -np.inf, rng.normal(size=(4, 3)))
    return rl.MDP(chances[..., :4], rewards, ending=chances[..., 4], start=rng.dirichlet(np.ones(4)), **options)


MODELS = {
    **{name: lambda name=name: rl.to_mdp(rl.make(name)) for name in ("gridworld", "gambler", "forest", "Taxi-v4")},
    "arrays": arrays,
    "costs": lambda: rl.problems.inventory(4).replace(minimize=True, discount=0.5),
    "by move": lambda: rl.MDP(np.full((2, 1, 2), 0.5), [[[1, 2]], [[3, 4]]]),
    "new rewards": lambda: rl.to_mdp(gym.make("FrozenLake-v1")).replace(rewards=np.arange(16)),
    "dynamics": lambda: dice(terminal=(2, 2), start=(1, 0)),
    "function": lambda: rl.MDP.from_function(
        lambda state, action: [(0.5, (state + 1) % 3, 1), (0.5, "out", 2, True)], start=2, actions=lambda state: [state]
    ),
    "cells": lambda: rl.discretize(rl.to_simulator(rl.make("inverted-pendulum")), bins=2, seed=0),
}


def reloaded(mdp, **options):
    mdp.save("model.rlt")
    return rl.load("model.rlt", **options)


def everything(mdp):
    names = ("discount", "minimize", "rewards", "available", "ending", "terminal", "start")
    labels = [(axis.texts, axis.origin, axis.search_order) for axis in mdp.labels]
    parts = [tuple(mdp.rows), tuple(mdp.outcomes), tuple(mdp.state_labels), tuple(mdp.action_labels), labels]
    return [type(mdp), *parts, *(getattr(mdp, name) for name in names)]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_equal_with_no_trust(name):
    mdp = MODELS[name]()
    loaded = reloaded(mdp)
    np.testing.assert_equal(everything(loaded), everything(mdp))
    assert rl.solve(loaded).values.tolist() == rl.solve(mdp).values.tolist()


def test_a_large_model_is_saved_with_its_outcomes_and_not_its_step(monkeypatch):
    small = dice()
    monkeypatch.setattr(tabulating, "_MOST_KEPT", 0)
    np.testing.assert_equal(everything(reloaded(dice())), everything(small))


def test_a_discretized_model_keeps_its_grid():
    mdp = MODELS["cells"]()
    states = np.random.default_rng(0).normal(size=(5, 4))
    assert reloaded(mdp).grid.index(states).tolist() == mdp.grid.index(states).tolist()


def test_a_file_holds_only_the_available_pairs():
    numbers = np.arange(50_000)
    loaded = reloaded(rl.MDP.from_pairs(numbers, numbers, sparse.eye_array(len(numbers)), numbers, 0))
    assert rl.solve(loaded).action(49_999) == 49_999


class Place(NamedTuple):
    row: int
    column: int


class Size(enum.IntEnum):
    LARGE = 7


@dataclasses.dataclass(frozen=True)
class Own:
    number: int


@pytest.mark.parametrize(
    "labels",
    [
        ("é", None, -1.5, 2**70),
        ((), (1, ("a", True)), frozenset([1, (2, 3)]), b"\0"),
        (Place(1, 2), Size.LARGE, np.float32(0.5), np.str_("x")),
        range(10, 2, -2),
    ],
)
def test_ordinary_labels_are_data(labels):
    assert reloaded(arrays(state_labels=labels)).state_labels == labels


def test_other_labels_need_trust():
    mdp = arrays(state_labels=map(Own, range(4)))
    assert [label.number for label in reloaded(mdp, trust=True).state_labels] == [0, 1, 2, 3]
    with pytest.raises(rl.InputError, match="--trust"):
        rl.load("model.rlt")


def test_a_file_is_not_overwritten_unasked():
    arrays().save("model.rlt")
    with pytest.raises(rl.InputError, match="overwrite"):
        dice().save("model.rlt")
    dice().save("model.rlt", overwrite=True)
    assert rl.load("model.rlt").n_states == 9


def test_a_file_that_could_not_be_opened_is_not_written(monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 100)
    with pytest.raises(rl.InputError, match="would unpack to more"):
        dice().save("model.rlt")


def test_commands_take_a_saved_model_as_a_world(cli):
    dice().save("model.rlt")
    answer = json.loads(cli("solve", "model.rlt", "--json").out)
    assert answer["values"] == pytest.approx(rl.solve(dice()).values)
    assert answer["states"][5] == [1, 2]
    cli("check", "model.rlt")
    cli("train", "model.rlt", "--agent", "q-learning", "--steps", "100", "--out", "agent.rlt")
    assert "MDP" in cli("demo", "model.rlt", "--agent", "model.rlt", "--record", "last.png", code=2).err


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


def with_outcomes(data, part, change):
    return tuple(change(array) if place == part else array for place, array in enumerate(data.outcomes))


DAMAGE = [
    lambda data: {"successors": changed(data.successors, 3, 9)},
    lambda data: {"successors": data.successors[:-1]},
    lambda data: {"successors": data.successors.astype(float)},
    lambda data: {"indptr": changed(data.indptr, 2, 10**6)},
    lambda data: {"first": changed(data.first, 0, 1)},
    lambda data: {"first": changed(data.first, 1, 0)},
    lambda data: {"actions": changed(data.actions, 0, 2)},
    lambda data: {"actions": data.actions[::-1]},
    lambda data: {"actions": None},
    lambda data: {"probabilities": 2 * data.probabilities},
    lambda data: {"rewards": changed(data.rewards, 0, np.nan)},
    lambda data: {"rewards": None},
    lambda data: {"ending": data.ending[:2]},
    lambda data: {"terminal": data.terminal[:2]},
    lambda data: {"start": np.ones(9)},
    lambda data: {"discount": 2},
    lambda data: {"state_labels": range(10**12)},
    lambda data: {"action_labels": ()},
    lambda data: {"state_search": (np.zeros(9, np.int64), True)},
    lambda data: {"observations": 3},
    lambda data: {"outcomes": data.outcomes[:4]},
    lambda data: {"outcomes": with_outcomes(data, 0, lambda indptr: changed(indptr, 1, 0))},
    lambda data: {"outcomes": with_outcomes(data, 1, np.negative)},
    lambda data: {"outcomes": with_outcomes(data, 2, lambda successors: successors + 9)},
    lambda data: {"outcomes": with_outcomes(data, 3, lambda rewards: rewards + np.inf)},
]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_refused(damage):
    data = dice().as_stored()
    archive.save("model.rlt", "model", data._replace(**damage(data)), overwrite=False)
    with pytest.raises(rl.InputError, match=r"model\.rlt is damaged"):
        rl.load("model.rlt")
