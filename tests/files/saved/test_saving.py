import base64
import dataclasses
import importlib.util
import inspect
import io
import json
import pickle
import pkgutil
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.linear_model import Ridge

import rltoolkit as rl
from rltoolkit.files.saved import archive, format_1, lasting_names, pickles, schema

SAVED = Path(__file__).parents[2] / "saved"
_spec = importlib.util.spec_from_file_location("make_fixtures", SAVED / "make.py")
make = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(make)

FILES = sorted(SAVED.glob("*/*.rlt"))
RECORDS = {
    index.with_name(f"{name}.rlt"): record
    for index in sorted(SAVED.glob("*/answers.json"))
    for name, record in json.loads(index.read_text()).items()
}


def short(path):
    return f"{path.parent.name}/{path.stem}"


def contents(path):
    with zipfile.ZipFile(path) as file:
        return file.read("contents.json").decode()


def parts(path, suffix):
    with zipfile.ZipFile(path) as file:
        return [file.read(name) for name in file.namelist() if name.endswith(suffix)]


def write(value, version=schema.VERSION, **extra):
    with zipfile.ZipFile("made.rlt", "w") as file:
        file.writestr("contents.json", json.dumps({"version": version, "value": value}))
        for name, data in extra.items():
            file.writestr(name, data)
    return "made.rlt"


def open_recorded(path):
    record = RECORDS[path]
    if not record["needs"].items() <= make.versions().items():
        pytest.skip(f"Its pickles need {record['needs']}")
    return rl.load(path, trust=record["trust"])


def assert_answers(thing, record):
    found = make.answers(thing, record["observations"])
    for name, expected in record["answers"].items():
        assert found[name] == pytest.approx(expected, rel=1e-5, abs=1e-6), name


@pytest.mark.parametrize("path", RECORDS, ids=short)
def test_a_fixture_answers_as_it_did_and_again_once_saved_in_the_present_format(path):
    open_recorded(path).save("again.rlt")
    assert json.loads(contents("again.rlt"))["version"] == schema.VERSION
    assert_answers(open_recorded(path), RECORDS[path])
    assert_answers(rl.load("again.rlt", trust=RECORDS[path]["trust"]), RECORDS[path])


@pytest.mark.parametrize("path", [path for path in FILES if path not in RECORDS], ids=short)
def test_the_other_fixtures_open_without_trust(path):
    assert isinstance(rl.load(path), rl.Agent | rl.Simulator)


@pytest.mark.parametrize("path", [path for path, record in RECORDS.items() if record["trust"]], ids=short)
def test_a_fixture_with_code_needs_trust(path):
    with pytest.raises(rl.InputError, match="--trust"):
        rl.load(path)


def test_the_fixtures_hold_all_35_kinds_of_format_1():
    held = {kind for path in SAVED.glob("1/*.rlt") for kind in re.findall(r'"kind": "(\w+)"', contents(path))}
    assert held == set(format_1.TAGS)
    assert len(held) == 35


def test_the_fixtures_of_format_2_hold_what_the_named_agents_save():
    held = {tag for path in SAVED.glob("2/*.rlt") for tag in re.findall(r'"tag": "([\w-]+)"', contents(path))}
    assert {"table-agent", "continuous-agent", "planned-agent", "random-agent", "sb3-agent"} <= held


def test_fixtures_of_the_present_format_can_be_made():
    make.make(Path("new"), {name: make.CASES[name] for name in ("timed", "hinges")})
    for name, record in json.loads(Path("new/answers.json").read_text()).items():
        assert_answers(rl.load(f"new/{name}.rlt"), record)


@pytest.mark.parametrize("tag", schema.KINDS)
def test_the_schema_stores_every_field_and_names_nothing_that_is_gone(tag):
    kind = schema.KINDS[tag]
    owner = kind.resolve()
    assert schema.tag_of(owner) == tag, "`home` must be the module that defines the class"
    assert not kind.unlisted(), f"Add these to {tag!r} in schema.KINDS"
    assert len(set(kind.fields.values())) == len(kind.fields)
    assert all(callable(getattr(owner, method)) for method in kind.methods.values())
    if kind.maker:
        assert callable(pkgutil.resolve_name(f"rltoolkit.{kind.maker}"))
        declared = inspect.get_annotations(owner)
        assert all(attribute in declared or hasattr(owner, attribute) for attribute in kind.fields.values())
    else:
        assert set(kind.fields.values()) <= set(inspect.signature(owner).parameters)


def test_a_field_that_the_schema_lacks_is_noticed_and_not_lost(monkeypatch):
    kind = dataclasses.replace(schema.KINDS["box-termination"], fields=schema.stored("low"))
    assert kind.unlisted() == ["high"]
    assert kind.make(kind.take_apart(kind.make({"low": 1, "high": 2}))).high == 2


@pytest.mark.parametrize("name", [*lasting_names.NAMES, *format_1.PICKLED_CLASSES])
def test_every_lasting_name_resolves(name):
    thing = lasting_names.resolve(name)
    assert pickles.loads(pickles.dumps(thing)) is thing


def test_every_public_name_has_a_lasting_one():
    assert [name for name in rl.__all__ if lasting_names.name_of(getattr(rl, name)) is None] == []


@pytest.mark.parametrize("path", [path for path, record in RECORDS.items() if record["trust"]], ids=short)
def test_no_pickle_depends_on_where_a_thing_happens_to_be(path, monkeypatch):
    asked, real = set(), lasting_names.resolve
    monkeypatch.setattr(lasting_names, "resolve", lambda name: asked.add(name) or real(name))
    open_recorded(path).save("again.rlt")
    rl.load("again.rlt", trust=True)
    heads = {re.sub(r"(:[^.]+)\..*", r"\1", name) for name in asked}
    known = {*lasting_names.NAMES, *format_1.PICKLED_CLASSES, *(f"tag:{tag}" for tag in schema.KINDS)}
    assert heads <= known


def things_of_ours(holder):
    """Every instance of one of our classes that pickling `holder` would reach."""
    found = []

    class Finder(cloudpickle.Pickler):
        def reducer_override(self, thing):
            if type(thing).__module__.startswith("rltoolkit.") and hasattr(thing, "__dict__"):
                found.append(thing)
            return super().reducer_override(thing)

    Finder(io.BytesIO()).dump(holder)
    return found


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", [path for path in RECORDS if path.stem.startswith("plug-in-with")], ids=short)
def test_an_unpickled_thing_has_every_attribute_that_a_new_one_has(path):
    common = {}
    for new in things_of_ours(make.CASES[path.stem].make()):
        common[type(new)] = common.get(type(new), set(vars(new))) & set(vars(new))
    lacking = {
        f"{type(old).__name__}.{name}"
        for old in things_of_ours(open_recorded(path))
        for name in common.get(type(old), ())
        if name not in dir(old)
    }
    assert not lacking, "List these as renamed or added in lasting_names.NAMES"


def test_an_unpickled_mdp_has_the_rows_of_a_new_one():
    path = SAVED / "1" / "plug-in-with-worlds.rlt"
    old = open_recorded(path).inner.held
    new = make.CASES[path.stem].make().inner.held
    for name in ("grid_mdp", "lake_mdp"):
        for old_part, new_part in zip(old[name].rows, new[name].rows, strict=True):
            assert old_part == pytest.approx(new_part)


def test_labels_are_saved_and_matched_with_the_environment_that_is_given():
    def world(order):
        rewards = [{"left": [1, 0], "right": [0, 1]}[state] for state in order]
        return rl.to_env(rl.MDP(np.full((2, 2, 2), 0.5), rewards, 0.5, state_labels=order))

    rl.train("value-iteration", world(["left", "right"])).save("table.rlt")
    assert rl.load("table.rlt").predict(np.arange(2))[0].tolist() == [0, 1]
    assert rl.load("table.rlt", world(["right", "left"])).predict(np.arange(2))[0].tolist() == [1, 0]
    rl.train("a2c", world(["left", "right"]), steps=5).save("deep.rlt")
    rl.load("deep.rlt", world(["right", "left"]), trust=True).save("turned.rlt")
    turned = rl.load("turned.rlt", world(["right", "left"]), trust=True)
    assert turned.state_labels == ("right", "left")
    assert turned.model is turned.inner.model
    assert turned.predict(np.array([1, 0]))[0].tolist() == rl.load("deep.rlt", trust=True).policy_table().tolist()


def test_an_agent_from_format_1_counts_a_functions_states_in_the_order_found():
    agent = rl.load(SAVED / "1" / "from-function.rlt", make.ring())
    assert agent.predict(np.arange(3))[0].tolist() == [1, 0, 0]
    assert rl.evaluate(rl.load(SAVED / "1" / "from-function.rlt"), make.ring(), 1, max_steps=9).mean == 9


def test_an_agent_from_format_1_pairs_with_a_listed_world_by_place():
    path = SAVED / "1" / "labels-out-of-order.rlt"
    for agent in (rl.load(path), rl.load(path, make.backwards())):
        assert rl.evaluate(agent, make.backwards(), 1, max_steps=9).mean == 9
        assert rl.compare(rl.to_mdp(make.backwards()), agent).optimal


def test_an_agent_from_format_1_is_refused_under_a_wrapper_that_hides_new_numbers():
    path = SAVED / "1" / "under-a-wrapper.rlt"
    with pytest.raises(rl.InputError, match="Train it again"):
        rl.load(path, make.one_hot_ring(), trust=True)
    with pytest.raises(rl.InputError, match="Train it again"):
        rl.evaluate(rl.load(path, trust=True), make.one_hot_ring(), 1)
    in_order = rl.MDP.from_function(lambda state, action: [(1, (state + 1) % 3, 1)], start=0, actions=[0, 1])
    world = make.gym.wrappers.FlattenObservation(rl.make(in_order))
    assert rl.evaluate(rl.load(path, world, trust=True), world, 1, max_steps=9).mean == 9
    make.CASES["under-a-wrapper"].make().save("new.rlt")
    assert rl.load("new.rlt", make.one_hot_ring(), trust=True).name == "a2c"


def test_a_users_own_dataclass_opens_and_fits_its_world():
    make.CASES["plug-in-dataclass"].make().save("new.rlt")
    for agent in (rl.load("new.rlt", trust=True), open_recorded(SAVED / "1" / "plug-in-dataclass.rlt")):
        assert rl.evaluate(agent, make.ring(), 1, max_steps=9).mean == 9


def test_a_users_own_dataclass_from_format_1_fits_a_world_that_is_not_renumbered():
    agent = open_recorded(SAVED / "1" / "plug-in-dataclass.rlt")
    as_found = rl.MDP(np.eye(3)[[[1, 1], [2, 2], [0, 0]]], [[1, 0], [0, 1], [1, 0]], state_labels="abc")
    assert rl.evaluate(agent, as_found, 1, max_steps=9).mean == 9


@dataclasses.dataclass(frozen=True)
class Renamed:
    """Stands for the class that ends an episode outside a box, after a move, two renames and a new field."""

    floor: np.ndarray
    ceiling: np.ndarray
    notes: list = dataclasses.field(default_factory=list, compare=False)

    def __call__(self, states):
        return ((states < self.floor) | (states > self.ceiling)).any(axis=1)


def test_moving_and_renaming_changes_only_the_schema(monkeypatch):
    path = SAVED / "1" / "plug-in-with-continuous-things.rlt"
    open_recorded(path).save("pickled.rlt")
    rl.load(SAVED / "1" / "hinges.rlt").save("data.rlt")
    monkeypatch.setattr(Renamed, "__module__", "rltoolkit.core.errors")
    monkeypatch.setattr("rltoolkit.core.errors.Renamed", Renamed, raising=False)
    kind = schema.Kind("core.errors:Renamed", schema.stored(low="floor", high="ceiling"))
    monkeypatch.setitem(schema.KINDS, "box-termination", kind)
    monkeypatch.setitem(schema._TAGS, "rltoolkit.core.errors:Renamed", "box-termination")
    simulators = [rl.load(file) for file in (SAVED / "1" / "hinges.rlt", "data.rlt")]
    simulators += [rl.load(file, trust=True).inner.held["learned"] for file in (path, "pickled.rlt")]
    for simulator in simulators:
        ends = schema.KINDS["learned-step"].take_apart(simulator.step)["terminated"]
        assert (type(ends), ends.notes) == (Renamed, [])
        assert ends(np.array([[0, 0, 0, 0], [0, 0, 1, 0], [0, 0, -1, 0]])).sum() in (1, 2)


def test_an_attribute_of_a_class_outside_the_schema_can_be_renamed_or_added(monkeypatch):
    now = lasting_names.Now("rltoolkit:Counts", renamed={"tries": "visits"}, added={"notes": []})
    monkeypatch.setitem(lasting_names.NAMES, "finite.counts:Counts", now)
    counts = open_recorded(SAVED / "1" / "plug-in-with-finite-things.rlt").inner.held["counts"]
    assert (counts.visits.tolist(), counts.notes) == ([[0, 1], [0, 0]], [])


def test_code_that_names_a_folder_which_has_gone_still_opens():
    importing = b"ccloudpickle.cloudpickle\nsubimport\n(Vrltoolkit.gone\ntR."
    assert pickles.loads(importing) is rl
    with pytest.raises(rl.InputError, match="gone:helper, which this rltoolkit does not have"):
        pickles.loads(b"crltoolkit.gone\nhelper\n.")


def test_a_pickle_keeps_cycles_and_shared_objects():
    holder = SimpleNamespace(predict=print)
    holder.first = holder.second = rl.train(lambda env, steps, seed: holder, "gridworld")
    copy = pickles.loads(pickles.dumps(holder))
    assert copy.first is copy.second
    assert copy.first.inner is copy


def test_only_a_users_estimator_is_pickled():
    rl.LearnedSimulator.fit(rl.collect("CartPole-v1", 60, seed=0), regressor=Ridge()).save("fit.rlt")
    (part,) = parts("fit.rlt", ".pickle")
    assert b"rltoolkit" not in part
    assert [type(output.regressor_) for output in pickle.loads(part).estimators_] == [Ridge] * 4


@pytest.mark.parametrize("name", ["ppo", "dqn", "a2c-with-own-schedule", None])
def test_a_deep_agent_is_stored_as_its_own_zip_which_names_nothing_of_ours(name):
    agent = open_recorded(SAVED / "1" / f"{name}.rlt") if name else make.CASES["ppo"].make()
    agent.save("agent.rlt")
    assert not parts("agent.rlt", ".pickle")
    Path("model.zip").write_bytes(*parts("agent.rlt", ".zip"))
    settings = json.loads(*parts("model.zip", "data")).values()
    pickled = [base64.b64decode(one[":serialized:"]) for one in settings if ":serialized:" in str(one)]
    assert pickled
    assert not any(b"rltoolkit" in one for one in pickled)
    assert type(agent.model).load("model.zip").num_timesteps == agent.env_steps


def test_a_rate_from_format_1_is_where_its_training_left_it():
    assert open_recorded(SAVED / "1" / "ppo.rlt").model.learning_rate == pytest.approx(1e-3 * (1 - 1024 / 100_000))


def test_a_model_needs_trust_whatever_its_part_is_called():
    item = {"tag": "sb3-model", "fields": {"algorithm": "PPO", "zip": {"zip": "plain"}}}
    with pytest.raises(rl.InputError, match="--trust"):
        rl.load(write(item, plain=b""))


@pytest.mark.parametrize(
    ("value", "version", "message"),
    [
        (None, schema.VERSION + 1, "newer rltoolkit.*Upgrade"),
        ({"tag": "later-agent", "fields": {}}, 2, "'later-agent', which only a newer"),
        ({"tag": "random-agent", "fields": {}}, 2, "damaged"),
        ({"method": "simulator", "of": {"tag": "cart-pole", "fields": {}}}, 2, "damaged"),
        ({"pickle": "contents.json"}, 2, "damaged"),
        ({"range": [0, 3, 1]}, 2, "no agent, simulator or model"),
    ],
)
def test_a_strange_file_is_refused(value, version, message):
    with pytest.raises(rl.InputError, match=message):
        rl.load(write(value, version))


def test_the_migration_works_on_the_document():
    old = {"method": "observe", "of": {"kind": "Circles", "fields": {"count": 1}}}
    new = {"method": "observe", "of": {"tag": "angles-as-cos-sin", "fields": {"angle_count": 1}}}
    assert format_1.migrated([{"dict": {"kind": old}}]) == [{"dict": {"kind": new}}]


class OwnBox(spaces.Box):
    pass


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1, dtype=np.int32),
        spaces.MultiDiscrete([2, 3], np.int8, start=[1, 0]),
        spaces.Dict(picture=OwnBox(0, 255, (2, 2), np.uint8), rest=spaces.Tuple([spaces.MultiBinary(2)])),
    ],
)
def test_a_space_comes_back_equal(space):
    archive.save("space.rlt", "space", space, overwrite=False)
    assert archive.is_data(space)
    assert archive.load("space.rlt", trust=True, borrow=None) == space


def test_loading_imports_only_what_the_file_needs():
    code = f"import sys, rltoolkit as rl; rl.load({str(SAVED / '1' / 'random.rlt')!r}); print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not imported & {"torch", "stable_baselines3", "sklearn", "matplotlib", pickles.__name__}
