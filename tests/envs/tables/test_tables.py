"""Tables of transitions and policies that could be read in more than one way."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import rltoolkit as rl

HEADER = "state,action,next state,probability,reward"


def table(rows, header=HEADER, name="t.csv"):
    Path(name).write_text("\n".join([header, *rows.split(" / ")]), encoding="utf-8")
    return name


def model(path, **options):
    return rl.to_mdp(rl.make(path, discount=0.9, **options))


def shop(heading, no="", yes="true"):
    """Worth 50 if selling ends the episode, and 500 if not."""
    return table(f"good,run,good,1,1,{no} / good,sell,good,1,50,{yes}", f"{HEADER},{heading}")


def worth(path, **options):
    return pytest.approx(rl.solve(model(path, **options)).start_value, abs=1e-5)


@pytest.mark.parametrize(
    "heading",
    ["Terminated?", "is_terminal", "isDone", "terminated (y/n)", "Ends the episode", "GAME OVER", "Terminé", "Ende"],
)
def test_a_heading_that_means_the_end_is_read(heading):
    assert worth(shop(heading)) == 50


ANSWERS = ["FALSE TRUE", "n y", "0 1", "0.0 1.0", " x", "x ✓", "nein ja", "não sim", "Нет Да", "否 是", "- ✔️"]


@pytest.mark.parametrize("answers", ANSWERS)
def test_yes_and_no_as_people_write_them(answers):
    assert worth(shop("done", *answers.split(" "))) == 50


@pytest.mark.parametrize("answers", [*ANSWERS, " *", "go end", "no ture", "1 1"])
@pytest.mark.parametrize("heading", ["not done", "!done", "done (0 = yes)", "truncated", "available", "konec"])
def test_any_other_yes_or_no_column_is_asked_about(heading, answers):
    path = shop(heading, *answers.split(" "))
    with pytest.raises(rl.InputError, match=r"--set terminated=.*--set ignore=") as caught:
        model(path)
    assert heading in str(caught.value)
    assert worth(path, ignore=heading) == 500


@pytest.mark.parametrize(
    "column",
    [
        ("still alive", "alive", "dead"),
        ("status", "in play", "out"),
        ("hali", "", "kwisha"),
        ("flag", "0", "-1"),
        ("end code", "3", "7"),
        ("note", "", "game ends"),
    ],
)
def test_a_column_that_may_be_about_ends_is_asked_about(column):
    with pytest.raises(rl.InputError, match=r"write true in those rows.*ignore="):
        model(shop(*column))
    assert worth(shop(*column), ignore=column[0]) == 500


def test_answers_in_an_unknown_language_under_a_question():
    with pytest.raises(rl.InputError, match="ignore="):
        model(shop("mwisho?", "hapana", "ndiyo"))


@pytest.mark.parametrize("heading", ["sold out", "sold, or not"])
def test_the_suggested_option_settles_it(cli, heading):
    path = shop(f'"{heading}"')
    suggestion = cli("solve", path, code=2).err.partition("pass ")[2].partition(". If")[0]
    assert '"start_value": 50.0' in cli("solve", path, "--discount", 0.9, "--json", *shlex.split(suggestion)).out


def test_two_columns_of_ends_must_agree():
    assert worth(shop("terminated,done", "0,no", "1,yes")) == 50
    path = shop("terminated,done,truncated", "0,yes,1", "1,yes,0")
    with pytest.raises(rl.InputError, match=r"column 7 \(done\).*not the same"):
        model(path)
    assert worth(path, ignore="done,8") == 50


def test_other_columns_are_left_alone():
    assert worth(shop("note,unit,hours,spare", "as usual,€,1,", ",€,2,")) == 500
    assert worth(table("0,good,run,good,1,1 / 1,good,sell,good,1,50", f",{HEADER}")) == 500


EITHER = "a,up,A,1,-100 / a,wait,a,1,0 / A,reap,A,1,10"


@pytest.mark.parametrize("rows", [EITHER, EITHER.replace("a,", "low,").replace("A,", "LOW,")])
def test_states_that_may_be_one_or_two_are_asked_about(rows):
    with pytest.raises(rl.InputError, match=r"differ only in letter case.*match_case=true"):
        model(table(rows))
    assert worth("t.csv", match_case=True) == 0
    assert worth("t.csv", match_case=False) == 100


@pytest.mark.parametrize(
    ("rows", "states", "actions"),
    [
        ("AA,go,Aa,1,0 / Aa,go,aa,1,0 / aa,go,aa,1,1", ["AA", "Aa", "aa"], ["go"]),
        ("s,r,s,1,1 / s,R,s,1,2", ["s"], ["r", "R"]),
        ("s,r,t,1,1 / t,R,s,1,2", ["s", "t"], ["r", "R"]),
        ("good,run,good,0.5,1 / Good,Run,GOOD,0.5,1", ["good"], ["run"]),
        ("a,go,B,1,0 / b,go,A,1,0", ["a", "b"], ["go"]),
        ("good,run,Worn,1,1 / worn,Run,GOOD,1,0", ["good", "worn"], ["run"]),
        ("good,run,worn,1,1 / worn,Run,worn,1,0 / Worn,mend,Good,1,0", ["good", "worn"], ["run", "mend"]),
    ],
)
def test_a_table_that_shows_whether_case_matters(rows, states, actions):
    mdp = model(table(rows))
    assert list(mdp.state_labels) == states
    assert list(mdp.action_labels) == actions


@pytest.mark.parametrize(
    ("rows", "options", "apart", "as_one"),
    [
        ("s,go,t,1,1 / t,go,T,1,5", {"terminal": "T"}, 5.5, 46),
        ("Bill,go,end,1,1 / bill,pay,end,1,5 / end,x,end,1,0", {}, 1, 5),
    ],
)
def test_names_are_not_merged_where_that_could_change_a_value(rows, options, apart, as_one):
    with pytest.raises(rl.InputError, match="match_case"):
        model(table(rows))
    assert worth("t.csv", match_case=False) == as_one
    assert worth("t.csv", match_case=True, **options) == apart


def test_a_terminal_state_does_not_swallow_its_namesake():
    path = table("g,wait,g,1,1 / g,go,G,1,50")
    with pytest.raises(rl.InputError, match="match_case"):
        model(path, terminal="G")
    assert worth(path, terminal="G", match_case=True) == 50


@pytest.mark.parametrize("seed", range(20))
def test_names_that_differ_in_case_give_the_values_of_plain_ones_or_an_error(seed):
    rng = np.random.default_rng(seed)
    outcomes = [
        (state, action, rng.integers(4), rng.integers(10))
        for state in range(4)
        for action in rng.choice(4, rng.integers(1, 3), replace=False)
    ]

    def values(states, actions, **options):
        rows = " / ".join(f"{states[s]},{actions[a]},{states[after]},1,{reward}" for s, a, after, reward in outcomes)
        return rl.solve(model(table(rows), **options)).values.tolist()

    try:
        found = values("aAbB", "rRlL")
    except rl.InputError:
        found = values("aAbB", "rRlL", match_case=True)
    assert found == values("abcd", "wxyz")


def played(rows, world, header="state,action"):
    agent = rl.load(table(rows, header, "policy.csv"), world)
    return agent.predict(np.arange(2))[0].tolist()


def test_a_policy_keeps_names_apart_that_differ_in_case():
    world = table("ab,r,AB,1,0 / ab,R,AB,1,1 / AB,r,ab,1,1 / AB,R,ab,1,0")
    assert played("AB,r / ab,R", world) == [1, 0]
    with pytest.raises(rl.InputError, match="'Ab' may be the state 'ab' or 'AB'"):
        played("Ab,r / ab,R", world)


def test_a_policy_in_another_case_is_read_unless_it_contradicts_itself():
    world = table("a,stay,a,1,0 / a,go,b,1,1 / b,stay,b,1,0")
    assert played("A,GO / B,Stay", world) == [1, 0]
    with pytest.raises(rl.InputError, match=r"line 3.*an earlier row gives state 'a' another action"):
        played("a,go / A,stay / b,stay", world)


def test_the_steps_of_a_plan_are_taken_by_their_headings():
    world = table("s,one,s,1,1 / s,ten,s,1,10 / s,none,s,1,0")
    plan = table("s,none,one,ten", "state,action after 2,action,Action_After_1", "plan.csv")
    assert rl.evaluate(rl.load(plan, world), world, 1, max_steps=2).mean == 11


def test_a_point_is_not_a_decimal_mark_among_decimal_commas():
    with pytest.raises(rl.InputError, match=r"'1\.500' may be a decimal or over a thousand"):
        model(table('s,go,s,"0,5",1.500 / s,go,s,"0,5",2'))


@pytest.mark.parametrize(
    ("rows", "header", "options", "message"),
    [
        ("a,go,a,1,0", HEADER, {"match_case": "maybe"}, "match_case must be true or false"),
        ("a,go,a,1,0,0", f"{HEADER},cost", {}, "both a reward and a cost"),
        (",go,a,1,0", HEADER, {}, "line 2, column 1.*needs a name"),
        ("a,go,a,1,0 / a,stay,,1,0", HEADER, {}, "line 3, column 3.*needs a name"),
        ("a,go,a,-1,0 / a,go,a,2,0", HEADER, {}, "cannot be -1"),
        ("a,go,a,1,0,no / a,stay,a,1,0,soon", f"{HEADER},done", {}, "line 3.*expected true or false, not 'soon'"),
        ("a,go,a,1,0", HEADER, {"start": "b"}, "Unknown start 'b'"),
    ],
)
def test_a_bad_table_names_its_cause(rows, header, options, message):
    with pytest.raises(rl.InputError, match=message):
        model(table(rows, header), **options)


def test_an_end_needs_no_next_state():
    assert rl.solve(model(table("a,go,,1,5,yes", f"{HEADER},done"))).values.tolist() == [5]
