"""Real processes with no compiler, no cache, little memory, or a Ctrl-C."""

import os
import signal
import subprocess
import sys

import pytest

import rltoolkit as rl

resource = pytest.importorskip("resource")


def command(words, limit=None, **variables):
    def apply_limit():
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    line = [sys.executable, "-m", "rltoolkit", *words.split()]
    return subprocess.run(line, capture_output=True, text=True, env=os.environ | variables, preexec_fn=apply_limit)


@pytest.mark.parametrize(
    ("words", "result"),
    [
        ("solve FrozenLake-v1 --discount 1", "0.823529"),
        ("train cliff --agent q-learning --steps 20000 --seed 0 --episodes 2 --out q.rlt", "return -13"),
    ],
)
def test_it_runs_uncompiled(words, result):
    done = command(words, NUMBA_DISABLE_JIT="1")
    assert result in done.stdout
    assert "Warning" not in done.stderr


def test_a_cache_that_is_full_or_damaged_costs_only_time(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    words = "solve forest --set states=50000 --horizon 3"
    assert "0.882900" in command(words, (resource.RLIMIT_FSIZE, 3000), **cache).stdout
    indexes = list((tmp_path / "cache").rglob("*.nbi"))
    assert indexes
    for index in indexes:
        index.write_bytes(index.read_bytes()[:100])
    assert "0.882900" in command(words, **cache).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap")
def test_a_memory_cap_gets_a_message():
    done = command("solve garnet --set states=20000000", (resource.RLIMIT_AS, 3 * 10**9))
    assert done.returncode == 2
    assert "GB is free" in done.stderr
    done = command(
        "solve garnet --set states=20000000 --set actions=1 --set branching=1", (resource.RLIMIT_AS, 15 * 10**8)
    )
    assert done.returncode == 2
    assert "memory cap of 1.5 GB" in done.stderr


def test_ctrl_c_anywhere_in_a_solve_is_a_keyboard_interrupt():
    mdp = rl.to_mdp(rl.make("maze", size=151, slip=0.3))
    list(rl.policy_iteration_steps(mdp))
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for moment in range(1, 40):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, moment / 1000)
                while True:
                    list(rl.policy_iteration_steps(mdp))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
