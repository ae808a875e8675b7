"""Time each command as a user types it: the first time after installing, and again.

    python benchmarks/commands.py [WORD ...]      # only the commands that hold one of the words

Each command starts with no kernel compiled, so the first column is its worst case. The second is the best of three.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

REPEATS = 3
LOG_ROWS = 100_000
LAKE = "--env FrozenLake-v1 --agent value-iteration --agent q-learning --steps 5000"
COMMANDS = (
    "--help",
    "solve gridworld",
    "solve gambler --explain 50",
    "solve car-rental",
    "solve maze --set size=1001",
    "check CartPole-v1",
    "train cliff --agent q-learning --seed 0 --out out/agent.rlt",
    "train Taxi-v4 --agent learned-tabular --seed 0 --out out/agent.rlt",
    "train inverted-pendulum --agent learned-linear --seed 0 --out out/agent.rlt",
    "train Pendulum-v1 --agent learned-model --steps 400 --seed 0 --out out/agent.rlt",
    "demo Taxi-v4 --record out/taxi.png",
    "fit log.csv --state level --action valve",
    f"bench {LAKE} --out out",
    "report finished --out out",
    "tune cliff --agent sarsa --trials 30 --steps 20000 --out out",
)


def seconds(command, folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    line = [sys.executable, "-m", "rltoolkit", *command.split()]
    start = time.perf_counter()
    subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def write_log(path):
    """A leaking tank, read through noise."""
    rng = np.random.default_rng(0)
    valve = np.repeat(rng.random(LOG_ROWS // 20), 20)
    level = np.convolve(valve, 0.1 * 0.9 ** np.arange(200))[:LOG_ROWS]
    readings = np.roll(level, 1) + 0.01 * rng.normal(size=LOG_ROWS)
    np.savetxt(path, np.column_stack([readings, valve]), "%.5f", ",", header="level,valve", comments="")


def main(words):
    print("| `rltoolkit ...` | First time, s | Again, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_log(folder / "log.csv")
        for command in COMMANDS:
            if words and not any(word in command for word in words):
                continue
            if "finished" in command:
                seconds(f"bench {LAKE} --out finished", folder)
            shutil.rmtree(folder / "kernels", ignore_errors=True)
            first = seconds(command, folder)
            again = min(seconds(command, folder) for _ in range(REPEATS))
            shown = command.split(" --seed")[0].split(" --out")[0]
            print(f"| `{shown}` | {first:.1f} | {again:.2g} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
