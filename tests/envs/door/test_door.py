"""Environments as people write them, through the functions behind all five commands."""

import importlib.metadata
import importlib.util
import itertools
import random
import sys
import threading
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.agents import catalog
from rltoolkit.core.errors import ToolkitWarning
from rltoolkit.envs import advice, exploring
from rltoolkit.envs.door import adapter
from rltoolkit.envs.loading import as_drawable_env
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.viewer import pictures

needs_sb3 = pytest.mark.skipif(not importlib.util.find_spec("stable_baselines3"), reason="needs PyTorch")
RUNGS = 4


@pytest.fixture(autouse=True)
def _short_experiments(monkeypatch):
    monkeypatch.setattr("rltoolkit.envs.checking.agreement._STEPS", 600)
    monkeypatch.setattr(exploring, "_SURVEY_STEPS", 300)
    monkeypatch.setattr(exploring, "RESETS", 200)


class Ladder(gym.Env):
    """Action 1 climbs a rung, and any other slides to the ground. Each step pays -1, so the best return is -4."""

    observation_space = spaces.Discrete(RUNGS + 1)
    action_space = spaces.Discrete(3)

    def observe(self):
        return self.rung

    def climbs(self, action):
        return action == 1

    def info(self):
        return {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 0
        return self.observe(), self.info()

    def step(self, action):
        self.rung = self.rung + 1 if self.climbs(action) else 0
        return self.observe(), -1.0, self.rung == RUNGS, False, self.info()


def ladder(**attributes):
    return type("Ladder", (Ladder,), attributes)()


def observing(space, observe):
    return ladder(observation_space=space, observe=lambda self: observe(self.rung))


def seeds_numpy(self, *, seed=None, options=None):
    np.random.RandomState(seed)
    self.rung = 0
    return 0, {}


def old_step(self, action):
    observation, reward, done, _, info = Ladder.step(self, action)
    return observation, np.array([reward]), done, info


class Words(spaces.Space):
    """A package's own space of text."""

    def __init__(self):
        super().__init__(dtype=str)

    def contains(self, words):
        return isinstance(words, str)

    def __eq__(self, other):
        return isinstance(other, Words)


class NotGymnasiums:
    """As the old gym has it, spaces included."""

    observation_space = SimpleNamespace(low=np.zeros(1), high=np.full(1, RUNGS), shape=(1,), dtype=np.int64)
    action_space = SimpleNamespace(n=3, shape=())
    metadata = {"render.modes": ["rgb_array"]}  # noqa: RUF012

    def reset(self):
        self.rung = 0
        return self.rung

    def step(self, action):
        self.rung = self.rung + 1 if action == 1 else 0
        return self.rung, -1, self.rung == RUNGS, {}

    def render(self, mode="human"):
        assert mode == "rgb_array"
        return np.full((4, 4, 3), [1.0, 0.0, 0.0])


def pictured():
    space = spaces.Dict(image=spaces.Box(0, 255, (5, 5, 3), np.uint8), mission=Words())
    return observing(space, lambda rung: {"image": np.full((5, 5, 3), rung, np.uint8), "mission": "climb"})


def nested():
    space = spaces.Dict(a=spaces.Tuple([spaces.Box(0, RUNGS, (1, 1), int), spaces.Dict(b=spaces.MultiBinary(2))]))
    return observing(space, lambda rung: {"a": (np.array([[rung]]), {"b": np.int8([0, 1])})})


WORLDS = {
    "32-bit seeds": lambda: ladder(reset=seeds_numpy),
    "four values": lambda: ladder(step=old_step),
    "no seed": lambda: gym.wrappers.TimeLimit(ladder(reset=lambda self: Ladder.reset(self)[0], step=old_step), 50),
    "another base class": NotGymnasiums,
    "nested": nested,
    "large, with text": pictured,
    "bare number": lambda: observing(spaces.Box(0, RUNGS, (1,), int), int),
    "several choices": lambda: ladder(
        action_space=spaces.MultiDiscrete([2, 2], start=[1, 0]), climbs=lambda self, action: list(action) == [2, 0]
    ),
    "named choices": lambda: ladder(
        action_space=spaces.Dict(up=spaces.Discrete(2), grip=spaces.MultiBinary(1)),
        climbs=lambda self, action: action["up"] and action["grip"][0],
    ),
}


@pytest.mark.parametrize("make", WORLDS.values(), ids=WORLDS)
def test_it_is_checked_solved_learned_saved_and_shown(make, tmp_path):
    assert [finding.text for finding in rl.check(make()) if finding.level == "problem"] == []
    solution = rl.solve(rl.to_mdp(make(), 1))
    assert solution.start_value == pytest.approx(-RUNGS)
    assert rl.evaluate(solution, make(), 1, max_steps=9).mean == -RUNGS
    assert rl.train(None, make()).name == "value-iteration"
    for name in (None, "q-learning", "learned-tabular"):
        rl.train(name, make(), steps=1500, seed=0).save(tmp_path / "a.rlt", overwrite=True)
        agent = rl.load(tmp_path / "a.rlt", make())
        assert rl.evaluate(agent, make(), 1, max_steps=9).mean == -RUNGS
    assert rl.watch(agent, make(), record=tmp_path / "a.png", speed=50).returns == ((-RUNGS,),)


@pytest.mark.parametrize("make", [nested, pictured])
def test_a_table_answers_a_vector(make):
    agent = rl.train("q-learning", make(), steps=1500, seed=0)
    observations, _ = rl.make_vec(make(), 3).reset(seed=0) if make is nested else ([make().reset()[0]] * 3, None)
    assert agent.predict(observations)[0].tolist() == [1, 1, 1]


def test_every_member_of_a_nested_space_has_its_own_number():
    space = nested().observation_space
    indexer = Indexer(space)
    members = [indexer.observation(number) for number in range(indexer.size)]
    assert indexer.size == (RUNGS + 1) * 4
    assert all(member in space for member in members)
    assert indexer.many(members).tolist() == list(range(indexer.size))
    assert [finite.label(space, member) for member in members] == finite.labels(space)


@needs_sb3
@pytest.mark.parametrize("make", [nested, pictured, lambda: observing(spaces.Box(0, RUNGS, ()), np.float32)])
def test_a_network_reads_it(make):
    agent = rl.train("a2c", make(), steps=10, seed=0)
    assert agent.predict(make().reset()[0])[0] in Ladder.action_space


def test_a_benchmark_scores_an_object_apart_from_its_training(tmp_path):
    class Old:
        observation_space = spaces.Discrete(3)
        action_space = spaces.Discrete(1)

        def reset(self):
            self.age = 0
            return 0

        def step(self, action):
            self.age += 1
            return self.age, 1, self.age == 2, {}

    table = rl.bench(envs=[Old()], agents=["q-learning"], seeds=1, steps=50, episodes=1, jobs=1, out=tmp_path)
    assert table["mean_return"].tolist() == [2]


def test_an_id_of_the_old_gym(monkeypatch):
    spec = SimpleNamespace(id="Ladder-v0", entry_point=NotGymnasiums, kwargs={}, max_episode_steps=2)
    monkeypatch.setitem(sys.modules, "gym.envs.registration", SimpleNamespace(registry={"Ladder-v0": spec}))
    env = rl.make("Ladder-v0")
    assert env.reset(seed=2**40)[0].tolist() == [0]
    assert [env.step(1)[1:4] for _ in range(2)] == [(-1, False, False), (-1, False, True)]
    assert rl.show("random", "Ladder-v0").getpixel((360, 270))[:3] == (255, 0, 0)


def test_the_old_time_limit_is_not_an_end():
    env = ladder(step=lambda self, action: (0, 1.0, True, {"TimeLimit.truncated": True}))
    steps = rl.collect(env, 3, seed=0)
    assert steps.truncated.all()
    assert not steps.terminated.any()


def test_a_package_that_announces_its_ids(monkeypatch):
    announced = SimpleNamespace(load=lambda: lambda: gym.register("Attic/Ladder-v0", Ladder))
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group, name: [announced] * (name == "Attic"))
    try:
        assert isinstance(rl.make("Attic/Ladder-v0").unwrapped, Ladder)
    finally:
        del gym.registry["Attic/Ladder-v0"]


def test_check_allows_an_array_to_be_reused():
    shared = np.zeros(1, int)
    env = observing(spaces.Box(0, RUNGS, (1,), int), lambda rung: np.add(rung, 0, out=shared))
    assert [finding.text for finding in rl.check(env) if finding.level == "problem"] == []


def test_a_vector_reward_is_named():
    env = ladder(step=lambda self, action: (0, np.array([1.0, 2.0]), False, False, {}))
    with pytest.raises(rl.InputError, match=r"vector reward, \[1.0, 2.0\]"):
        rl.train("q-learning", env)


def test_a_seed_covers_the_global_generators_and_leaves_them_be():
    def climbs(self, action):
        return action == 1 and random.random() + np.random.rand() + self.action_space.sample() > 1  # noqa: NPY002

    runs = []
    for outside in range(2):
        random.seed(outside)
        before = random.getstate()
        agent = rl.train("q-learning", ladder(climbs=climbs), steps=500, seed=3)
        runs.append((agent.q_values.tolist(), rl.evaluate(agent, ladder(climbs=climbs), 5, seed=3).returns.tolist()))
        assert random.getstate() == before
    assert runs[0] == runs[1]


# Masks


def strict(way, **attributes):
    """The action that is ruled out changes with each rung, and taking it is an error."""

    def mask(self):
        return np.arange(3) != 2 * (self.rung % 2)

    def climbs(self, action):
        assert mask(self)[action]
        return action == 1

    told = {"action_masks": mask} if way == "method" else {"info": lambda self: {"action_mask": np.int8(mask(self))}}
    return gym.wrappers.TimeLimit(ladder(climbs=climbs, **told, **attributes), 12)


def strict_on_a_line(way):
    return strict(way, observation_space=spaces.Box(0, RUNGS, (1,)), observe=lambda self: np.float32([self.rung]))


@pytest.mark.parametrize(
    ("name", "make", "way"),
    [
        *itertools.product(
            ["value-iteration", "q-learning", "learned-tabular", "random"], [strict], ["info", "method"]
        ),
        ("fitted-q", strict_on_a_line, "info"),
        ("learned-linear", strict_on_a_line, "method"),
        pytest.param("ppo", strict, "method", marks=needs_sb3),
        pytest.param("dqn", strict_on_a_line, "info", marks=needs_sb3),
    ],
)
@pytest.mark.filterwarnings("ignore:In the simulator")
def test_masks_are_obeyed(name, make, way):
    agent = rl.train(name, make(way), steps=120, seed=0)
    assert rl.evaluate(agent, make(way), 3, seed=0).mean >= -12


@pytest.mark.parametrize("make", [strict, strict_on_a_line])
def test_check_obeys_masks(make):
    assert [finding.text for finding in rl.check(make("method")) if finding.level == "problem"] == []


@pytest.mark.parametrize("mask", [np.array([1, 0, 0, 1, 1]), (np.int8([1, 0]), np.int8([0, 1, 1]))])
@pytest.mark.parametrize("name", [None, "random", "q-learning", pytest.param("a2c", marks=needs_sb3)])
def test_masks_for_several_choices(name, mask):
    taken = set()
    env = ladder(
        action_space=spaces.MultiDiscrete([2, 3]),
        action_masks=lambda self: mask,
        climbs=lambda self, action: taken.add(tuple(action)) or action[1] == 2,
    )
    rl.evaluate(rl.train(name, env, steps=100, seed=0), env, 1, seed=0, max_steps=9)
    assert taken == {(0, 1), (0, 2)}


# Models


@pytest.mark.parametrize("last", [{}, {RUNGS: {}}, {RUNGS: {0: [], 1: [], 2: []}}])
def test_a_table_on_a_wrapper_needs_no_actions_after_the_end(last):
    env = gym.Wrapper(Ladder())
    after = [[0, rung + 1, 0] for rung in range(RUNGS)]
    env.P = {rung: {a: [(1, s, -1, s == RUNGS)] for a, s in enumerate(after[rung])} for rung in range(RUNGS)} | last
    assert catalog.choose(env)[1].startswith("it has a table")
    assert rl.solve(rl.to_mdp(env, 1)).values == pytest.approx([-4, -3, -2, -1, 0])


def test_random_starts_are_explored():
    def reset(self, *, seed=None, options=None):
        Ladder.reset(self, seed=seed)
        self.rung = int(self.np_random.integers(2)) * 3
        return self.rung, {}

    mdp = rl.to_mdp(ladder(reset=reset), 1)
    assert mdp.start == pytest.approx([0.5, 0, 0, 0.5, 0], abs=0.1)
    assert rl.solve(mdp).values == pytest.approx([-4, -3, -2, -1, 0])


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        (ladder(climbs=lambda self, action: self.np_random.random() < 0.9), "random"),
        (observing(spaces.Discrete(3), lambda rung: rung // 2), "more than it shows"),
        (ladder(__init__=lambda self: setattr(self, "lock", threading.Lock())), "cannot be copied"),
    ],
)
def test_what_cannot_be_explored_is_learned(env, reason):
    with pytest.raises(rl.InputError, match=reason):
        rl.to_mdp(env)
    assert catalog.choose(env)[0] == "learned-tabular"


def test_exploring_keeps_to_its_budget(monkeypatch):
    monkeypatch.setattr(exploring, "_MOST_COPIED", 30)
    with pytest.raises(rl.InputError, match="too many to explore"):
        rl.to_mdp(Ladder())


# Advice, checking and pictures


def test_advice_names_only_agents_that_fit():
    kinds = [
        *(spaces.Discrete(2), spaces.MultiDiscrete([9] * 9), spaces.Tuple([spaces.Discrete(2)]), spaces.Text(3)),
        *(spaces.Box(0, 1, ()), spaces.Box(0, 1, (2,)), spaces.Box(0, 1, (2, 2)), spaces.Box(0, np.inf, (2,))),
        pictured().observation_space,
    ]
    for observations, actions in itertools.product(kinds, repeat=2):
        env = ladder(observation_space=observations, action_space=actions)
        assert all(catalog.KINDS[name].fits(env) for name in advice.learners(env)), (observations, actions)


def test_check_keeps_to_its_budget(monkeypatch):
    clock = SimpleNamespace(now=0)

    def climbs(self, action):
        clock.now += 1

    for module in (adapter, sys.modules["rltoolkit.envs.door.entry"], sys.modules[rl.check.__module__]):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    stages = []
    texts = [finding.text for finding in rl.check(ladder(climbs=climbs), seconds=60, on_stage=stages.append)]
    assert clock.now <= 61
    assert len(stages) == 3
    assert "One seed gives the same episodes" in texts
    assert "did not finish" in texts[-1]


class Mural(Ladder):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, colour, render_mode=None):
        self.colour = colour
        self.render_mode = render_mode
        if render_mode:
            self.sprites = {"wall": [pygame.Surface((8, 8))]}
            self.clock = pygame.time.Clock()

    def render(self):
        self.clock.tick()
        self.sprites["wall"][0].fill(self.colour)
        return pygame.surfarray.array3d(self.sprites["wall"][0])


@pytest.mark.parametrize("render_mode", [None, "rgb_array"])
def test_surfaces_made_in_the_constructor_are_drawn(render_mode):
    assert rl.show("random", Mural("blue", render_mode)).getpixel((360, 270))[:3] == (0, 0, 255)


def test_a_broken_picture_does_not_stop_the_viewer():
    with pytest.warns(UserWarning, match="could not draw itself"):
        rl.show("random", Mural("no such colour", "rgb_array"))


def test_a_saved_agent_keeps_the_order_of_keys(tmp_path):
    env = ladder(
        observation_space=spaces.Dict(rung=spaces.Discrete(RUNGS + 1), key=spaces.Discrete(2)),
        action_space=spaces.Dict(up=spaces.Discrete(2), pause=spaces.Discrete(3)),
        observe=lambda self: {"rung": self.rung, "key": 1},
        climbs=lambda self, action: action == {"up": 1, "pause": 0},
    )
    rl.train(None, env).save(tmp_path / "agent.rlt")
    assert rl.evaluate(rl.load(tmp_path / "agent.rlt"), env, 1).mean == -RUNGS


class NotDownAt(gym.Wrapper):
    def __init__(self, env, state):
        super().__init__(env)
        self.barred = state

    def action_masks(self):
        return [True, self.unwrapped.s != self.barred, True, True]

    def step(self, action):
        assert self.action_masks()[action]
        return super().step(action)


@pytest.mark.parametrize(("slippery", "state"), [(False, 0), (True, 14)])
def test_a_table_keeps_to_masks(slippery, state):
    env = NotDownAt(gym.make("FrozenLake-v1", is_slippery=slippery), state)
    mdp = rl.to_mdp(env)
    assert np.argwhere(~mdp.available).tolist() == [[state, 1]]
    agent = rl.train(None, env)
    assert agent.policy[state] != 1
    assert agent.choose_among(14, np.array([True, False, True, False])) == 2
    assert rl.evaluate(agent, env, 20, seed=0).mean > 0


def test_masks_that_vary_are_reported():
    toss = {"action_masks": lambda self: [True, self.np_random.random() < 0.5, True, True]}
    with pytest.warns(ToolkitWarning, match="depend on more"):
        assert rl.to_mdp(type("Tossed", (gym.Wrapper,), toss)(gym.make("FrozenLake-v1"))).available.all()


@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper])
def test_taxis_table_stays_whole(wrap):
    name = next(name for name in gym.registry if name.startswith("Taxi"))
    mdp = rl.to_mdp(wrap(gym.make(name)))
    assert mdp.available.all()
    assert mdp.start @ rl.solve(mdp).values == pytest.approx(6.327464)


class Timed(Ladder):
    observation_space = spaces.MultiDiscrete([RUNGS + 1, 9])
    limit = 8

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return super().reset(seed=seed)

    def observe(self):
        return np.array([self.rung, self.time])

    def step(self, action):
        self.time += 1
        observation, reward, terminated, _, info = super().step(action)
        return observation, reward, terminated, self.time == self.limit, info


@pytest.mark.parametrize(
    "env",
    [
        Timed(),
        gym.wrappers.TimeLimit(type("Unlimited", (Timed,), {"limit": None})(), 8),
        gym.wrappers.TimeAwareObservation(gym.wrappers.TimeLimit(Ladder(), 8)),
    ],
)
def test_exploring_stops_at_a_limit_that_is_shown(env):
    mdp = rl.to_mdp(env, discount=1)
    assert mdp.start @ rl.solve(mdp).values == pytest.approx(-RUNGS)
    assert [finding for finding in rl.check(env) if finding.level == "problem"] == []


def test_a_limit_that_is_not_shown_is_no_part_of_the_model():
    mdp = rl.to_mdp(gym.wrappers.TimeLimit(Ladder(), 2), discount=1)
    assert rl.solve(mdp).values[0] == pytest.approx(-RUNGS)


def test_exploring_an_endless_world_stops(monkeypatch):
    monkeypatch.setattr(exploring, "_MOST_UNBOUNDED_STATES", 50)
    env = ladder(
        observation_space=spaces.Box(0, np.inf, (), np.int64),
        action_space=spaces.Discrete(1),
        step=lambda self, action: (setattr(self, "rung", self.rung + 1) or self.rung, 0, False, False, {}),
    )
    with pytest.raises(rl.InputError, match="too many"):
        rl.to_mdp(env)


def test_a_function_is_given_the_observation():
    env = ladder(
        observation_space=spaces.Dict(rung=spaces.Discrete(RUNGS + 1), key=spaces.Discrete(2)),
        action_space=spaces.MultiDiscrete([2, 3]),
        observe=lambda self: {"rung": self.rung, "key": 1},
        climbs=lambda self, action: action.sum() == 3,
    )
    assert rl.evaluate(lambda seen: np.array([seen["key"], 2]), env, 1).mean == -RUNGS
    assert -0.6 < rl.evaluate(lambda seen: int(seen[0] < 20), "Blackjack-v1", 500, seed=0).mean < -0.2


@pytest.mark.parametrize(
    ("space", "scale", "default"),
    [
        (spaces.Box(0, np.inf, (1,), np.int64), 1, "value-iteration"),
        (spaces.Box(0, RUNGS, (1,)), 1, "learned-tabular"),
        (spaces.Box(0, RUNGS, (1,)), 0.3, "learned-model"),
    ],
)
def test_a_box_of_a_few_whole_numbers_gets_a_table(space, scale, default):
    env = observing(space, lambda rung: np.array([rung * scale], space.dtype))
    assert catalog.choose(env)[0] == default
    assert "learned-tabular" in advice.learners(env)
    assert rl.evaluate(rl.train("learned-tabular", env, steps=2000, seed=0), env, 1).mean == -RUNGS


@pytest.mark.parametrize("maker", ["make(**options): return Lazy(**options)", "make(): return Lazy()"])
def test_a_plugin_that_prepares_only_with_a_render_mode_is_drawn(maker, tmp_path):
    (tmp_path / "lazy.py").write_text(f"""
import gymnasium as gym, numpy as np
class Lazy(gym.Env):
    metadata = {{"render_modes": ["rgb_array"]}}
    observation_space = action_space = gym.spaces.Discrete(2)
    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        if render_mode:
            self.canvas = np.zeros((5, 7, 3), np.uint8)
    def render(self):
        return self.canvas
def {maker}
""")
    assert pictures.of(as_drawable_env(tmp_path / "lazy.py").unwrapped).get_size() == (7, 5)
