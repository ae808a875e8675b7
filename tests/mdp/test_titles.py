"""Words for a model's numbers."""

import gymnasium as gym
import pytest

import rltoolkit as rl


def test_titles_outlast_a_file_a_change_and_a_reward_wrapper():
    mdp = rl.problems.blackjack()
    rl.solve(mdp).save("solution.rlt")
    doubled = gym.wrappers.TransformReward(rl.make(mdp), lambda reward: 2 * reward)
    for other in (rl.load("solution.rlt").mdp, mdp.replace(discount=0.5), rl.to_mdp(doubled)):
        assert other.titles.states == ("Player's total", "Dealer's card", "Usable ace")
        assert other.titles.level_names["Usable ace"] == ("no", "yes")


@pytest.mark.parametrize(
    ("world", "row", "width"), [("FrozenLake-v1", 2, 4), ("CliffWalking-v1", 1, 12), ("Taxi-v4", 2, 5)]
)
def test_gymnasiums_actions_are_named_for_what_they_do_and_keep_their_numbers(world, row, width):
    env = gym.make(world, **({"is_slippery": False} if world == "FrozenLake-v1" else {}))
    mdp = rl.to_mdp(env)
    stride = 20 if world == "Taxi-v4" else 1
    state = (row * width + 2) * stride
    moves = {mdp.action_name(action): env.unwrapped.P[state][action][0][1] - state for action in range(4)}
    down, across = width * stride, stride
    expected = {"up": -down, "north": -down, "down": down, "south": down}
    expected |= {"left": -across, "west": -across, "right": across, "east": across}
    assert len(moves) == 4
    assert moves.items() <= expected.items()
    assert rl.solve(mdp).action(state) in env.action_space


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "Age", "rl.Titles"),
        (lambda: rl.Titles(action_names=["one"]), "2 names"),
        (lambda: rl.Titles(states=[1]), "texts"),
        (lambda: rl.Titles(value=1), "text"),
        (lambda: rl.Titles("Age", level_names={"age": ["new"]}), "not among"),
    ],
)
def test_bad_titles_are_refused(make, message):
    with pytest.raises(rl.InputError, match=message):
        rl.problems.forest().replace(titles=make())
