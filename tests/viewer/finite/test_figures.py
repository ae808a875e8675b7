"""What `rl.plots` says of finite worlds, read back from Matplotlib's own artists."""

import collections
import dataclasses
import enum
import io

import gymnasium as gym
import numpy as np
import pytest
from matplotlib import pyplot

import rltoolkit as rl
from rltoolkit.drawing import style

MOVES = {"N": (0, 1), "S": (0, -1), "E": (1, 0), "W": (-1, 0)}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def solved(world):
    return rl.solve(rl.to_mdp(rl.make(world)))


def numbers(ax):
    """(x, y) -> the number written there."""
    words = {text.get_position(): text.get_text().replace("−", "-") for text in ax.texts}
    return {tuple(np.round(place, 6).tolist()): float(one) for place, one in words.items() if one[-1:].isdigit()}


def arrows(ax):
    """(x, y, right, up) for each arrow, as it points on the page."""
    found = set()
    for line in ax.lines:
        if not isinstance(line.get_marker(), str):
            tip = line.get_marker().vertices[0]
            found |= {(round(x), round(y), *np.sign(tip.round(6)).tolist()) for x, y in line.get_xydata().tolist()}
    return found


def colour_at(ax, x, y):
    [image] = ax.images
    left, right, bottom, top = image.get_extent()
    rows, columns, _ = image.get_array().shape
    return tuple(image.get_array()[int((top - y) / (top - bottom) * rows), int((x - left) / (right - left) * columns)])


def legend(ax):
    entries = zip(ax.get_legend().get_texts(), ax.get_legend().get_patches(), strict=True)
    return {text.get_text(): tuple(np.round(np.multiply(patch.get_facecolor()[:3], 255))) for text, patch in entries}


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_a_lake_of_any_shape_has_its_values_and_arrows_in_their_cells():
    env = gym.make("FrozenLake-v1", desc=["SFFHF", "FHFFG"], is_slippery=False)
    solution = rl.solve(rl.to_mdp(env, discount=0.5))
    ax = rl.plots.values(solution, env)
    steps_to_go = {(0, 0): 5, (1, 0): 4, (2, 0): 3, (4, 0): 1, (0, 1): 6, (2, 1): 2, (3, 1): 1}
    assert numbers(ax) == pytest.approx({cell: 0.5 ** (steps - 1) for cell, steps in steps_to_go.items()}, abs=0.006)
    east, north, south = (1, 0), (0, 1), (0, -1)
    expected = {
        (0, 0, *east),
        (1, 0, *east),
        (2, 0, *south),
        (4, 0, *south),
        (0, 1, *north),
        (2, 1, *east),
        (3, 1, *east),
    }
    assert arrows(ax) == arrows(rl.plots.policy(solution, env)) == arrows(rl.plots.values(solution)) == expected
    assert ax.yaxis_inverted()
    assert colour_at(ax, 4, 1) == style.GREEN


def test_the_cliff_is_not_given_values():
    ax = rl.plots.values(solved("CliffWalking-v1"), "CliffWalking-v1")
    assert {(x, y) for x, y, _, _ in arrows(ax) if y == 3} == {(0, 3)}
    assert "C cliff" in legend(ax)


def test_taxis_slices_can_be_chosen_or_all_shown():
    env = gym.make("Taxi-v4")
    encode = env.unwrapped.encode
    solution = rl.solve(rl.to_mdp(env))
    for at in (encode(3, 1, 2, 0), {"passenger": "at Y", "Destination": 0}):
        ax = rl.plots.values(solution, env, at=at)
        expected = {(column, row): solution.values[encode(row, column, 2, 0)] for row, column in np.ndindex(5, 5)}
        assert numbers(ax) == pytest.approx(expected, abs=0.051)
        assert [round(text.get_position()[1]) for text in ax.texts if text.get_text() == "pick up"] == [4]
    walls = ax.lines[-1].get_xydata().reshape(-1, 3, 2)[:, :2].mean(axis=1)
    assert set(map(tuple, walls.round(6).tolist())) == {(1.5, 0), (1.5, 1), (0.5, 3), (0.5, 4), (2.5, 3), (2.5, 4)}
    aboard = rl.plots.policy(solution, env, at={"Passenger": "aboard"}).child_axes
    assert [panel.get_title() for panel in aboard] == [f"Destination: {stand}" for stand in "RGYB"]
    assert len(rl.plots.policy(solution, env, at="all").child_axes) == 16
    turned = rl.plots.values(solution, env, axes="passenger, 3", at={"Row": 1, "Column": 2})
    expected = {rest: solution.values[encode(1, 2, *rest)] for rest in np.ndindex(5, 4) if rest[0] != rest[1]}
    assert numbers(turned) == pytest.approx(expected, abs=0.051)
    assert rl.show(solution, env, seed=3, layer="policy").crop((0, 0, 720, 30)) == rl.show(
        solution, env, layer="policy"
    ).crop((0, 0, 720, 30))


@pytest.mark.parametrize(
    ("world", "at", "message"),
    [
        ("Taxi-v4", {"Pasenger": 0}, "Passenger"),
        ("Taxi-v4", {"Passenger": 9}, "level"),
        ("Taxi-v4", 0, "No action"),
        ("Taxi-v4", 500, "not in"),
        ("Taxi-v4", "every", "not"),
        ("forest", 0, "one figure"),
        ("gridworld", 0, "none"),
    ],
)
def test_a_slice_that_does_not_exist_is_refused(world, at, message):
    for draw in (rl.plots.values, rl.show):
        with pytest.raises(rl.InputError, match=message):
            draw(solved(world), world, at=at)


def test_only_a_solution_can_do_without_its_world():
    with pytest.raises(rl.InputError, match="world too"):
        rl.plots.values(np.zeros(3))
    assert rl.plots.values(np.array([0.5, 2, 4]), rl.problems.forest()).lines[0].get_ydata().tolist() == [0.5, 2, 4]


def test_amounts_are_written_on_a_heat_map_with_its_titles_and_a_colour_bar():
    solution = rl.solve(rl.problems.car_rental(capacity=6, max_move=2, requests=(1, 4)))
    ax = rl.plots.policy(solution)
    assert numbers(ax) == {(second, first): solution.action((first, second)) for first, second in np.ndindex(7, 7)}
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("Cars at the first lot", "Cars at the second lot")
    assert ax.figure.axes[1].get_ylabel() == "Cars moved to the second lot"


def test_gymnasiums_blackjack_gets_a_panel_for_each_kind_of_ace_and_only_the_hands_that_occur():
    class SticksOn17(rl.Agent):
        def predict(self, observation, state=None, episode_start=None, deterministic=True):
            total, _, ace = observation
            return (total < 17 + 2 * ace).astype(int), None

    env = gym.make("Blackjack-v1")
    ax = rl.plots.policy(SticksOn17(env.observation_space, env.action_space), env)
    hard, soft = ax.child_axes
    colours = legend(ax)
    assert (hard.get_title(), soft.get_title(), hard.get_ylim()) == ("Usable ace: no", "Usable ace: yes", (3.5, 21.5))
    assert [colour_at(hard, 1, total) for total in (16, 17)] == [colours["hit"], colours["stick"]]
    assert [colour_at(soft, 10, total) for total in (11, 18, 19)] == [
        colours[name] for name in ("no such state", "hit", "stick")
    ]
    assert "natural" in ticks(rl.plots.values(solved("blackjack")).child_axes[0].yaxis)


@pytest.mark.parametrize("label", [lambda x, y: (x, y), lambda x, y: (-y, x), lambda x, y: (y, -x)])
def test_a_users_map_is_turned_so_that_north_is_up(label):
    places = {label(x, y): (x, y) for x, y in np.ndindex(4, 3)}

    def step(state, action):
        x, y = np.clip(np.add(places[state], MOVES[action]), 0, (3, 2)).tolist()
        return [(1, label(x, y), 1, (x, y) == (3, 2))]

    mdp = rl.MDP.from_function(step, start=label(0, 0), actions=list(MOVES), minimize=True, discount=1)
    ax = rl.plots.values(rl.solve(mdp))
    written = numbers(ax)
    on_page = sorted(written, key=lambda place: ax.transData.transform(place).round().tolist())
    assert [written[place] for place in on_page] == [5 - x - y for x, y in np.ndindex(4, 3)][:-1]
    assert {(right, up) for _, _, right, up in arrows(ax)} == {(1, 0), (0, 1)}
    assert "costs" in ax.get_title()
    assert colour_at(ax, *on_page[0]) == style.HEAT[0]


def test_fields_give_titles_and_an_odd_label_goes_in_the_legend():
    weather = enum.Enum("Weather", "SUN RAIN")
    for kind in (
        collections.namedtuple("Rover", "battery_level sky"),
        dataclasses.make_dataclass("Rover", ["battery_level", "sky"], frozen=True),
    ):

        def step(state, action, kind=kind):
            if state == "$dead_$":
                return [(1, state, -1)]
            return [
                (0.5, kind(state.battery_level - 0.5, sky) if state.battery_level else "$dead_$", 0) for sky in weather
            ]

        ax = rl.plots.values(
            rl.solve(rl.MDP.from_function(step, start=kind(3, weather.SUN), actions=["go"], discount=0.5))
        )
        assert (ax.get_xlabel(), ax.get_ylabel(), ticks(ax.yaxis)) == ("Battery level", "Sky", ["SUN", "RAIN"])
        assert numbers(ax)[0.5, 1] == -0.5
        assert "In $dead_$: −2.00" in legend(ax)
        ax.figure.savefig(io.BytesIO(), format="svg")


def test_a_curve_keeps_a_lone_spike_among_many_states_and_marks_infinite_values():
    values = np.full(200_000, 0.5)
    values[123_457] = 9
    line = rl.plots.values(values, rl.problems.forest(len(values))).lines[0]
    assert len(line.get_ydata()) < 5000
    assert line.get_xdata()[line.get_ydata() == 9] == pytest.approx([123_457], abs=500)
    trap = rl.MDP.from_function(
        lambda state, _: [(1, state, -1, state < 2)], start={0: 0.5, 2: 0.5}, actions="a", discount=1
    )
    ax = rl.plots.values(rl.solve(trap))
    assert list(legend(ax)) == ["infinite"]
    assert [2, ax.get_ylim()[0]] in [point for line in ax.lines for point in line.get_xydata().tolist()]


def test_ties_are_shown_and_a_stochastic_policy_gets_its_probabilities():
    solution = rl.solve(rl.problems.gambler(goal=16), tolerance=1e-13)
    dots = {tuple(point) for line in rl.plots.policy(solution).lines for point in line.get_xydata().tolist()}
    assert {stake for capital, stake in dots if capital == 9} == {1, 7}
    soft = rl.solve(rl.problems.forest(), temperature=2)
    assert numbers(rl.plots.policy(soft)) == pytest.approx(dict(np.ndenumerate(soft.probabilities)), abs=0.006)


def test_a_graph_has_the_outcomes_of_the_chosen_actions_and_no_words_on_each_other():
    table = {
        "awake": {"work": [(0.25, "awake", 2), (0.75, "tired", 2)], "rest": [(1, "awake", 0)]},
        "tired": {"work": [(1, "tired", -5)], "rest": [(0.6, "awake", 0), (0.399, "ill", 0), (0.001, "ill", 0, True)]},
        "ill": {"rest": [(0.999, "tired", 0), (0.001, "ill", 0)]},
    }
    mdp = rl.MDP.from_function(
        lambda state, action: table[state][action], start="awake", actions=lambda state: table[state]
    )
    ax = rl.plots.policy(rl.solve(mdp))
    words = [text for text in ax.texts if text.get_text()]
    assert {text.get_text() for text in words if "%" in text.get_text()} == {
        "work 75%",
        "25%",
        "rest 60%",
        "40%",
        "0.1%",
        "rest 99.9%",
    }
    assert "(end)" in [text.get_text() for text in words]
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent().shrunk(0.9, 0.8) for text in words]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_many_names_go_down_the_side_on_the_axes_that_are_given():
    names = [f"town {number}" for number in range(20)]
    solution = rl.solve(rl.problems.garnet(20).replace(state_labels=names))
    _, (_, given) = pyplot.subplots(1, 2, figsize=(9, 6))
    assert rl.plots.values(solution, ax=given) is given
    assert ticks(given.yaxis) == names
    assert given.lines[-1].get_xydata().tolist() == [[value, place] for place, value in enumerate(solution.values)]


def test_many_flags_are_listed_since_no_two_of_them_say_much():
    flags = list(np.ndindex((2,) * 6))
    solution = rl.solve(rl.problems.garnet(64).replace(state_labels=flags))
    assert rl.plots.values(solution).lines[0].get_ydata().tolist() == solution.values.tolist()
    assert rl.plots.values(solution, axes=(0, 5)).get_title().endswith("at (0, 0, 0, 0)")
