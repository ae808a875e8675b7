"""Sutton and Barto's example 6.6. Q-learning finds the shortest path, along the edge, and falls off as it explores.
SARSA allows for its own exploring, keeps away from the edge, and earns more. Expected SARSA earns more still.

Writes cliff-walking.png.
"""

import numpy as np

import rltoolkit as rl

RUNS = 20
EPISODES = 500
BOOK = {"epsilon": 0.1, "exploration": 0, "learning_rate": 0.5}

world = rl.make("cliff")
online, greedy = {}, {}
for name in ("sarsa", "q-learning", "expected-sarsa"):
    runs = [list(rl.train_steps(name, world, steps=20_000, seed=seed, **BOOK))[-1] for seed in range(RUNS)]
    online[name] = np.mean([run.episodes[:EPISODES, 1] for run in runs], axis=0)
    greedy[name] = np.median([rl.evaluate(run.agent, world, 1).mean for run in runs])
    print(f"{name}: {online[name][100:].mean():.0f} an episode while exploring, and {greedy[name]:.0f} without")

smooth = {name: np.convolve(returns, np.ones(10) / 10, "valid") for name, returns in online.items()}
ax = rl.plots.curves(smooth, xlabel="Episode", ylabel="Return")
ax.set_ylim(-100, 0)
ax.figure.savefig("cliff-walking.png", dpi=80)
