"""Remake the pictures in the README and the docs:  python docs/make_pictures.py"""

import itertools
import os
import runpy
from pathlib import Path

from matplotlib import pyplot

import rltoolkit as rl
from rltoolkit.viewer.watching import present, staged

here = Path(__file__).resolve().parent
os.chdir(here / "pictures")
scenes = (
    ("value-iteration", "gridworld", None, "Why a value is what it is", {"explain": (1, 2)}),
    ("value-iteration", rl.make("car-rental", max_episode_steps=15), None, "Values and policies, in any world", {}),
    ("fitted-value-iteration", "inverted-pendulum", None, "Targets, the fit and its residuals", {}),
    ("learned-model", "swing-up", 400, "It learns the physics, and plans a way up", {}),
)
stages = [staged(agent, env, 1, 0, steps, False, {}, caption, **shown) for agent, env, steps, caption, shown in scenes]
present(stages, "tour.gif", speed=3, size=(900, 540), overwrite=True)

*_, third_sweep = itertools.islice(rl.value_iteration_steps(rl.to_mdp(rl.make("gridworld"))), 3)
rl.show(third_sweep, "gridworld", explain=(1, 2), size=(1000, 450)).quantize(128).save("explain.png")
rl.show("fitted-value-iteration", "inverted-pendulum", layer="fit", size=(1000, 600)).quantize(128).save("fit.png")

solution = rl.solve(rl.to_mdp(rl.make("gridworld")))
rl.show(solution, "gridworld", layer="q-values", size=(560, 450)).quantize(128).save("q-values.png", optimize=True)
rl.watch(["q-learning", "sarsa"], "cliff", steps=30_000, seed=0, record="cliff.png", size=(1000, 480), overwrite=True)

figure, ((taxi, cars), (gambler, machine)) = pyplot.subplots(2, 2, figsize=(12, 9), layout="constrained")
for plot, world, ax in (
    (rl.plots.values, "Taxi-v4", taxi),
    (rl.plots.policy, "car-rental", cars),
    (rl.plots.policy, "gambler", gambler),
    (rl.plots.values, here.parent / "envs" / "machine.csv", machine),
):
    plot(rl.solve(rl.to_mdp(rl.make(world))), world, ax)
figure.savefig("figures.png", dpi=80)

runpy.run_path(str(here.parent / "examples" / "cs229_pendulum.py"))
