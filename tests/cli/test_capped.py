"""Real commands under `ulimit`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the caps")


def under(cap, words, threads=1):
    line = ["sh", "-c", f'ulimit {cap} && exec "$0" -m rltoolkit {words}', sys.executable]
    variables = os.environ | {"OPENBLAS_NUM_THREADS": str(threads)}
    return subprocess.run(line, capture_output=True, text=True, env=variables, timeout=120)


@pytest.mark.parametrize(
    ("cap", "words", "threads"),
    [
        ("-v 300000", "solve gridworld", 1),
        ("-v 400000", "solve gridworld", 2),
        ("-d 150000", "train gridworld --agent q-learning --steps 100 --out q.rlt", 1),
        ("-v 350000", "demo gridworld --record a.png", 1),
        ("-v 350000", "report saved", 1),
        ("-d 150000", "report saved", 1),
    ],
)
def test_a_cap_too_small_to_start_is_refused_and_the_one_advised_is_enough(cap, words, threads, root):
    shutil.copytree(root / "tests/saved/2/benchmark", "saved")
    refused = under(cap, words, threads)
    assert refused.returncode == 2
    [message] = refused.stderr.splitlines()
    advised = re.search(r"`ulimit (.+)`", message)[1]
    assert under(advised, words, threads).returncode == 0


@pytest.mark.parametrize("words", ["--help", "--version", "solve --help", "new suite mine"])
def test_light_commands_work_under_a_small_cap(words):
    assert under("-v 300000", words).returncode == 0


@pytest.mark.parametrize("failure", ["while True: kept.append([0] * 99)", "os.abort()"])
def test_running_out_later_gives_one_message(failure):
    Path("greedy.py").write_text(f"import os\nkept = []\ndef make():\n    {failure}\n")
    done = under("-v 700000", "solve greedy.py")
    assert done.returncode == 2
    [message] = done.stderr.splitlines()
    assert "memory cap of 0.72 GB" in message


def test_bad_input_is_not_blamed_on_the_cap():
    done = under("-v 2000000", "solve missing.csv")
    assert done.returncode == 2
    assert "memory" not in done.stderr
