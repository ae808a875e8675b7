import csv
from pathlib import Path

import pytest

import rltoolkit as rl
from rltoolkit.worlds.grid import building

MAP = ". . 0.5\n. # -1\nS . ."


TABLE = """state,action,next state,probability,reward,terminated
café,stay,café,0.75,-1.5,
café,stay,home,0.25,2,true
café,walk,park,1,-0.5,
park,walk,home,1,3,true"""


def save(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def values(source, **options):
    return rl.solve(rl.to_mdp(rl.make(source, **options))).values.tolist()


AS_SAVED = {
    "utf-8 with a mark": lambda text: (text, "utf-8-sig"),
    "utf-16": lambda text: (text, "utf-16"),
    "ansi": lambda text: (text, "cp1252"),
    "windows line ends": lambda text: (text.replace("\n", "\r\n"), "utf-8"),
    "stray space": lambda text: ("\n\n" + text.replace("\n", "  \n\n") + "\n \n", "utf-8"),
    "typographic minus": lambda text: (text.replace("-", "−"), "utf-8"),
    "other case": lambda text: (text.swapcase(), "utf-8"),
}


@pytest.mark.parametrize("way", AS_SAVED)
@pytest.mark.parametrize(
    ("name", "text"), [("a.txt", MAP), ("a.csv", TABLE), ("a.toml", f'step_reward = -0.1\nmap = """\n{MAP}"""')]
)
def test_a_file_as_people_save_it(name, text, way):
    expected = values(save(name, text))
    assert values(save(name, *AS_SAVED[way](text))) == expected


@pytest.mark.parametrize(
    "text",
    [
        ",,0.5\n,#,-1\nS,,",
        ";;0,5\n;#;-1\nS;;",
        "\t\t0.5\n\t#\t-1\nS\t\t",
        'sep=,\n"","","0.5"\nF,"#",-1\ns,.,.',
        "  .  .  +.5\t\n  .  #  -1\n  S  .  .",
    ],
)
def test_a_map_from_a_spreadsheet(text):
    assert values(save("a.csv", text)) == values("gridworld", map=MAP)


def test_a_line_of_separators_is_a_free_row():
    assert values("gridworld", map="S,1\n,\n\n,G") == values("gridworld", map="S1\n..\n.G")


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t"),
        "My model, by state and action\n\n" + TABLE,
        TABLE.replace("0.75", "75%")
        .replace("0.25", "1/4")
        .replace("next state", "Next_State")
        .replace("park,walk", "Park , walk"),
    ],
)
def test_a_table_from_a_spreadsheet(text):
    assert values(save("a.csv", text)) == values(save("b.csv", TABLE))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "S . .\n\n. .", "line 3, column 3: the row has 2 cells, not 3"),
        ("a.txt", "S.\n.X", "line 2, column 2: unknown symbol 'X'"),
        ("a.txt", "S.10", "line 1, column 3: '10' may be one cell or two"),
        ("a.txt", "S\t1,000", "line 1, column 2: '1,000' may be a decimal or over a thousand"),
        ("a.txt", "S nan", "unknown symbol"),
        ("a.txt", "\n", "is empty"),
        ("a.txt", "##", "no free cell"),
        (
            "a.toml",
            'slip = 0\ngoal = [5, 0]\nmap = "S.."',
            "line 2, column 1: The goal at row 5, column 0 is off the map",
        ),
        ("a.toml", 'slip = 0\nmap = """\nS.\n.?"""', "line 4, column 2: unknown symbol"),
        ("a.toml", 'slipp = 0\nmap = "S.."', "Did you mean 'slip'"),
        ("a.map", "type octile\nheight 99999\nwidth 99999\nmap\n.", "the limit is"),
        ("a.csv", TABLE.replace("0.75", "0.7"), r"line 2, column 4 \(probability\).*lines 2, 3.*add up to 0.95"),
        ("a.csv", TABLE.replace("walk,park", "walk,prak"), "line 4, column 3.*Did you mean 'park'"),
        ("a.csv", TABLE.replace("0.25", "0,25"), "line 3, column 7: the row has 7 cells"),
        ("a.csv", TABLE.replace(",3,", ",x,"), "line 5, column 5.*expected a number"),
        ("a.csv", TABLE.replace("reward", "rewrd"), "no column 'reward'.*probability, rewrd"),
        ("a.py", "def make():\n    return 1 / 0", "a.py, line 2: ZeroDivisionError.*\n    return 1 / 0"),
        ("a.py", "def make(:", "a.py, line 1: SyntaxError"),
        ("a.py", "x = 1", "must define a function named make"),
    ],
)
def test_a_wrong_file_gives_its_place_and_cause(name, text, message):
    with pytest.raises(rl.InputError, match=message) as caught:
        rl.make(save(name, text))
    assert name in str(caught.value)


def test_a_moving_ai_map_is_a_shortest_path_problem():
    save("a.map", "type octile\nheight 3\nwidth 4\nmap\n..@.\n.T@.\n..@@\n")
    assert values("a.map", goal=(2, 1))[:4] == [-3, -4, 0, float("-inf")]
    with pytest.raises(rl.InputError, match="--set goal="):
        rl.make("a.map")


@pytest.mark.parametrize(
    "name", ["gridworld", "gridworld-4x4", "gridworld-5x5", "cliff", "windy", "four-rooms", "maze", "column"]
)
def test_a_saved_world_reads_back(name):
    env = rl.make("gridworld", map="-2.5\n.\nS\n+10") if name == "column" else rl.make(name)
    building.save_world(env.unwrapped.grid, Path("saved.toml"))
    assert values("saved.toml") == values(env)


def test_a_solution_goes_back_under_its_names_and_stays_text(cli):
    cli("solve", save("a.csv", TABLE.replace("park", "=1+1")), "--discount", 1, "--out", "policy.csv")
    rows = list(csv.reader(Path("policy.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [
        ["state", "action", "value"],
        ["café", "walk", "2.5"],
        ["'=1+1", "walk", "3.0"],
        ["home", "", "0.0"],
    ]
    assert "already exists" in cli("solve", "a.csv", "--out", "policy.csv", code=2).err


def test_a_written_policy_keeps_its_locale_and_every_step_and_can_be_played(cli):
    rows = [
        "State;Action;Next state;Prob.;Reward",
        "young;cut;young;1;1,50 €",
        ";wait;old;1;0",
        "old;cut;young;1;5",
        ";wait;old;1;0",
    ]
    cli("solve", save("a.csv", "\n".join(rows)), "--horizon", 3, "--discount", 0.5, "--out", "plan.csv")
    assert Path("plan.csv").read_text().splitlines()[:2] == [
        "state;action;value;action after 1;action after 2",
        "young;wait;2,875;wait;cut",
    ]
    assert rl.evaluate(rl.load("plan.csv", "a.csv"), "a.csv", 1, max_steps=3).mean == 6.5
