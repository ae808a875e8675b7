import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import rltoolkit as rl
from rltoolkit.envs.loading import BUILT_IN


def solved(name, **options):
    return rl.solve(rl.to_mdp(rl.make(name, **options)))


def random_values(name):
    mdp = rl.to_mdp(rl.make(name))
    return rl.policy_value(mdp, np.full((mdp.n_states, 4), 0.25))


def test_russell_and_norvig():
    values = solved("gridworld", map=". . . 1\n. # . -1\nS . . .", slip=0.2, step_reward=-0.04, discount=1).values
    assert values == pytest.approx([0.812, 0.868, 0.918, 1, 0.762, 0, 0.660, -1, 0.705, 0.655, 0.611, 0.388], abs=5e-4)


def test_the_lecture():
    solution = solved("gridworld")
    assert solution.values[[8, 9, 10, 11, 6]] == pytest.approx([0.78, 0.75, 0.71, 0.49, 0.69], abs=5e-3)
    assert solution.action(10) == "west"


def test_sutton_and_barto():
    assert random_values("gridworld-5x5")[:5] == pytest.approx([3.3, 8.8, 4.4, 5.3, 1.5], abs=0.05)
    assert solved("gridworld-5x5").values[:5] == pytest.approx([22.0, 24.4, 22.0, 19.4, 17.5], abs=0.05)
    assert random_values("gridworld-4x4")[:4] == pytest.approx([0, -14, -20, -22])
    assert (solved("cliff").start_value, solved("windy").start_value) == (-13, -15)


def test_our_cliff_is_gymnasiums():
    ours, theirs = rl.make("cliff").unwrapped.P, gym.make("CliffWalking-v1").unwrapped.P
    assert all(ours[state][action] == theirs[state][action] for state in range(37) for action in range(4))


@pytest.mark.parametrize(
    ("name", "discount", "horizon", "value"),
    [
        ("FrozenLake-v1", 0.99, None, 0.542026),
        ("FrozenLake-v1", 1, None, 14 / 17),
        ("FrozenLake-v1", 1, 100, 0.744190),
        ("FrozenLake8x8-v1", 1, 200, 0.913220),
        ("CliffWalking-v1", 0.99, None, -12.247898),
        ("CliffWalking-v1", 1, None, -13),
        ("Taxi-v4", 0.99, None, 6.327464),
        ("Taxi-v4", 1, None, 7.93),
    ],
)
def test_gymnasiums_tables(name, discount, horizon, value):
    assert rl.solve(rl.to_mdp(gym.make(name), discount), horizon=horizon).start_value == pytest.approx(value, abs=2e-6)


@pytest.mark.parametrize(("action", "state", "sides"), [(0, 1, (0, 2)), (1, 5, (2, 8)), (2, 7, (6, 8)), (3, 3, (0, 6))])
def test_every_edge_blocks_alike(action, state, sides):
    env, expected = rl.make("gridworld", map="...\n...\n...", slip=0.4), np.zeros(9)
    expected[[state, *sides]] = 0.6, 0.2, 0.2
    assert rl.to_mdp(env).transitions.toarray()[4 * state + action] == pytest.approx(expected)
    env.reset(seed=0)
    landed = [(env.reset(options={"state": state}), env.step(action))[1][0] for _ in range(3000)]
    assert np.bincount(landed, minlength=9) / 3000 == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("size", [3, 8, (5, 40)])
def test_a_maze_is_seeded_and_can_be_solved_from_everywhere(size):
    solution = solved("maze", size=size, seed=1)
    assert np.isfinite(solution.values).all()
    assert solution.start_value == solved("maze", size=size, seed=1).start_value < 0


def test_the_pendulum_is_cart_pole_step_for_step():
    ours, theirs, rng = rl.make("inverted-pendulum"), gym.make("CartPole-v1"), np.random.default_rng(0)
    assert ours.observation_space == theirs.observation_space
    for seed, randomness in enumerate([0, 0.2, 1, 1]):
        observation, over = ours.reset(seed=seed)[0], False
        assert (observation == theirs.reset(seed=seed)[0]).all()
        while not over:
            action = int(rng.integers(2) if rng.random() < randomness else observation @ [0.1, 0.3, 3, 1] > 0)
            (observation, *mine), (other, *yours) = ours.step(action), theirs.step(action)
            assert (observation == other).all()
            assert mine == yours
            over = mine[1] or mine[2]


def test_one_push_from_rest():
    after, _, _ = rl.to_simulator(rl.make("inverted-pendulum"))(np.zeros((1, 4)), [1])
    assert after[0] == pytest.approx([0, 0.195122, 0, -0.292683], abs=1e-6)


def test_the_batched_physics_is_the_single_one_at_any_angle():
    env = rl.make("inverted-pendulum", continuous=True, cart_friction=0.3, pole_friction=0.01).unwrapped
    rng = np.random.default_rng(0)
    states, actions = rng.uniform(-1, 1, (600, 4)) * rng.choice([0.5, 4], (600, 1)), rng.uniform(-2, 2, (600, 1))
    for state, action, after in zip(states, actions, rl.to_simulator(env)(states, actions)[0], strict=True):
        env.reset(options={"state": state})
        env.step(action)
        assert env.state == pytest.approx(after, rel=1e-13, abs=1e-15)


def test_friction_slows_the_cart_and_the_pole():
    def speeds(**options):
        return rl.to_simulator(rl.make("inverted-pendulum", continuous=True, **options))([[0, 1, 0, 1]], [[0]])[0][0]

    assert speeds(cart_friction=1)[1] < speeds()[1] == 1
    assert speeds(pole_friction=0.01)[3] < speeds()[3] == 1


@pytest.mark.filterwarnings("ignore:.*(infinity|unwrapped)")
@pytest.mark.parametrize("name", [*BUILT_IN, "envs/tanks.py"])
def test_gymnasiums_checker_passes_in_every_render_mode(name, root):
    env = rl.make(name if name in BUILT_IN else root / name, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env)) if name in BUILT_IN else copy.deepcopy(env)
    action = env.action_space.sample()
    assert np.array_equal(env.step(action)[0], twin.step(action)[0])


def test_two_envs_render_with_no_display_and_close_apart():
    first, second = (rl.make(name, render_mode="rgb_array") for name in ("gridworld", "inverted-pendulum"))
    other = gym.make("CartPole-v1", render_mode="rgb_array")
    for env in (first, second, other):
        env.reset(seed=0)
        assert len(np.unique(env.render())) > 10
    before = second.render()
    for env in (first, first, other):
        env.close()
    second.step(1)
    second.step(1)
    assert before.shape == (400, 600, 3)
    assert (second.render() != before).any()
    assert rl.show(solved("gridworld"), "gridworld").size == (720, 540)


@pytest.mark.parametrize(("name", "action"), [("gridworld", 4), ("gridworld", -1), ("inverted-pendulum", 2)])
def test_a_bad_action_is_refused(name, action):
    env, envs = rl.make(name), rl.make_vec(name, 2)
    env.reset()
    envs.reset()
    for step in (lambda: env.step(action), lambda: envs.step(np.array([0, action]))):
        with pytest.raises(rl.InputError, match="action"):
            step()


def test_an_unavailable_action_runs_the_first_available_one():
    env = rl.to_env(rl.MDP.from_table({0: {1: [(1, 0, 5, False)], 2: [(1, 0, 7, False)], 0: []}}, minimize=True))
    assert env.reset()[1]["action_mask"].tolist() == [0, 1, 1]
    assert [env.step(action)[1] for action in range(3)] == [-5, -5, -7]


class Meddling(gym.Wrapper):
    def __init__(self, env, change):
        super().__init__(env)
        self.change = change

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, self.change(observation, reward), *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Taxi-v4", fickle_passenger=True),
        lambda: Meddling(gym.make("FrozenLake8x8-v1"), lambda state, reward: 10 * reward),
        lambda: Meddling(rl.make("maze", size=61), lambda state, reward: reward + (state == 61 * 61 - 1)),
        lambda: gym.wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.2),
        lambda: gym.wrappers.TransformAction(rl.make("gridworld"), lambda action: 3 - action, None),
    ],
)
def test_a_table_that_disagrees_with_step_is_refused(make):
    with pytest.raises(rl.InputError, match="disagrees with its step"):
        rl.train("value-iteration", make())


def test_wrong_probabilities_are_caught():
    class Icier(gym.Wrapper):
        def step(self, action):
            return self.env.step((action + 1) % 4 if self.np_random.random() < 0.1 else action)

    env = Icier(rl.make("gridworld", map="S...\n....\n....\n...G"))
    assert "disagrees" in " ".join(finding.text for finding in rl.check(env) if finding.level == "problem")


def test_reward_wrappers_are_applied_and_harmless_ones_pass():
    doubled = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: 2 * reward)
    assert rl.solve(rl.to_mdp(doubled)).start_value == pytest.approx(2 * 0.542026, abs=1e-5)
    noisy = Meddling(rl.make("gridworld"), lambda state, reward, rng=np.random.default_rng(0): reward + rng.normal())  # noqa: B008
    assert rl.to_mdp(noisy).n_states == 12


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_of_grids_matches_gymnasiums_own_vectorising(mode):
    options = {"map": "S.\n.G", "slip": 0, "max_episode_steps": 4}
    ours = gym.make_vec("rltoolkit/GridWorld-v0", 5, autoreset_mode=mode, **options)
    theirs = gym.make_vec("rltoolkit/GridWorld-v0", 5, "sync", {"autoreset_mode": mode}, **options)
    assert (ours.reset(seed=0)[0] == theirs.reset(seed=0)[0]).all()
    for actions in np.random.default_rng(0).integers(4, size=(60, 5)):
        mine, yours = ours.step(actions), theirs.step(actions)
        assert all((a == b).all() for a, b in zip(mine[:4], yours[:4], strict=True))
        assert list(mine[4].get("final_obs", ())) == list(yours[4].get("final_obs", ()))
        if mode == AutoresetMode.DISABLED and (over := mine[2] | mine[3]).any():
            assert (ours.reset(options={"reset_mask": over})[0] == theirs.reset(options={"reset_mask": over})[0]).all()


def test_a_vector_samples_a_model_at_its_own_rates():
    mdp = rl.problems.forest(fire=0.3)
    envs = gym.make_vec("rltoolkit/Model-v0", 20_000, model=mdp)
    envs.reset(seed=0)
    assert envs.step(np.zeros(20_000, int))[0].mean() == pytest.approx(0.7, abs=0.015)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["inverted-pendulum", "CartPole-v1"])
def test_collecting_from_a_vector_never_spans_a_reset(name, mode):
    data = rl.collect(rl.make_vec(name, 7, autoreset_mode=mode, max_episode_steps=30), 1000, seed=0)
    after, _, ended = rl.to_simulator(rl.make("inverted-pendulum"))(data.states, data.actions)
    assert len(data) == 1000
    assert data.next_states == pytest.approx(after, abs=1e-5)
    assert (data.terminated == ended).all()
    assert np.bincount(data.episodes).max() == 30


def test_collecting_leaves_generators_alone_and_repeats():
    env, before = gym.make("Pendulum-v1"), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = rl.collect(env, 50, seed=3), rl.collect(env, 50, seed=3)
    assert (first.next_states == second.next_states).all()
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert isinstance(first.action_space, spaces.Box)


def test_importing_loads_nothing_heavy():
    code = "import sys, rltoolkit.cli; print([m for m in ('numba', 'scipy', 'pygame', 'pandas') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_wrapper_that_reads_the_live_env_reads_the_copy_when_planning():
    car = gym.make("MountainCar-v0")
    shaped = gym.wrappers.TransformReward(car, lambda reward: reward + 100 * car.unwrapped.state[1])
    shaped.reset(seed=0)
    after, rewards, _ = rl.to_simulator(shaped)([[-0.5, 0.05]], [1])
    assert rewards == pytest.approx(100 * after[:, 1] - 1)
    lake = gym.make("FrozenLake-v1")
    with pytest.raises(rl.InputError, match="disagrees"):
        rl.to_mdp(gym.wrappers.TransformReward(lake, lambda reward: reward + (lake.unwrapped.s == 1)))


def test_a_copy_keeps_settings_made_after_construction():
    class Rebuilt(type(gym.make("Pendulum-v1").unwrapped), gym.utils.EzPickle):
        def __init__(self):
            super().__init__()
            gym.utils.EzPickle.__init__(self)

    env = Rebuilt()
    env.g = 0.0
    assert rl.to_simulator(env)([[1.0, 0.0]], [[0.0]])[0].tolist() == [[1, 0]]
