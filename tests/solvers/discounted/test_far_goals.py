"""Under a discount, a goal far enough off adds less to a value than the tolerance, or than rounding."""

import numpy as np
import pytest
from scipy import sparse

import rltoolkit as rl


def corridor(length, discount, step_reward, prizes=(0.0, 1.0), goals="end"):
    """Stay, left or right. Each end of the corridor pays its prize, and then ends or is never left."""
    here = np.arange(length)
    targets = np.column_stack([here, here - 1, here + 1])
    targets[[0, -1]] = here[[0, -1], None]
    rewards = np.full((length, 3), float(step_reward))
    ending = np.zeros((length, 3))
    ending[[0, -1]] = goals == "end"
    rewards[[0, -1]] = np.reshape(prizes, (2, 1))
    moves = sparse.csr_array((1 - ending.ravel(), (np.arange(3 * length), targets.ravel())))
    return rl.MDP(moves, rewards, discount, ending=ending)


@pytest.mark.parametrize("discount", [0.01, 0.5, 0.9, 0.99])
@pytest.mark.parametrize(("step_reward", "goals"), [(0, "end"), (-1, "end"), (0.001, "end"), (-0.02, "absorb")])
def test_each_state_makes_for_the_end_that_is_worth_more(solver, discount, step_reward, goals):
    length, prizes = 6000, np.array([1.0, 7.0])
    policy = solver(corridor(length, discount, step_reward, prizes, goals)).policy
    gains = prizes / (1 if goals == "end" else 1 - discount) - step_reward / (1 - discount)
    here = np.arange(1, length - 1)
    lead = np.log(gains[1] / gains[0]) + (length - 1 - 2 * here) * np.log(discount)
    assert (policy[here] == np.where(lead > 0, 2, 1)).all()


def shaped(mdp, seed=0):
    """The same best policy, from rewards that are all different: r + discount * potential(s') - potential(s)."""
    potential = np.random.default_rng(seed).random(mdp.n_states) * ~mdp.terminal
    after = (mdp.transitions @ potential).reshape(mdp.rewards.shape)
    return mdp.replace(rewards=mdp.rewards + mdp.discount * after - potential[:, None])


@pytest.mark.parametrize("length", [150, 5000])
@pytest.mark.parametrize("goals", ["end", "absorb"])
def test_rewards_that_are_shaped_by_a_potential(solver, length, goals):
    mdp = shaped(corridor(length, 0.8, -1, prizes=(-9, 0), goals=goals))
    solution = solver(mdp)
    assert (solution.policy[1:-1] == 2).all()
    assert np.abs(rl.policy_value(mdp, solution.policy) - solution.values).max() <= 2 * solution.error_bound + 1e-12


def test_rewards_that_alternate(solver):
    mdp = corridor(600, 0.8, 0)
    rewards = np.tile(-1.0 - np.arange(600) % 2, (3, 1)).T
    rewards[:, 0] = -3  # Staying put.
    rewards[[0, -1]] = [[-99], [0]]
    assert (solver(mdp.replace(rewards=rewards)).policy[1:-1] == 2).all()


@pytest.mark.parametrize("slip", [0, 0.2, 0.6])
def test_a_slipping_robot_crosses_a_room_with_shaped_rewards(solver, slip):
    rows = ["S" + "." * 39, *["." * 40] * 38, "." * 39 + "G"]
    mdp = rl.to_mdp(rl.make("gridworld", map="\n".join(rows), slip=slip, discount=0.5))
    timed = mdp.replace(discount=1, rewards=np.where(mdp.terminal, 0, -1))
    assert rl.policy_value(timed, solver(shaped(mdp)).policy)[0] > 1.1 * rl.solve(timed).start_value


def test_shaped_rewards_lead_nowhere_that_is_worse_than_wandering(solver):
    mdp = corridor(600, 0.8, -1, prizes=(-9, -9))
    policy = solver(shaped(mdp)).policy
    assert rl.policy_value(mdp, policy)[1:-1] == pytest.approx(-5, abs=2e-6)


def test_a_far_loss_is_not_made_for():
    policy = rl.solve(corridor(3000, 0.8, 0, prizes=(-1, 1e-3))).policy
    assert (policy[1:-1] == 2).all()


def test_costs_and_a_loose_tolerance():
    mdp = corridor(2000, 0.95, 1, prizes=(100, 0)).replace(minimize=True)
    assert (rl.solve(mdp, tolerance=0.01).policy[1:-1] == 2).all()


def test_a_horizon_long_enough_to_get_there():
    policy = rl.solve(corridor(500, 0.8, -1, prizes=(-9, 0)), horizon=600).policy
    assert all(policy[step, 1 + step] == 2 for step in range(498))


@pytest.mark.parametrize("agent", ["value-iteration", "policy-iteration", "solve"])
@pytest.mark.parametrize(
    "rules", [{"discount": 0.9}, {"discount": 0.99, "step_reward": 0}, {"discount": 0.3, "step_reward": -1}]
)
def test_a_slipping_robot_crosses_a_maze_about_as_soon_as_it_can(agent, rules):
    env = rl.make("maze", **{"size": 71, "seed": 3, "slip": 0.2, "step_reward": -0.02, "goal_reward": 1} | rules)
    mdp = rl.to_mdp(env)
    policy = (rl.solve(mdp) if agent == "solve" else rl.train(agent, env)).policy
    timed = mdp.replace(discount=1, rewards=np.where(mdp.terminal, 0, -1))
    assert rl.policy_value(timed, policy)[0] > 1.02 * rl.solve(timed).start_value


def test_holes_on_the_way_are_avoided():
    rows = ["S....", *([".....", ".....", "HH...", ".....", ".....", "....H"] * 80), "....G"]
    mdp = rl.to_mdp(rl.make("gridworld", map="\n".join(rows), slip=0, step_reward=0, discount=0.7))
    solution = rl.solve(mdp)
    assert rl.policy_value(mdp.replace(discount=1), solution.policy)[0] == pytest.approx(1)


def test_bands_of_terrain_that_each_cost_less_than_the_last():
    mdp = corridor(12_000, 0.9, 0)
    costs = np.repeat(np.arange(12, 0, -1), 1000).astype(float)
    costs[[0, -1]] = 1000, 0
    assert (rl.solve(mdp.replace(rewards=-costs)).policy[1:-1] == 2).all()


@pytest.mark.parametrize("discount", [0.5, 0.95])
def test_gymnasiums_own_lake(discount):
    env = rl.make(
        "FrozenLake-v1",
        desc=["S" + "F" * 1499, "F" * 700 + "H" + "F" * 798 + "G"],
        is_slippery=False,
        max_episode_steps=1500,
    )
    assert rl.evaluate(rl.train(None, env, discount=discount), env, 1, seed=0).mean == 1
