"""CS229's pendulum exercise: learn a model of 162 cells and failure by counting, and re-solve after each fall.

Writes its learning curve to cs229-pendulum.png.
"""

import gymnasium
import numpy as np

import rltoolkit as rl

TRIALS = 150
# The outermost edges only close the cells: anything beyond them counts as the nearest cell.
EDGES = [
    [-2.4, -1.5, 1.5, 2.4],
    [-9, -0.5, 0.5, 9],
    np.radians([-12, -6, -1, 0, 1, 6, 12]),
    np.radians([-999, -50, 50, 999]),
]


class PayOnFailure(gymnasium.Wrapper):
    """-1 when the pole falls, and else 0."""

    def step(self, action):
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, -float(terminated), terminated, truncated, info


env = PayOnFailure(rl.make("inverted-pendulum", pole_mass=0.3, half_length=0.7, max_episode_steps=2000))
settings = {"edges": EDGES, "untried": "uniform", "discount": 0.995}
for progress in rl.train_steps("learned-tabular", env, steps=10**6, seed=0, **settings):
    if len(progress.episodes) >= TRIALS:
        break

lengths = np.diff(progress.episodes[:, 0], prepend=0)
smooth = np.exp(np.convolve(np.log(lengths), np.ones(15) / 15, "valid"))
curves = {"each trial": lengths, "mean of 15": np.column_stack([np.arange(len(smooth)) + 7, smooth])}
ax = rl.plots.curves(curves, xlabel="Trial", ylabel="Steps until failure")
ax.set_yscale("log")
ax.figure.savefig("cs229-pendulum.png", dpi=80)
print(f"Median steps until failure: {np.median(lengths[:10]):.0f} at first, {np.median(lengths[-50:]):.0f} at the end")
