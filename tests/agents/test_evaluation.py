import gymnasium as gym
import numpy as np
import pytest

import rltoolkit as rl


def test_evaluation_gives_the_same_episodes_however_it_runs_them():
    env, agent = rl.make("four-rooms", slip=0.5), rl.train("value-iteration", "four-rooms")

    class OneAtATime:
        def predict(self, observation):
            return int(agent.policy[observation]), None

    together, in_turn = rl.evaluate(agent, env, 300, seed=1), rl.evaluate(OneAtATime(), env, 300, seed=1)
    assert (together.lengths == in_turn.lengths).all()
    assert len(set(together.lengths)) > 20


def test_evaluation_is_not_biased_toward_short_episodes():
    table = [[[(0.5, 0, 1, True), (0.5, 1, 1, False)]], [[(0.02, 1, 1, True), (0.98, 1, 1, False)]]]
    score = rl.evaluate(np.zeros(2, int), rl.MDP.from_table(table, start=0), 4000, seed=0)
    assert score.interval[0] < 26 < score.interval[1] < 29


def test_endless_episodes_are_cut_and_counted():
    score = rl.evaluate(np.zeros(48, int), "CliffWalking-v1", 3)
    assert (score.cut, score.limit, score.mean) == (3, 1000, -1000)
    assert "3 cut at 1,000 steps" in str(score)


def test_a_plan_with_a_horizon_is_played_by_the_clock():
    mdp = rl.problems.forest(fire=0, wait_reward=0).replace(discount=1)
    assert rl.evaluate(plan := rl.solve(mdp, horizon=5), mdp, 3, max_steps=5).mean == plan.start_value
    mdp = rl.MDP.from_table([[[(1, 1, 0, False)], [(1, 0, 1, False)]], [[(1, 0, 5, False)]]], 1, start=0)
    assert rl.evaluate(rl.solve(mdp, horizon=3), mdp, 3, max_steps=3).mean == 6


@pytest.mark.parametrize(
    "world", ["envs/machine.csv", rl.make("gridworld", map="S..\n...\n..1", slip=0, step_reward=0, discount=1)]
)
def test_every_array_of_a_solution_acts_as_it_does(world, root):
    env = rl.make(root / world if isinstance(world, str) else world)
    solution = rl.solve(rl.to_mdp(env))
    answers = solution, solution.values, solution.q_values, solution.policy.astype(float)
    assert len({rl.evaluate(answer, env, 3, seed=0).mean for answer in answers}) == 1


def test_one_episode_gives_no_interval():
    assert rl.evaluate(rl.train("random", "cliff"), "cliff", 1, max_steps=5).interval == (-np.inf, np.inf)


def test_a_reward_that_is_not_finite_is_refused():
    env = gym.wrappers.TransformReward(rl.make("gridworld"), lambda reward: np.nan)
    with pytest.raises(rl.InputError, match="not finite, in episode 0"):
        rl.evaluate(np.zeros(12, int), env, 2)
    with pytest.raises(rl.InputError, match="reward of nan"):
        rl.collect(env, 5)
