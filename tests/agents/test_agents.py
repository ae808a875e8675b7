import json
import random
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.neighbors import KNeighborsRegressor

import rltoolkit as rl
from rltoolkit.agents import catalog
from rltoolkit.agents.exact_returns import exact_return, optimal_return

SAVED = Path(__file__).parents[1] / "saved"


class Sealed(gym.Env):
    """Only `reset` and `step`, counted."""

    def __init__(self, env):
        self.observation_space, self.action_space, self.steps = env.observation_space, env.action_space, 0
        self.reset = env.reset
        self._step = lambda action: env.step(action)

    def step(self, action):
        self.steps += 1
        return self._step(action)


def puck(target, unit):
    def step(states, actions, rng):
        position, speed = states.T / unit
        speed = speed + 0.1 * (actions[:, 0] - 0.3 * speed + 0.1 * rng.standard_normal(len(speed)))
        position = position + 0.1 * speed
        return np.column_stack([position, speed]) * unit, -np.square(position - target), False

    start = lambda count, rng: unit * rng.uniform(-0.5, 0.5, (count, 2))  # noqa: E731
    return rl.make(rl.Simulator(step, actions=spaces.Box(-1, 1, (1,)), start=start, max_steps=100))


@pytest.mark.parametrize("name", ["value-iteration", "policy-iteration"])
@pytest.mark.parametrize("world", ["gridworld", "cliff", "FrozenLake-v1", "car-rental"])
def test_planners_are_optimal_without_a_step(name, world):
    agent = rl.train(name, world)
    assert rl.compare(rl.to_mdp(rl.make(world)), agent).optimal
    assert agent.env_steps == 0


@pytest.mark.parametrize("seed", [101, 102, 103])
def test_the_pendulum_is_learned_from_a_handful_of_steps(seed):
    told = rl.train("learned-linear", "inverted-pendulum", reward="known", steps=50, seed=seed)
    sealed = Sealed(gym.make("CartPole-v1"))
    untold = rl.train("learned-linear", sealed, steps=1000, seed=seed)
    assert (told.env_steps, untold.env_steps, sealed.steps) == (50, 1000, 1000)
    assert rl.evaluate(told, "inverted-pendulum", seed=0).mean >= 495
    assert rl.evaluate(untold, "CartPole-v1", 20, seed=0).mean >= 475


@pytest.mark.parametrize("name", ["fitted-value-iteration", "discretized", "learned-linear"])
@pytest.mark.parametrize("options", [{}, {"half_length": 0.3, "pole_mass": 0.3, "force": 15}])
def test_the_defaults_balance_other_pendulums(name, options):
    env = rl.make("inverted-pendulum", **options)
    agent = rl.train(name, env, seed=7)
    assert rl.evaluate(agent, env, 30, seed=0).mean == 500
    assert (agent.simulator_steps > 0) == (name != "learned-linear")


@pytest.mark.parametrize("name", ["fitted-value-iteration", "discretized", "learned-linear", "lqr"])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_target_away_from_the_origin_in_any_units(name, unit):
    env = puck(3, unit)
    agent = rl.train(name, env, steps=500, seed=0)
    last = rl.collect(env, 100, seed=1, agent=agent).next_states[-1]
    assert last[0] / unit == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize(
    ("world", "bins", "mark"),
    [("MountainCar-v0", 90, -105), ("Pendulum-v1", 45, -190), ("MountainCarContinuous-v0", 60, 96)],
)
def test_a_small_grid_solves_classic_control(world, bins, mark):
    assert rl.evaluate(rl.train("discretized", world, bins=bins, depth=0, seed=0), world, 20, seed=0).mean > mark


def test_a_plan_no_better_than_chance_is_not_quiet():
    with pytest.warns(rl.ConvergenceWarning, match="no better than random"):
        rl.train("fitted-value-iteration", "MountainCar-v0", features="linear", states=200, seed=0)


def test_fitted_q_learns():
    assert (
        rl.evaluate(rl.train("fitted-q", "inverted-pendulum", steps=6000, seed=0), "inverted-pendulum", 20, 0).mean
        > 150
    )


@pytest.mark.parametrize("name", ["q-learning", "sarsa", "learned-tabular"])
@pytest.mark.parametrize("sealed", [False, True])
def test_tabular_learners_come_near_the_optimum(name, sealed):
    env = rl.make("gridworld")
    agent = rl.train(name, Sealed(env) if sealed else env, steps=30_000, seed=0)
    assert agent.env_steps == 30_000
    assert rl.compare(rl.to_mdp(env), agent).regret < 0.03


def test_sarsa_keeps_away_from_the_cliff_and_q_learning_does_not():
    returns = [
        rl.evaluate(rl.train(name, "cliff", seed=0, epsilon=0.1), "cliff", 1).mean for name in ("q-learning", "sarsa")
    ]
    assert returns[0] == -13
    assert returns[1] in (-15, -17)


@pytest.mark.parametrize("name", ["q-learning", "sarsa", "learned-tabular"])
@pytest.mark.parametrize("sealed", [False, True])
def test_a_time_limit_is_not_an_end(name, sealed):
    env = rl.to_env(rl.MDP([[[1.0]]], [1.0], 0.9), max_steps=1)
    agent = rl.train(name, Sealed(env) if sealed else env, steps=3000, discount=0.9, seed=0)
    assert agent.values == pytest.approx(10, abs=0.1)


class Shifted(gym.Env):
    """States 5 and 6, and actions -1 and 0. Taking -1 in 5, or 0 in 6, pays."""

    def __init__(self, space):
        self.observation_space, self.action_space = space, spaces.Discrete(2, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = int(self.np_random.integers(5, 7))
        return self.number if isinstance(self.observation_space, spaces.Discrete) else np.array([self.number, 0]), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.start + 0, float(action == self.number - 6), True, False, {}


@pytest.mark.parametrize("space", [spaces.Discrete(2, start=5), spaces.MultiDiscrete([2, 3], start=[5, 0])])
@pytest.mark.parametrize(("name", "options"), [("q-learning", {}), ("learned-tabular", {}), ("ppo", {"n_steps": 64})])
def test_spaces_that_do_not_start_at_zero(space, name, options):
    env = Shifted(space)
    assert rl.evaluate(rl.train(name, env, steps=640, seed=0, **options), env, seed=0).mean == 1


def test_blackjacks_tuples():
    agent = rl.train("learned-tabular", "Blackjack-v1", steps=8000, seed=0)
    assert agent.predict((20, 10, 0))[0] == 0
    assert agent.predict([(20, 10, 0), (21, 9, 0)])[0].tolist() == [0, 0]
    assert rl.evaluate(agent, "Blackjack-v1", 1500, seed=0).mean > -0.22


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


def test_exact_returns_match_samples_and_the_optimum_uses_the_clock():
    env = rl.make("FrozenLake8x8-v1")
    agent, mdp = rl.train("value-iteration", env), rl.to_mdp(env)
    assert (exact_return(agent, env, mdp, 200), optimal_return(mdp, 200)) == pytest.approx((0.863, 0.913), abs=5e-4)
    assert rl.evaluate(agent, env, 600, seed=0).mean == pytest.approx(0.863, abs=0.045)


@pytest.mark.parametrize(
    ("act", "known"),
    [
        ("1", True),
        ("int(random.random() < 0.01)", False),
        ("(setattr(self, 'n', self.n + 1), int(self.n > 10**6))[1]", False),
    ],
)
def test_no_exact_return_for_memory_or_unknown_randomness(act, known):
    Path("mine.py").write_text(
        f"import random\nclass A:\n n = 0\n def predict(self, o): return {act}, None\ndef train(env, steps, "
        "seed): return A()"
    )
    env = rl.make("gridworld")
    assert (exact_return(rl.train("mine.py", env), env, rl.to_mdp(env), 50) is not None) == known


def test_a_plug_in_cannot_pass_its_cap():
    def greedy(env, steps, seed):
        env.reset()
        while True:
            env.step(0)
            yield np.zeros(12, int)

    assert rl.train(greedy, "gridworld", steps=37).env_steps == 37


@pytest.mark.parametrize(
    ("world", "name"),
    [
        ("gridworld", "value-iteration"),
        ("Pendulum-v1", "discretized"),
        ("Blackjack-v1", "learned-tabular"),
        (Sealed(gym.make("CartPole-v1")), "learned-linear"),
    ],
)
def test_the_default_agent(world, name):
    assert catalog.choose(rl.make(world))[0] == name


@pytest.mark.parametrize(
    ("name", "world", "options", "message"),
    [
        ("qlearning", "gridworld", {}, "Did you mean 'q-learning'"),
        ("sarsa", "gridworld", {"epsilom": 1}, "Did you mean 'epsilon'"),
        ("value-iteration", "CartPole-v1", {}, "no table.*learned-linear"),
        ("learned-linear", "CartPole-v1", {"reward": "known"}, "does not state its reward"),
        ("random", "gridwrld", {}, "Did you mean 'gridworld'"),
    ],
)
def test_bad_requests(name, world, options, message):
    with pytest.raises(rl.InputError, match=message):
        rl.train(name, world, **options)


ROUND_TRIPS = {
    "value-iteration": ("gridworld", {}),
    "q-learning": ("CartPole-v1", {"steps": 500}),
    "sarsa": ("Blackjack-v1", {"steps": 200}),
    "random": ("cliff", {}),
    "fitted-value-iteration": ("inverted-pendulum", {}),
    "learned-linear": ("CartPole-v1", {"steps": 100}),
    "discretized": ("Pendulum-v1", {"bins": 15, "depth": 0, "discount": 0.95}),
    "lqr": (rl.make("inverted-pendulum", continuous=True), {"steps": 100}),
    "fitted-q": ("CartPole-v1", {"steps": 300, "rounds": 2}),
}


def actions(agent, world):
    env = rl.make(world)
    return np.array([agent.predict(env.reset(seed=seed)[0])[0] for seed in range(40)])


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_a_saved_agent_is_data_and_acts_the_same(name):
    world, options = ROUND_TRIPS[name]
    agent = rl.train(name, world, seed=0, **options)
    agent.save("agent.rlt")
    loaded = rl.load("agent.rlt")
    assert (actions(loaded, world) == actions(agent, world)).all()
    assert (loaded.name, loaded.finished, loaded.env_steps) == (name, True, agent.env_steps)
    with pytest.raises(rl.InputError, match="already exists"):
        agent.save("agent.rlt")


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_agents_saved_in_format_1_still_open(name):
    expected = json.loads((SAVED / "1" / "actions.json").read_text())[name]
    assert actions(rl.load(SAVED / "1" / f"{name}.rlt"), ROUND_TRIPS[name][0]) == pytest.approx(np.array(expected))


def test_other_files_saved_in_format_1_still_open():
    assert rl.load(SAVED / "1" / "simulator.rlt").B[:, 0] == pytest.approx([0, 0.39, 0, -0.585], abs=0.01)
    assert rl.read_results(SAVED / "1" / "benchmark")["exact_return"].tolist() == [-13]


def test_an_agent_that_acts_through_an_env_needs_it_again():
    agent = rl.train("fitted-value-iteration", "CartPole-v1", seed=0)
    agent.save("agent.rlt")
    with pytest.raises(rl.InputError, match=r"rl.load\(path, env\)"):
        rl.load("agent.rlt")
    rl.load("agent.rlt", gym.make("CartPole-v1")).save("again.rlt")
    assert (actions(rl.load("again.rlt", "CartPole-v1"), "CartPole-v1") == actions(agent, "CartPole-v1")).all()
    with pytest.raises(rl.InputError, match="observation space"):
        rl.load(SAVED / "1" / "value-iteration.rlt", "cliff")


@pytest.mark.filterwarnings("ignore::rltoolkit.ConvergenceWarning")
def test_pickled_parts_need_trust():
    agent = rl.train(
        "fitted-value-iteration", "inverted-pendulum", regressor=KNeighborsRegressor(), states=200, max_iterations=3
    )
    agent.save("agent.rlt")
    with pytest.raises(rl.InputError, match="--trust"):
        rl.load("agent.rlt")
    assert (actions(rl.load("agent.rlt", trust=True), "CartPole-v1") == actions(agent, "CartPole-v1")).all()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"version": 99}, "newer rltoolkit"),
        ({"version": 1, "value": {"kind": "system", "fields": {}}}, "damaged"),
        ({"version": 1, "value": {"pickle": "contents.json"}}, "damaged"),
        ({"version": 1, "value": 7}, "damaged"),
    ],
)
def test_a_strange_file_is_refused(contents, message):
    with zipfile.ZipFile("agent.rlt", "w") as file:
        file.writestr("contents.json", json.dumps(contents))
    with pytest.raises(rl.InputError, match=message):
        rl.load("agent.rlt")


def test_a_cut_file_is_refused():
    Path("agent.rlt").write_bytes((SAVED / "1" / "lqr.rlt").read_bytes()[:900])
    with pytest.raises(rl.InputError, match="damaged"):
        rl.load("agent.rlt")


def test_ctrl_c_saves_the_agent_so_far():
    Path("slow.py").write_text(
        "import time\ndef train(env, steps, seed):\n yield [1] * 12\n open('begun', 'w')\n time.sleep(99)"
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "rltoolkit", "train", "gridworld", "--agent", "slow.py", "--out", "a.rlt"]
    )
    while not Path("begun").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert (rl.load("a.rlt").finished, rl.load("a.rlt").predict(0)[0]) == (False, 1)


def test_one_seed_gives_one_result_in_another_process_and_spares_the_global_generators():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    code = "rl.train('learned-linear', 'inverted-pendulum', steps=80, seed=5).model.A.tolist()"
    there = subprocess.check_output([sys.executable, "-c", f"import rltoolkit as rl; print({code})"], text=True)
    assert str(eval(code)) == there.strip()
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002


def test_a_plan_with_a_horizon_is_played_by_the_clock():
    mdp = rl.problems.forest(fire=0, wait_reward=0).replace(discount=1)
    assert rl.evaluate(plan := rl.solve(mdp, horizon=5), mdp, 3, max_steps=5).mean == plan.start_value
    mdp = rl.MDP.from_table([[[(1, 1, 0, False)], [(1, 0, 1, False)]], [[(1, 0, 5, False)]]], 1, start=0)
    assert rl.evaluate(rl.solve(mdp, horizon=3), mdp, 3, max_steps=3).mean == 6


def test_a_known_reward_is_not_taken_from_under_a_wrapper_that_changes_it():
    env = rl.make("inverted-pendulum")
    assert rl.train("learned-linear", gym.Wrapper(env), reward="known", steps=50, seed=0).env_steps == 50
    with pytest.raises(rl.InputError, match="not those of its wrappers"):
        rl.train("learned-linear", gym.wrappers.TransformReward(env, lambda r: -r), reward="known", steps=50)


def test_learned_linear_says_when_the_task_is_beyond_it():
    with pytest.warns(rl.DataWarning, match="far from linear"):
        rl.train("learned-linear", "Pendulum-v1", steps=600, seed=0)


@pytest.mark.parametrize(
    "world", ["envs/machine.csv", rl.make("gridworld", map="S..\n...\n..1", slip=0, step_reward=0, discount=1)]
)
def test_every_array_of_a_solution_acts_as_it_does(world, root):
    env = rl.make(root / world if isinstance(world, str) else world)
    solution = rl.solve(rl.to_mdp(env))
    answers = solution, solution.values, solution.q_values, solution.policy.astype(float)
    assert len({rl.evaluate(answer, env, 3, seed=0).mean for answer in answers}) == 1


def test_a_plug_in_is_charged_for_late_steps_and_cannot_borrow_the_model():
    def late(env, steps, seed):
        yield np.zeros((12, 4))
        env.reset()
        env.step(0)

    def peeking(env, steps, seed):
        return np.full(12, 0.5)

    peeking.ACCESS = "samples"
    assert rl.train(late, "gridworld").env_steps == 1
    with pytest.raises(rl.InputError, match="only samples"):
        rl.train(peeking, "gridworld")
