"""Remake the pictures in the README and the docs:  python docs/make_pictures.py"""

import os
import runpy
from pathlib import Path

from matplotlib import pyplot

import rltoolkit as rl
from rltoolkit.viewer.watching import present, tour

here = Path(__file__).resolve().parent
os.chdir(here / "pictures")
present(tour(episodes=1, seed=0), "tour.gif", speed=2, size=(760, 470), overwrite=True)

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
