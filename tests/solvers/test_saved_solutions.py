import dataclasses
import json

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.files.saved import archive, schema

SHOP = rl.problems.inventory(4)
SOLUTIONS = {
    "discounted": lambda: rl.solve(SHOP),
    "costs": lambda: rl.policy_iteration(SHOP.replace(minimize=True, state_labels="abcde")),
    "undiscounted": lambda: rl.solve(rl.problems.gambler(8)),
    "horizon": lambda: rl.solve(SHOP, horizon=3, initial_values=np.arange(5)),
    "soft": lambda: rl.solve(SHOP, temperature=2),
    "average": lambda: rl.solve_average(SHOP),
}


def everything(solution):
    fields = [one.name for one in dataclasses.fields(solution) if one.name != "mdp"]
    names = [*fields, "q_values", "best_actions", "probabilities", "start_value", "values_by_step", "gains"]
    return [type(solution), list(solution.rows()), *(getattr(solution, name, None) for name in names)]


@pytest.mark.parametrize("name", SOLUTIONS)
def test_a_solution_comes_back_equal_with_no_trust(name):
    solution = SOLUTIONS[name]()
    solution.save("plan.rlt")
    loaded = rl.load("plan.rlt")
    np.testing.assert_equal(everything(loaded), everything(solution))
    assert not loaded.values.flags.writeable
    assert not loaded.policy.flags.writeable


@pytest.mark.parametrize("owner", [rl.Solution, rl.AverageSolution])
def test_the_schema_lists_every_field(owner):
    listed = schema.KINDS[schema.tag_of(owner)].fields.values()
    assert set(listed) == {one.name for one in dataclasses.fields(owner)}


def test_commands_take_a_saved_solution_as_a_world_and_as_an_agent(cli):
    rl.solve(SHOP).save("plan.rlt")
    assert json.loads(cli("solve", "plan.rlt", "--json").out)["policy"] == rl.solve(SHOP).policy.tolist()
    cli("demo", "plan.rlt", "--agent", "plan.rlt", "--record", "last.png")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("discounted", {"values": np.zeros(4)}),
        ("discounted", {"policy": np.full(5, 4)}),
        ("discounted", {"policy": np.full(5, -1)}),
        ("discounted", {"policy": np.zeros(5)}),
        ("discounted", {"mdp": None}),
        ("soft", {"temperature": 0}),
        ("horizon", {"horizon": 4}),
        ("horizon", {"_next_values": np.zeros(2)}),
        ("horizon", {"_final_values": np.zeros(2)}),
        ("average", {"bias": np.zeros(2)}),
        ("average", {"_gains": np.zeros(2)}),
        ("average", {"_keeps_gain": np.ones(2, bool)}),
    ],
)
def test_a_damaged_solution_is_refused(name, damage):
    stored = dataclasses.replace(SOLUTIONS[name](), **{"mdp": SHOP.as_stored()} | damage)
    archive.save("plan.rlt", "solution", stored, overwrite=False)
    with pytest.raises(rl.InputError, match=r"plan\.rlt is damaged"):
        rl.load("plan.rlt")
