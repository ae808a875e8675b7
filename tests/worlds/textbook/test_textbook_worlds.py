"""The textbook's worlds, against published values and Gymnasium's own blackjack."""

import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl


def start_value(mdp, **options):
    return rl.solve(mdp, **options).values @ mdp.start


def test_the_random_walks_values_lie_on_a_line():
    assert rl.solve(rl.problems.random_walk()).values == pytest.approx(np.arange(1, 6) / 6)
    longer = rl.to_mdp(rl.make("random-walk", states=19, left_reward=-1))
    assert rl.solve(longer).values == pytest.approx(np.arange(-9, 10) / 10, abs=1e-6)
    assert longer.start[9] == 1


def test_the_dyna_maze_takes_fourteen_steps():
    assert start_value(rl.problems.dyna_maze()) == pytest.approx(0.95**13)
    assert rl.make("dyna-maze").observation_space.n == 6 * 9


def test_the_river_pays_3_397_in_twenty_steps():
    assert start_value(rl.problems.river_swim(discount=1), horizon=20) == pytest.approx(3.397, abs=1e-3)
    assert rl.solve(rl.problems.river_swim(length=12)).policy.tolist() == [1] * 12


@pytest.mark.parametrize("size", [1, 4, 20])
def test_one_path_finds_the_treasure(size):
    assert start_value(rl.problems.deep_sea(size)) == pytest.approx(0.99)
    free = rl.problems.deep_sea(size, move_cost=0)
    assert rl.policy_value(free, np.full((size * size, 2), 0.5))[0] == pytest.approx(0.5**size)
    assert start_value(rl.problems.deep_sea(size, slip=0.1, move_cost=0)) == pytest.approx(0.9 ** (size - 1))


def test_the_seed_shuffles_the_seas_actions():
    paths = [tuple(rl.solve(rl.problems.deep_sea(12, seed)).policy[::13]) for seed in (0, 0, 1)]
    assert paths[0] == paths[1] != paths[2]
    assert set(paths[0]) == {0, 1}


def sticking_from(mdp, least):
    return np.array([int(total != "natural" and total < least) for total, _, _ in mdp.state_labels])


def test_blackjack_has_the_value_and_the_policy_of_the_book():
    mdp = rl.problems.blackjack()
    values = rl.policy_value(mdp, sticking_from(mdp, 20))
    assert values[mdp.state_index((13, 2, 1))] == pytest.approx(-0.27726, abs=1e-4)  # Example 5.4, by sampling.
    policy = rl.solve(mdp).policy

    def least_stuck_on(shown, ace):
        return min(total for total in range(12, 22) if policy[mdp.state_index((total, shown, ace))] == 0)

    assert [least_stuck_on(shown, 0) for shown in range(1, 11)] == [17, 13, 13, 12, 12, 12, 17, 17, 17, 17]
    assert [least_stuck_on(shown, 1) for shown in range(1, 11)] == [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]


def test_blackjack_pays_what_gymnasiums_does():
    mdp = rl.problems.blackjack()
    policy = sticking_from(mdp, 17)
    values = rl.policy_value(mdp, policy)
    env = gym.make("Blackjack-v1").unwrapped
    env.reset(seed=0)
    surprises = []
    for _ in range(6000):
        (total, shown, ace), _ = env.reset()
        expected = values[mdp.state_index(("natural" if total == 21 else total, shown, ace))]
        over = False
        while not over:
            (total, _, _), reward, over, _, _ = env.step(int(total < 17))
        surprises.append(reward - expected)
    assert abs(np.mean(surprises)) < 3 * np.std(surprises) / np.sqrt(len(surprises))


def test_a_car_gathers_speed_up_to_its_limit():
    straight = "S.........G"
    assert start_value(rl.problems.racetrack(straight, noise=0)) == pytest.approx(-4)  # 1 + 2 + 3 + 4 cells
    assert start_value(rl.problems.racetrack(straight, noise=0, max_speed=2)) == pytest.approx(-6)
    assert start_value(rl.problems.racetrack("SG", noise=0.2)) == pytest.approx(-1 / 0.8)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("racetrack", {"map": "S....#G"}, "No car can reach"),
        ("racetrack", {"map": "..G"}, "needs a start"),
        ("racetrack", {"map": "S?G"}, "cell of a track"),
        ("racetrack", {"nois": 0}, "noise"),
        ("deep-sea", {"sise": 3}, "size"),
        ("river-swim", {"length": 1}, "length"),
        ("blackjack", {"dealer_sticks": 22}, "dealer_sticks"),
    ],
)
def test_bad_options_are_named(name, options, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.make(name, **options)
