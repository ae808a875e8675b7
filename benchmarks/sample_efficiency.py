"""`learned-model` on sealed control tasks, beside deep RL. The MuJoCo and Box2D tasks need the `peers` extra.

    python benchmarks/sample_efficiency.py reliability [TASK ...]   How many seeds pass on the task's budget
    python benchmarks/sample_efficiency.py ours [TASK ...]          Steps and seconds until it first passes
    python benchmarks/sample_efficiency.py deep [TASK ...]          The same for DQN or SAC

Every agent is scored on the same episodes, which are none of those that it trained on. Seconds leave out the scoring.
"""

import argparse
import time
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import plants
from gymnasium.wrappers import TimeLimit

import rltoolkit as rl

SCORING_SEED = 12345
SCREENING_EPISODES = 4


@dataclass
class Deep:
    """An algorithm with rl-baselines3-zoo's settings, and the most steps that it is given."""

    agent: str
    steps: int
    settings: dict = field(default_factory=dict)


_WIDE = {"policy_kwargs": {"net_arch": [256, 256]}}
DQN_CART_POLE = Deep("dqn", 50_000, {
    "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000, "gamma": 0.99,
    "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128, "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04, **_WIDE,
})  # fmt: skip
DQN_MOUNTAIN_CAR = Deep("dqn", 120_000, {
    "learning_rate": 4e-3, "batch_size": 128, "buffer_size": 10_000, "learning_starts": 1000, "gamma": 0.98,
    "target_update_interval": 600, "train_freq": 16, "gradient_steps": 8, "exploration_fraction": 0.2,
    "exploration_final_eps": 0.07, **_WIDE,
})  # fmt: skip
DQN_ACROBOT_AND_LANDER = Deep("dqn", 100_000, {
    "learning_rate": 6.3e-4, "batch_size": 128, "buffer_size": 50_000, "learning_starts": 0, "gamma": 0.99,
    "target_update_interval": 250, "train_freq": 4, "gradient_steps": -1, "exploration_fraction": 0.12,
    "exploration_final_eps": 0.1, **_WIDE,
})  # fmt: skip
# The zoo lists none of the plants, so they get its settings for Pendulum.
SAC_PENDULUM = Deep("sac", 20_000, {"learning_rate": 1e-3})
SAC_LONGER = Deep("sac", 40_000, {"learning_rate": 1e-3})
SAC_MUJOCO = Deep("sac", 60_000, {"learning_starts": 10_000})


@dataclass
class Task:
    """`mark` is a score or, with a `reference`, how many times that one's cost is allowed."""

    make: object
    steps: int
    mark: float
    deep: Deep
    episodes: int = 20
    reference: object = None

    def score(self, agent, env):
        return rl.evaluate(agent, env, self.episodes, SCORING_SEED).mean

    def screened_score(self, agent, env):
        """The same, except that an agent which is hopeless on the first few episodes is spared the rest."""
        first = rl.evaluate(agent, env, SCREENING_EPISODES, SCORING_SEED).returns
        if first.max() < self.pass_mark - abs(self.pass_mark) / 2:
            return first.mean()
        return self.score(agent, env)

    @cached_property
    def pass_mark(self):
        if self.reference is None:
            return self.mark
        return self.mark * self.score(self.reference(), self.make())


def named(name):
    return partial(rl.make, name)


def regulation(plant, mark):
    relative = None if plant.can_crash else plant.reference
    return Task(lambda: rl.to_env(plant.simulator()), 2000, mark, SAC_LONGER, reference=relative)


TASKS = {
    "CartPole-v1": Task(named("CartPole-v1"), 200, 495, DQN_CART_POLE),
    "Pendulum-v1": Task(
        named("Pendulum-v1"), 400, 1.1, SAC_PENDULUM, reference=lambda: rl.train("discretized", "Pendulum-v1", seed=0)
    ),
    "MountainCar-v0": Task(named("MountainCar-v0"), 600, -100, DQN_MOUNTAIN_CAR, episodes=100),
    "Acrobot-v1": Task(named("Acrobot-v1"), 2000, -78, DQN_ACROBOT_AND_LANDER, episodes=100),
    "swing-up": Task(named("swing-up"), 1000, 175, SAC_LONGER, episodes=10),
    "InvertedDoublePendulum-v5": Task(named("InvertedDoublePendulum-v5"), 1000, 9300, SAC_MUJOCO, episodes=10),
    "encoders": Task(lambda: TimeLimit(plants.Encoders(), 500), 2000, 490, SAC_LONGER, episodes=10),
    "motor": Task(lambda: TimeLimit(plants.Motor(), 200), 2000, 1.25, SAC_LONGER, reference=plants.MotorPI),
    "reactor": regulation(plants.reactor(), 1.25),
    "masses": regulation(plants.masses(), 1.25),
    "quadrotor": regulation(plants.quadrotor(), 190),
    "Reacher-v5": Task(named("Reacher-v5"), 5000, -5, SAC_MUJOCO, episodes=50),
    "LunarLander-v3": Task(named("LunarLander-v3"), 20_000, 200, DQN_ACROBOT_AND_LANDER),
}


def reliability(task, seeds):
    """Every other seed has its readings shuffled and rescaled."""
    scores = []
    seconds = []
    latencies = []
    for seed in seeds:
        env = plants.Sealed(task.make(), disguise=seed if seed % 2 else None)
        start = time.perf_counter()
        agent = rl.train(None, env, steps=task.steps, seed=seed)
        seconds.append(time.perf_counter() - start)
        scores.append(task.score(agent, env))
        latencies.append(latency(agent, env))
    passed = f"{sum(score >= task.pass_mark for score in scores)} of {len(scores)}"
    timing = [f"{np.median(seconds):.1f}", f"{max(seconds):.1f}", f"{1000 * max(latencies):.2f}"]
    return [f"{task.steps:,}", f"{task.pass_mark:.5g}", passed, f"{np.median(scores):.5g}", *timing]


def latency(agent, env, calls=40):
    """The mean seconds of `predict`, over the start of an episode."""
    observation, _ = env.reset(seed=0)
    memory = None
    spent = []
    for _ in range(calls):
        start = time.perf_counter()
        action, memory = agent.predict(observation, memory)
        spent.append(time.perf_counter() - start)
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            break
    return np.mean(spent)


def first_pass(task, seeds, deep):
    """The median over seeds. A run that never passes counts as beyond its budget."""
    learner = task.deep if deep else Deep("learned-model", task.steps)
    runs = sorted(_until_it_passes(task, learner, seed) for seed in seeds)
    failed, steps, seconds, best = runs[len(runs) // 2]
    over = "over " if failed else ""
    return [learner.agent, f"{over}{steps:,}", f"{over}{seconds:.3g}", f"{best:.5g}"]


def _until_it_passes(task, learner, seed):
    scoring = plants.Sealed(task.make())
    best = -np.inf
    scored_model = None
    seconds = 0.0
    start = time.perf_counter()
    env = plants.Sealed(task.make())
    for progress in rl.train_steps(learner.agent, env, steps=learner.steps, seed=seed, **learner.settings):
        seconds += time.perf_counter() - start
        if progress.model is None or progress.model is not scored_model:  # Reports come oftener than new plans.
            best = max(best, task.screened_score(progress.agent, scoring))
        scored_model = progress.model
        if best >= task.pass_mark:
            break
        start = time.perf_counter()
    return best < task.pass_mark, progress.agent.env_steps, seconds, best


RELIABILITY = ["Steps", "Pass mark", "Seeds that pass", "Median score", "Median seconds", "Most seconds", "predict, ms"]
FIRST_PASS = ["Agent", "Steps", "Seconds", "Best score"]
MODES = {
    "reliability": (reliability, RELIABILITY, 20),
    "ours": (partial(first_pass, deep=False), FIRST_PASS, 3),
    "deep": (partial(first_pass, deep=True), FIRST_PASS, 1),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), metavar="TASK")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    measure, columns, usual_seeds = MODES[given.mode]
    seeds = range(given.first_seed, given.first_seed + (given.seeds or usual_seeds))
    if given.mode != "deep":
        rl.train("learned-model", "Pendulum-v1", steps=100, seed=0)  # Loads the compiled kernels.
    print(f"| Task | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in given.tasks:
        print(f"| {name} | {' | '.join(measure(TASKS[name], seeds))} |", flush=True)


if __name__ == "__main__":
    main()
