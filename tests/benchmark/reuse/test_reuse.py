"""A stored run is reused exactly when nothing that it depended on has changed."""

import contextlib
import functools
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.benchmark import jobs
from rltoolkit.benchmark.reuse.fingerprints import digest

pytestmark = pytest.mark.usefixtures("without_drawing")
HEADER = """
import functools, glob, importlib, os, sqlite3, subprocess, sys, tempfile, time
from pathlib import Path
import gymnasium as gym, numpy as np, pandas as pd, rltoolkit as rl
HERE = Path(__file__).resolve().parent
"""
# One step, which pays the number of the action.
CHOICE = "def make(): return rl.MDP.from_function(lambda s, a: [(1, 'end', a, True)], start='s', actions=range(4))"
AGENT = "def train(env, steps, seed): return np.full(env.observation_space.n, int({}))"
STEPPING = """
class World(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    def __init__(self):
        self.born, self.folder, self.rng = time.time(), HERE, np.random.default_rng()
        self.reset()
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.start = int(self.np_random.integers(2))
        return 0, {{}}
    def step(self, action):
        return 0, float({}), True, False, {{}}
def make(): return World()
"""


@pytest.fixture(autouse=True)
def _own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(str(text))


def plug_in(name, code):
    write(name, HEADER + code)
    return name


def bench(**settings):
    plug_in("choice.py", CHOICE)
    defaults = {"envs": "choice.py", "agents": "random", "seeds": 1, "steps": 1, "episodes": 1, "jobs": 1}
    table = rl.bench(out="out", **defaults | settings)
    assert table["status"].eq("ok").all(), table["error"].tolist()
    return table


def test_a_change_to_anything_that_was_read_is_noticed_and_undoing_it_restores_the_results(monkeypatch):
    reads = [
        "open('shop-info/n').read()",
        "(HERE / '.cache/n').read_text()",
        "np.loadtxt('site-packages/n')",
        "pd.read_csv('n.csv', header=None).iloc[0, 0]",
        "sqlite3.connect('file:n.db?mode=ro', uri=True).execute('select n from t').fetchone()[0]",
        "1 + os.path.exists('flag')",
        "len(glob.glob('parts/*'))",
        "importlib.import_module('la' + 'zy').N",
        "1 + bool(importlib.util.find_spec('optional'))",
        "os.environ['LEVEL']",
    ]
    agents = [plug_in(f"agent{n}.py", AGENT.format(read)) for n, read in enumerate(reads)]
    # The connection stays open, so that changes stay in the write-ahead log.
    with contextlib.closing(sqlite3.connect("n.db", isolation_level=None)) as database:
        database.executescript("pragma journal_mode = wal; create table t as select 0 as n")

        def results(number):
            for name in ("shop-info/n", ".cache/n", "site-packages/n", "n.csv", "parts/1"):
                write(name, number)
            for name in map(Path, ("flag", "parts/2", "optional.py")):
                name.touch() if number == 2 else name.unlink(missing_ok=True)
            write("lazy.py", f"N = {number}")
            database.execute("update t set n = ?", [number])
            monkeypatch.setenv("LEVEL", str(number))
            return bench(agents=agents, jobs=2)

        first, second, again = results(1), results(2), results(1)
    assert first["mean_return"].eq(1).all()
    assert second["mean_return"].eq(2).all()
    assert again.equals(first)
    assert len(rl.read_results("out", everything=True)) == 2 * len(reads)


def test_data_kept_from_an_earlier_run_counts_and_other_agents_are_spared():
    cached = "vars(sys).get('kept') or vars(sys).setdefault('kept', open('n').read())"
    agents = [plug_in("one.py", AGENT.format(cached)), plug_in("two.py", AGENT.format(cached) + "\n# Two."), "random"]
    write("n", 1)
    first = bench(agents=agents, seeds=2)
    write("n", 2)
    second = bench(agents=agents, seeds=2)
    assert second["mean_return"][:4].eq(2).all()
    assert second[4:].equals(first[4:])


def test_a_project_can_be_moved_or_copied(monkeypatch, tmp_path):
    plug_in("a/envs/world.py", STEPPING.format("(self.folder.parent / 'data/n').read_text()"))
    write("a/data/n", 1)
    monkeypatch.chdir("a")
    first = bench(envs="envs/world.py")
    monkeypatch.chdir(tmp_path)
    Path("deeper").mkdir()
    Path("a").rename("deeper/b")
    monkeypatch.chdir("deeper/b")
    os.utime("data/n", (0, 0))
    assert bench(envs="envs/world.py").equals(first)
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "c"))
    write("data/n", 2)
    assert bench(envs="envs/world.py")["mean_return"][0] == 2


def test_a_copy_that_still_reads_the_original_follows_the_original(monkeypatch, tmp_path):
    write("a/n", 1)
    plug_in("a/agent.py", AGENT.format(f"open({str(tmp_path / 'a/n')!r}).read()"))
    monkeypatch.chdir("a")
    bench(agents="agent.py")
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "b"))
    write(tmp_path / "a/n", 2)
    assert bench(agents="agent.py")["mean_return"][0] == 2


def test_what_a_run_writes_is_no_input_unless_it_would_read_it_back():
    code = """
def train(env, steps, seed):
    os.makedirs("logs", exist_ok=True)
    print(time.time(), file=open("logs/all", "a"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "x").write_text("x")
        Path(folder, "x").read_text()
    if not os.path.exists("cache"):
        Path("cache").write_text("1")
    return np.full(env.observation_space.n, int(open("cache").read()))
"""
    first = bench(agents=plug_in("agent.py", code), seeds=2)
    assert bench(agents="agent.py", seeds=2).equals(first)
    write("cache", 2)
    assert bench(agents="agent.py", seeds=2)["mean_return"].eq(2).all()


THROUGH_A_PROCESS = "int(subprocess.check_output([sys.executable, '-c', 'print(open(\"n\").read())']))"


def test_a_run_that_reads_out_of_sight_is_repeated_unless_the_suite_lists_what_it_reads(capsys):
    plug_in("agent.py", AGENT.format(THROUGH_A_PROCESS))
    listed = {"name": "agent.py", "label": "listed", "reads": ["n"]}
    write("n", 1)
    first, second = bench(agents=["agent.py", listed]), bench(agents=["agent.py", listed])
    assert (first["run"] == second["run"]).tolist() == [False, True]
    assert "another process" in capsys.readouterr().err
    write("n", 2)
    assert bench(agents=["agent.py", listed])["mean_return"].eq(2).all()
    with pytest.raises(rl.InputError, match="listed under reads"):
        bench(agents=listed | {"reads": "typo"})


def test_a_model_counts_as_built_however_it_was_read():
    plug_in(
        "world.py", CHOICE.replace("'end', a,", "'end', pay,").replace("make():", f"make(): pay = {THROUGH_A_PROCESS};")
    )
    write("n", 1)
    assert bench(envs="world.py").equals(bench(envs="world.py"))
    write("n", 2)
    assert bench(envs="world.py")["mean_return"][0] == 2


def test_a_file_that_compiled_code_opens_counts():
    import pygame

    width = "__import__('pygame').image.load(str(HERE / 'pictures' / f'{steps}.bmp')).get_width()"
    plug_in("agent.py", AGENT.format(width))
    Path("pictures").mkdir()
    for number in (1, 2):
        pygame.image.save(pygame.Surface((number, 1)), "pictures/1.bmp")
        table = bench(agents="agent.py")
        assert table["mean_return"][0] == number
    assert bench(agents="agent.py").equals(table)


def test_an_installed_distribution_counts_by_its_version_and_a_file_beside_it_by_its_contents():
    sys.path.append(str(Path("library").absolute()))
    plug_in("agent.py", AGENT.format("importlib.import_module('tool').N + int(open('library/mine').read())"))
    write("library/tool-1.dist-info/RECORD", "tool.py,,")
    for version, mine in ((1, 0), (2, 0), (2, 1)):
        write("library/tool-1.dist-info/METADATA", f"Name: tool\nVersion: {version}")
        write("library/tool.py", f"N = {version}")
        write("library/mine", mine)
        assert bench(agents="agent.py")["mean_return"][0] == version + mine


def test_a_folder_from_the_first_release_can_be_extended(root):
    shutil.copytree(root / "tests/saved/1/benchmark", "out")
    bench(envs="cliff", agents="value-iteration")
    assert rl.read_results("out", everything=True)["exact_return"].tolist() == [-13, -13]


def test_all_of_our_files_count_in_any_folder():
    digests = set()
    for name in ("a/cli/one.py", "a/worlds/viewer/two.py", "a/worlds/map.txt"):
        write(name, 1)
        digests.add(jobs.source_digest.__wrapped__(Path("a")))
    write("a/__pycache__/one.pyc", 1)
    digests.add(jobs.source_digest.__wrapped__(Path("a")))
    assert len(digests) == 3


def test_digests_see_inside_objects():
    class Slotted:
        __slots__ = ("n",)

    def things(n):
        slotted = Slotted()
        slotted.n = n
        shared = [n]
        for _ in range(60):
            shared = [shared, shared]
        cycle = [n]
        cycle.append(cycle)
        return slotted, shared, cycle, functools.cache(lambda: n), functools.partial(max, n), np.full(9999, n), {n, "a"}

    for one, same, other in zip(things(1), things(1), things(2), strict=True):
        assert digest(one) == digest(same) != digest(other)


def test_a_model_has_the_same_digest_once_it_has_been_used():
    model = rl.problems.gambler()
    before = digest(model)
    rl.evaluate(rl.train("value-iteration", rl.make(model)), rl.make(model), 1)
    assert digest(model) == before


def test_sizes_lines_and_reads_through_a_descriptor_count_and_outlast_a_touch():
    folder = "os.open('d', os.O_RDONLY)"
    reads = [
        "os.path.getsize('d/n')",
        "Path('d/n').stat().st_size",
        "os.stat(path='d/n')[6]",
        "next(os.scandir('d')).stat().st_size",
        "__import__('linecache').getline('d/n', 1)[0]",
        "open(__import__('shutil').copy2('d/n', 'copy')).read(1)",
    ]
    if os.open in os.supports_dir_fd:
        reads += [f"os.read(os.open('n', os.O_RDONLY, dir_fd={folder}), 1)", f"os.stat('n', dir_fd={folder}).st_size"]
    agents = [plug_in(f"agent{n}.py", AGENT.format(read)) for n, read in enumerate(reads)]
    write("copy", "")
    for number in (1, 2):
        write("d/n", str(number) * number)
        table = bench(agents=agents, jobs=2)
        assert table["mean_return"].eq(number).all()
    os.utime("d/n", (0, 0))
    assert bench(agents=agents, jobs=2).equals(table)


def test_a_time_counts_once_it_is_looked_at():
    reads = [
        "max(glob.glob('d/*'), key=os.path.getmtime)[-1]",
        "max(os.scandir('d'), key=lambda entry: entry.stat().st_mtime_ns).name",
    ]
    agents = [plug_in(f"agent{n}.py", AGENT.format(read)) for n, read in enumerate(reads)]
    write("d/1", "")
    write("d/2", "")
    for number in (1, 2):
        os.utime(f"d/{number}", (3e9 + number, 3e9 + number))
        table = bench(agents=agents, jobs=2)
        assert table["mean_return"].eq(number).all()
    assert bench(agents=agents, jobs=2).equals(table)


def test_a_database_attached_by_a_parameter_is_read_afresh():
    read = "sqlite3.connect('').execute('attach ? as x', ['n.db']).execute('select n from t').fetchone()[0]"
    plug_in("agent.py", AGENT.format(read))
    for number in (1, 2):
        with contextlib.closing(sqlite3.connect("n.db")) as database:
            database.executescript(f"drop table if exists t; create table t as select {number} as n")
        assert bench(agents="agent.py")["mean_return"][0] == number


def test_a_variable_that_a_plug_in_sets_as_it_loads_does_not_prevent_reuse(monkeypatch):
    """The first workers start before it is loaded."""
    monkeypatch.setenv("ARM", "")
    monkeypatch.delenv("ARM")
    agent = plug_in("mine.py", "os.environ.setdefault('ARM', '2')\n" + AGENT.format("os.environ['ARM']"))
    assert bench(agents=agent)["run"].equals(bench(agents=agent)["run"])
