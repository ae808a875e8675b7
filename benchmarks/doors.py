"""Time what users wait for, through Gymnasium's API, the Python API and the command line.

    python benchmarks/doors.py [stepping] [acting] [waiting] [large]

Peers are measured in the same run. Each figure is the best of several tries. EnvPool is timed if it is installed.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np

import rltoolkit as rl

PENDULUM, GRID = "rltoolkit/InvertedPendulum-v0", "rltoolkit/GridWorld-v0"


def seconds(function, number=1, repeat=5):
    function()
    return min(timeit.repeat(function, number=number, repeat=repeat)) / number


def single_rate(name):
    env = gym.make(name)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=20_000).tolist()

    def play():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return len(actions) / seconds(play)


def vector_rate(name, count):
    envs = gym.make_vec(name, count)
    envs.reset(seed=0)
    steps = 5 if isinstance(envs, gym.vector.SyncVectorEnv) else max(100, 50_000 // count)
    actions = list(np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, count)))

    def play():
        for batch in actions:
            envs.step(batch)

    return steps * count / seconds(play)


def envpool_rate(count):
    import envpool

    envs = envpool.make_gymnasium("FrozenLake-v1", num_envs=count)
    envs.reset()
    actions = np.random.default_rng(0).integers(4, size=count, dtype=np.int32)
    return count / seconds(lambda: envs.step(actions), 20)


def frame_rate(name):
    env = gym.make(name, render_mode="rgb_array")
    env.reset(seed=0)
    env.step(0)
    return 1 / seconds(env.render, 200)


def stepping():
    print("| A second | Ours | Gymnasium | Ratio |\n|---|---|---|---|")
    rows = [
        ("Steps of one pendulum", single_rate, PENDULUM, "CartPole-v1"),
        ("Steps of one grid", single_rate, GRID, "FrozenLake-v1"),
        *(
            (f"Steps of {n:,} pendulums", lambda name, n=n: vector_rate(name, n), PENDULUM, "CartPole-v1")
            for n in (16, 256, 4096, 65_536)
        ),
        ("Steps of 4,096 grids", lambda name: vector_rate(name, 4096), GRID, "FrozenLake-v1"),
        ("Pendulum frames, 600x400", frame_rate, PENDULUM, "CartPole-v1"),
    ]
    for label, rate, ours, theirs in rows:
        mine, other = np.max([(rate(ours), rate(theirs)) for _ in range(2)], axis=0)
        print(f"| {label} | {float(f'{mine:.2g}'):,.0f} | {float(f'{other:.2g}'):,.0f} | {mine / other:.1f} |")

    if importlib.util.find_spec("envpool"):
        mine, other = vector_rate(GRID, 4096), envpool_rate(4096)
        print(f"\nEnvPool's 4,096 FrozenLakes: {other:,.0f} steps a second, a ratio of {mine / other:.0f}")


def acting():
    print("| Call | Time |\n|---|---|")
    for name, world, steps in [
        ("value-iteration", "gridworld", None),
        ("q-learning", "inverted-pendulum", 2000),
        ("discretized", "inverted-pendulum", None),
        ("fitted-value-iteration", "inverted-pendulum", None),
        ("learned-linear", "inverted-pendulum", None),
    ]:
        env = rl.make(world)
        agent, observation = rl.train(name, env, steps=steps, seed=0), env.reset(seed=0)[0]
        print(f"| `predict`, {name} on {world} | {1e6 * seconds(partial(agent.predict, observation), 2000):.1f} µs |")
    print(f"| `evaluate`, 100 episodes of that last | {seconds(lambda: rl.evaluate(agent, env, seed=0)):.3f} s |")
    print(f"| `collect`, a million pendulum steps | {seconds(lambda: rl.collect(env, 10**6, 0), repeat=2):.2f} s |")
    for world in ("gridworld", "four-rooms"):
        taken = seconds(lambda: rl.train("q-learning", world, steps=10**7, seed=0), repeat=2)  # noqa: B023
        print(f"| `q-learning`, 10 million steps of {world} | {taken:.2f} s |")
    with tempfile.TemporaryDirectory() as folder:
        for side in (316, 1000):
            cells = np.where(np.random.default_rng(0).random((side, side)) < 0.2, "#", ".")
            cells[0, 0], cells[-1, -1] = "S", "1"
            (path := Path(folder) / "map.csv").write_text("\n".join(map(",".join, cells)))
            print(
                f"| Load a {side}x{side} map and build its model | "
                f"{seconds(lambda: rl.to_mdp(rl.make(path)), repeat=3):.2f} s |"
            )


FIRST_FRAME = """
import os, sys
from rltoolkit.cli import main
from rltoolkit.drawing import window
window.has_display = lambda: not window.pygame.display.init()
show = window.Window.show
window.Window.show = lambda *arguments: (show(*arguments), os._exit(0))
sys.argv = ["rltoolkit", "demo"]
main()
"""


def waiting():
    def command(*words, **settings):
        def run():
            subprocess.run([sys.executable, *words], check=True, capture_output=True, env=os.environ | settings)

        return seconds(run, repeat=7)

    print("| Command | Seconds |\n|---|---|")
    print(
        "| `import rltoolkit`, beyond `import gymnasium` | "
        f"{command('-c', 'import rltoolkit') - command('-c', 'import gymnasium'):.3f} |"
    )
    print(f"| `rltoolkit demo`, to its first frame | {command('-c', FIRST_FRAME, SDL_VIDEODRIVER='dummy'):.2f} |")


def large():
    print("| Model | Its arrays, MB | Build, s | Solve, s | Peak, as a multiple of its arrays |\n|---|---|---|---|---|")
    makers = [
        (f"Maze of {side**2:,} states", lambda side=side: rl.to_mdp(rl.make("maze", size=side)))
        for side in (317, 1001, 3163)
    ]
    makers += [
        (f"Garnet of {100 * n:,} entries", lambda n=n: rl.problems.garnet(n, 10, 10)) for n in (10**4, 10**5, 10**6)
    ]
    for index, (label, make) in enumerate(makers):
        if index % 3 == 0:
            rl.solve(make())
        tracemalloc.start()
        start = time.perf_counter()
        mdp = make()
        built = time.perf_counter()
        assert rl.solve(mdp, progress=False).converged
        solved, peak = time.perf_counter(), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        size = mdp.nbytes
        print(f"| {label} | {size / 1e6:,.0f} | {built - start:.2g} | {solved - built:.2g} | {peak / size:.1f} |")
        del mdp


if __name__ == "__main__":
    os.environ["SDL_AUDIODRIVER"] = "dummy"
    for part in (stepping, acting, waiting, large):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
            print(flush=True)
