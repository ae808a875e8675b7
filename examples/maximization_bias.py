"""Sutton and Barto's figure 6.5. Going right ends the episode for 0. Going left leads to ten bets, each worth -0.1.
The best of ten noisy estimates looks better than that, so Q-learning goes left. Double Q-learning does not.

Writes maximization-bias.png.
"""

import numpy as np
from scipy.stats import norm

import rltoolkit as rl

RUNS = 100
EPISODES = 300
BOOK = {"epsilon": 0.1, "exploration": 0, "learning_rate": 0.1}
BETS = [f"bet {number}" for number in range(10)]
# The book's normal rewards, as equally likely quantiles.
PAYOUTS = norm.ppf((np.arange(50) + 0.5) / 50, loc=-0.1)


def step(state, action):
    if action == "left":
        return [(1.0, "B", 0.0, False)]
    if action == "right":
        return [(1.0, "A", 0.0, True)]
    return [(1 / len(PAYOUTS), "B", payout, True) for payout in PAYOUTS]


choices = {"A": ["left", "right"], "B": BETS}
world = rl.to_env(rl.MDP.from_function(step, start="A", actions=choices.get, discount=1))
left = {}
for name in ("q-learning", "double-q-learning"):
    runs = [list(rl.train_steps(name, world, steps=2 * EPISODES, seed=seed, **BOOK))[-1] for seed in range(RUNS)]
    lengths = [np.diff(run.episodes[:EPISODES, 0], prepend=0) for run in runs]
    left[name] = np.mean(np.equal(lengths, 2), axis=0)
    print(f"{name} goes left in {left[name][10:60].mean():.0%} of episodes 11 to 60, where 5% is best")

ax = rl.plots.curves(left, xlabel="Episode", ylabel="Share of runs that go left")
ax.figure.savefig("maximization-bias.png", dpi=80)
