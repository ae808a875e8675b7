from pathlib import Path

import rltoolkit as rl
from rltoolkit.files import plugins


def test_plug_ins_with_helpers_of_one_name_stay_apart():
    for folder, reward in (("a", 1), ("b", 2), ("a", 3)):
        Path(folder).mkdir(exist_ok=True)
        Path(f"{folder}/helper.py").write_text(f"REWARD = {reward}")
        Path(f"{folder}/world.py").write_text(
            "import rltoolkit as rl, helper\ndef make(): return rl.MDP([[[1]]], [helper.REWARD], 0)"
        )
        assert rl.solve(rl.to_mdp(rl.make(f"{folder}/world.py"))).values.tolist() == [reward]


def test_the_sources_of_a_plug_in_follow_packages_and_relative_imports():
    Path("parts").mkdir()
    files = {
        "world.py": "import json, parts.rules",
        "parts/__init__.py": "",
        "parts/rules.py": "from . import prices",
        "parts/prices.py": "",
    }
    for name, code in {**files, "parts/unused.py": ""}.items():
        Path(name).write_text(code)
    assert plugins.sources(Path("world.py")) == [Path(name).resolve() for name in files]
