"""Sutton and Barto's example 6.2 and figure 12.6. On a walk of 5 states, TD(0) learns faster than Monte Carlo, which
is TD(1). On one of 19, a lambda between the two is better than either.

Writes random-walk.png.
"""

import numpy as np
from matplotlib import pyplot

import rltoolkit as rl

RUNS = 30
EPISODES = [1, 10, 25, 50, 100]
RATES = [0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8]


def error(world, truth, **options):
    """The root-mean-square error of the learned values, averaged over the runs."""
    runs = [rl.td_lambda(None, world, seed=seed, traces="accumulating", **options) for seed in range(RUNS)]
    return np.sqrt(np.mean((np.array(runs) - truth) ** 2, axis=1)).mean()


short = rl.make("random-walk")
by_episode = {}
for name, decay, rate in [("TD(0)", 0, 0.05), ("TD(0)", 0, 0.1), ("Monte Carlo", 1, 0.01), ("Monte Carlo", 1, 0.03)]:
    options = {"trace_decay": decay, "learning_rate": rate, "initial_value": 0.5}
    errors = [error(short, np.arange(1, 6) / 6, episodes=count, **options) for count in EPISODES]
    by_episode[f"{name}, rate {rate}"] = np.column_stack([EPISODES, errors])
    print(f"{name} at a rate of {rate}: an error of {errors[-1]:.3f} after {EPISODES[-1]} episodes")

long = rl.make("random-walk", states=19, left_reward=-1)
by_rate = {}
for decay in (0, 0.4, 0.8, 1):
    rates = RATES if decay < 1 else RATES[:3]  # Beyond those, accumulating traces run away.
    errors = [error(long, np.arange(-9, 10) / 10, episodes=10, trace_decay=decay, learning_rate=rate) for rate in rates]
    by_rate[f"lambda {decay}"] = np.column_stack([rates, errors])
    print(f"lambda {decay} at its best rate: an error of {min(errors):.3f} after 10 episodes")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4))
rl.plots.curves(by_episode, left, xlabel="Episodes", ylabel="Error on 5 states")
rl.plots.curves(by_rate, right, xlabel="Learning rate", ylabel="Error on 19 states").set_ylim(0, 0.55)
figure.savefig("random-walk.png", dpi=80)
