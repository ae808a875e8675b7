"""Sutton and Barto's figure 8.2. With no planning, Q-learning needs about 25 episodes to find a short way through the
maze. With 5 planning steps for each real one it needs about 5, and with 50 about 3.

Writes dyna-maze.png.
"""

import numpy as np

import rltoolkit as rl

RUNS = 20
EPISODES = 50
BOOK = {"epsilon": 0.1, "exploration": 0, "learning_rate": 0.1}
# The shortest way has 14 steps, and exploring adds a few.
SHORT = 30

world = rl.make("dyna-maze", max_episode_steps=100_000)
lengths, needed = {}, {}
for planning in (0, 5, 50):
    options = {"steps": 20_000, "planning_steps": planning, **BOOK}
    runs = [list(rl.train_steps("dyna-q", world, seed=seed, **options))[-1] for seed in range(RUNS)]
    mean = np.mean([np.diff(run.episodes[:EPISODES, 0], prepend=0) for run in runs], axis=0)
    lengths[f"{planning} planning steps"] = np.column_stack([np.arange(2, EPISODES + 1), mean[1:]])
    needed[planning] = int(np.argmax(mean < SHORT)) + 1
    print(f"With {planning} planning steps, episode {needed[planning]} is the first to average under {SHORT} steps")

ax = rl.plots.curves(lengths, xlabel="Episode", ylabel="Steps")
ax.figure.savefig("dyna-maze.png", dpi=80)
