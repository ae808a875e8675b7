"""Train each agent on its defaults, and score it on 100 episodes of the real environment, with seeds 0 to 99.

    python benchmarks/lectures.py [FIRST_SEED]

Training times are taken after one untimed run of each kind of agent.
"""

import sys
import time

import numpy as np

import rltoolkit as rl

# Environment, its options, agent, its options, how many training seeds, and the score that counts as a pass.
TASKS = [
    ("inverted-pendulum", {}, "learned-linear", {"reward": "known", "steps": 50}, 20, 495),
    ("CartPole-v1", {}, "learned-linear", {"steps": 1000}, 20, 475),
    ("inverted-pendulum", {"half_length": 1.0, "pole_mass": 0.4, "noise": 3}, "learned-linear", {}, 10, 475),
    ("inverted-pendulum", {}, "fitted-value-iteration", {}, 10, 500),
    ("inverted-pendulum", {}, "discretized", {}, 5, 500),
    ("inverted-pendulum", {}, "fitted-value-iteration", {"shaping": False}, 20, 500),
    ("inverted-pendulum", {}, "discretized", {"shaping": False}, 20, 500),
    ("MountainCar-v0", {}, "discretized", {}, 2, -99),
    ("Pendulum-v1", {}, "discretized", {}, 2, -145),
    ("MountainCarContinuous-v0", {}, "discretized", {}, 2, 96.7),
    ("Acrobot-v1", {}, "discretized", {}, 1, -80),
]


def score(agent, env):
    total = 0.0
    for seed in range(100):
        observation, _ = env.reset(seed=seed)
        over = False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(agent.predict(observation)[0])
            total += reward
            over = terminated or truncated
    return total / 100


def label(title, options):
    return " ".join([title, *(f"{key}={value}" for key, value in options.items())])


def main(first_seed=1000):
    for name in ("learned-linear", "fitted-value-iteration", "discretized"):
        rl.train(name, "inverted-pendulum", seed=0)
    print("| Environment | Agent | Worst score | Pass mark | Seeds that pass | Median seconds |")
    print("|---|---|---|---|---|---|")
    for world, settings, name, options, count, mark in TASKS:
        scores = []
        times = []
        for seed in range(first_seed, first_seed + count):
            env = rl.make(world, **settings)
            start = time.perf_counter()
            agent = rl.train(name, env, seed=seed, **options)
            times.append(time.perf_counter() - start)
            scores.append(score(agent, env))
        passed = f"{sum(value >= mark for value in scores)} of {count}"
        cells = [label(world, settings), label(name, options), f"{min(scores):.1f}", str(mark), passed]
        print(f"| {' | '.join(cells)} | {np.median(times):.2g} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
