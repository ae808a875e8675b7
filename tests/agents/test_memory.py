"""Memory goes through `predict`'s `state` and `episode_start`, wherever an agent is played."""

from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rltoolkit as rl

# A cue of -1 or +1 is shown only at the start. After two to five steps, the last action pays 1 if it names the cue.
WORLD = """
import gymnasium as gym
import numpy as np
from rltoolkit.envs.playing.batches import Copies

class Cue(gym.Env):
    observation_space = gym.spaces.Box(-1, 5, (2,), float)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.choice([-1.0, 1.0])
        self.left = int(self.np_random.integers(2, 6))
        return np.array([self.cue, self.left]), {}

    def step(self, action):
        self.left -= 1
        last = self.left == 0
        return np.array([0.0, self.left]), float(last and action == (self.cue > 0)), last, False, {}

    def as_batch(self):
        return Copies(self)

def make():
    return Cue()
"""
# Each keeps the first cue that it sees, so a memory left over from another episode is as bad as none.
AGENTS = """
from types import SimpleNamespace
import numpy as np

FORMS = {
    "array": (lambda cue: cue, lambda state: state),
    "tuple": (lambda cue: ("seen", cue), lambda state: state[1]),
    "object": (lambda cue: SimpleNamespace(cue=cue), lambda state: state.cue),
}

class Batched:
    "Takes one observation or a batch, as a recurrent network of Stable-Baselines3's does."
    def __init__(self, form):
        self.form = form

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        pack, unpack = FORMS[self.form]
        cues = np.atleast_2d(observation)[:, 0]
        if state is not None:
            cues = np.where(episode_start, cues, unpack(state))
        actions = (cues > 0).astype(int)
        return actions if np.ndim(observation) == 2 else actions[0], pack(cues)

class Single(Batched):
    "Takes only one observation."
    def predict(self, observation, state=None, episode_start=None):
        pack, unpack = FORMS[self.form]
        cue = np.array(float(observation[0])) if episode_start else unpack(state)
        return int(cue > 0), pack(cue)

class StateOnly(Batched):
    "Takes a batch too, but knows a new episode only by having no memory."
    def predict(self, observation, state=None):
        return super().predict(observation, state, False)

def train(env, steps, seed, writer="Batched", form="array"):
    env.reset()
    for _ in range(steps):
        if env.step(0)[2]:
            env.reset()
        yield globals()[writer](form)
"""
FORMS = ["array", "tuple", "object"]
WRITERS = ["Batched", "Single", "StateOnly"]
MODES = ["NextStep", "SameStep", "Disabled"]


@pytest.fixture(autouse=True)
def classes(_in_a_scratch_folder):
    Path("cue.py").write_text(WORLD)
    Path("recall.py").write_text(AGENTS)
    found = {}
    exec(AGENTS, found)
    return found


def through_a_planner(plan):
    return rl.train("model-based", "cue.py", model="linear", planner=lambda simulator: plan, steps=60, seed=0)


@pytest.fixture(params=["object", "plug-in", "planner", "saved plug-in", "saved planner"])
def make_agent(request, classes):
    def make(writer, form):
        if request.param == "object":
            return classes[writer](form)
        if request.param.endswith("plug-in"):
            agent = rl.train("recall.py", "cue.py", steps=1, writer=writer, form=form)
        else:
            agent = through_a_planner(classes[writer](form))
        if request.param.startswith("saved"):
            agent.save("agent.rlt")
            return rl.load("agent.rlt", trust=True)
        return agent

    return make


def final_rewards(transitions):
    rewards = transitions.rewards[transitions.terminated]
    assert len(rewards) > 20
    return set(rewards)


class Forgetful:
    def predict(self, observation):
        return int(observation[0] > 0), None


def test_the_task_cannot_be_done_without_memory():
    assert rl.evaluate(Forgetful(), "cue.py", 200, seed=0).mean < 0.6
    assert final_rewards(rl.collect(rl.make_vec("cue.py", 4), 150, seed=0, agent=Forgetful())) == {0, 1}


@pytest.mark.filterwarnings("ignore::rltoolkit.DataWarning")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("writer", WRITERS)
def test_in_evaluation_and_collection(make_agent, writer, form):
    agent = make_agent(writer, form)
    assert rl.evaluate(agent, "cue.py", 30, seed=0).mean == 1
    assert final_rewards(rl.collect("cue.py", 150, seed=0, agent=agent)) == {1}
    for mode in MODES:
        vector = rl.make_vec("cue.py", 4, autoreset_mode=mode)
        assert final_rewards(rl.collect(vector, 150, seed=0, agent=agent)) == {1}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("mode", MODES)
def test_in_gymnasiums_own_vector(classes, writer, mode):
    vector = gym.vector.SyncVectorEnv([lambda: rl.make("cue.py")] * 3, copy=False, autoreset_mode=mode)
    assert final_rewards(rl.collect(vector, 150, seed=0, agent=classes[writer]("object"))) == {1}


@pytest.mark.parametrize("form", FORMS)
def test_side_by_side(classes, form):
    sizes = []

    @dataclass(frozen=True)
    class Subclass(rl.Agent):
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            sizes.append(len(observation))
            return classes["Batched"](form).predict(observation, state, episode_start)

    env = rl.make("cue.py")
    score = rl.evaluate(Subclass(env.observation_space, env.action_space), env, 300, seed=0)
    assert score.mean == 1
    assert set(score.lengths) == {2, 3, 4, 5}
    assert set(sizes) == {256, 44}


def test_side_by_side_with_a_memory_that_begins_after_some_episodes_have_ended():
    @dataclass(frozen=True)
    class Late(rl.Agent):
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            assert state is None or len(state) == len(observation)
            return np.zeros(len(observation), int), None if len(observation) == 50 else observation

    env = rl.make("cue.py")
    together = rl.evaluate(Late(env.observation_space, env.action_space), env, 50, seed=0)
    assert together.returns.tolist() == rl.evaluate(Forgetful(), env, 50, seed=0).returns.tolist()


@pytest.mark.filterwarnings("ignore::rltoolkit.DataWarning")
@pytest.mark.parametrize("form", FORMS)
def test_a_plan_remembers_while_the_loop_is_learning(classes, form):
    plan = classes["Single"](form)
    *_, final = rl.train_steps("model-based", "cue.py", model="linear", planner=lambda model: plan, steps=200, seed=0)
    steps, returns = final.episodes.T
    assert set(returns[steps < 40]) == {0, 1}
    assert set(returns[steps > 60]) == {1}


def watched(agent, **options):
    film = {"record": "a.png", "size": (420, 300), "speed": 50, "episodes": 8, "seed": 0}
    return rl.watch(agent, "cue.py", **film, **options).returns


@pytest.mark.filterwarnings("ignore::rltoolkit.DataWarning")
@pytest.mark.parametrize("form", FORMS)
def test_in_the_viewer(make_agent, form):
    remembering, forgetful = watched([make_agent("Single", form), Forgetful()])
    assert remembering == (1,) * 8
    assert 0 in forgetful


def test_a_plug_in_that_trains_in_the_viewer():
    assert watched("recall.py", steps=3, form="object") == ((1,) * 8,)


def test_in_a_benchmarks_curves_and_scores():
    Path("planned.py").write_text(
        "import rltoolkit as rl, recall\n"
        "def train(env, steps, seed):\n"
        "    plan = recall.Single('tuple')\n"
        "    return rl.train('model-based', env, model='linear', planner=lambda m: plan, steps=steps, seed=seed)"
    )
    agents = [{"name": "recall.py", "grid": {"form": FORMS, "writer": WRITERS}}, "planned.py"]
    runs = rl.bench(envs="cue.py", agents=agents, seeds=1, steps=50, episodes=20, jobs=1, out="out", progress=False)
    assert runs["mean_return"].tolist() == [1] * 10
    curves = pd.read_csv("out/curves.csv")
    assert len(curves) > 100
    assert set(curves["return"]) == {1}


def test_a_benchmark_gives_no_exact_return_for_an_agent_with_memory():
    """Staying pays 1, and a round trip of two steps pays 5. In three steps, only an agent that counts gets 6."""
    Path("trip.py").write_text(
        "import rltoolkit as rl\n"
        "table = [[[(1, 1, 0, False)], [(1, 0, 1, False)]], [[(1, 0, 5, False)]]]\n"
        "def make(): return rl.to_env(rl.MDP.from_table(table, 0.9, start=0), max_steps=3)"
    )
    Path("counter.py").write_text(
        "class Counter:\n"
        "    def predict(self, observation, state=None): return int(state == 2), (state or 0) + 1\n"
        "def train(env, steps, seed): return Counter()"
    )
    agents = ["counter.py", "value-iteration"]
    runs = rl.bench(envs="trip.py", agents=agents, seeds=1, episodes=5, jobs=1, out="out", progress=False)
    assert runs["mean_return"].tolist() == [6, 5]
    assert runs["exact_return"].isna().tolist() == [True, False]
    assert runs["optimal_return"].tolist() == [6, 6]
