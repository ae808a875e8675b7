"""Finite worlds in the window."""

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium import spaces

import rltoolkit as rl
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.diagrams.graph import Graph, Node
from rltoolkit.drawing.diagrams.parts import Words
from rltoolkit.drawing.diagrams.ring import Edge


def drawn(view, size=(900, 640)):
    surface = pygame.Surface(size)
    view.draw(surface, 1.0)
    return surface


def fill_of(view, surface, state):
    """The commonest colour in a state's place."""
    pixels = pygame.surfarray.array3d(surface.subsurface(view.place_of(state))).reshape(-1, 3)
    colours, counts = np.unique(pixels, axis=0, return_counts=True)
    return tuple(colours[counts.argmax()].tolist())


def press(view, words, row=0):
    [button for buttons in view.buttons() for button in buttons if button.words == words][row].press()


class Shelves(gym.Env):
    """Has no model. Each step fills one shelf."""

    action_space = spaces.Discrete(2, start=3)
    observation_space = spaces.Dict(bread=spaces.Discrete(6, start=-2), milk=spaces.Discrete(4))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = {"bread": -2, "milk": int(self.np_random.integers(4))}
        return dict(self.stock), {}

    def step(self, action):
        self.stock = {"bread": self.stock["bread"] + 1, "milk": int(self.np_random.integers(4))}
        return dict(self.stock), float(action), self.stock["bread"] == 3, False, {}

    def axis_titles(self):
        return rl.Titles(action_names=["sell", "keep"])


@pytest.mark.parametrize("world", ["FrozenLake-v1", "Taxi-v4", "inventory", "blackjack", "envs/machine.csv", Shelves()])
def test_every_layer_shows_a_learner_in_training_and_each_state_is_where_it_is_said_to_be(open_desk, world, root):
    desk = open_desk("q-learning", root / world if "/" in str(world) else world, steps=2000)
    view = desk.view
    drawn(view)
    desk.lane.learn(60, None)
    current = rl.train("q-learning", desk.lane.env, steps=1).indexer.one(desk.lane.episode.steps[-1].observation)
    for layer in set(view.layers) - {"map"}:
        view.layer = layer
        drawn(view, (230, 150))
        surface = drawn(view)
        places = {state: view.place_of(state) for state in range(len(desk.lane.knowledge.values))}
        assert all(view.state_at(place.center) == state for state, place in places.items() if place)
        ring = pygame.surfarray.array3d(surface.subsurface(places[current].inflate(20, 20).clip(surface.get_rect())))
        assert (ring == style.AMBER).all(axis=2).sum() > 40
    assert view.state_at((0, 0)) is None


def test_a_world_with_no_model_names_its_axes_and_actions():
    ax = rl.plots.policy(rl.train("q-learning", Shelves(), steps=300, seed=0), Shelves())
    assert (ax.get_ylabel(), ax.get_ylim(), ax.get_xlabel()) == ("Bread", (-2.5, 3.5), "Milk")
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["sell", "keep"]


def test_the_window_has_the_colours_of_the_figure_until_a_scale_is_shared(open_desk):
    solution = rl.solve(rl.to_mdp(rl.make("FrozenLake-v1")))
    desk = open_desk(solution, "FrozenLake-v1")
    desk.stage.hurry()
    surface = drawn(desk.view)
    [image] = rl.plots.values(solution, "FrozenLake-v1").images
    assert [fill_of(desk.view, surface, state) for state in range(16)] == list(
        map(tuple, image.get_array().reshape(16, 3).tolist())
    )
    desk.lane.value_range = (0, 2 * solution.values[14])
    assert fill_of(desk.view, drawn(desk.view), 14) == pytest.approx(style.HEAT[3], abs=2)


def test_a_planner_and_a_learner_agree_that_values_are_costs(open_desk, root):
    desk = open_desk(["value-iteration", "q-learning"], root / "envs/machine.csv", steps=500)
    desk.stage.hurry()
    desk.look()
    for view in desk.stage.views:
        red, _, blue = fill_of(view, drawn(view), 0)
        assert view.own_range()[1] < 0
        assert red > blue


def test_what_a_learner_has_not_visited_is_grey(open_desk):
    desk = open_desk("q-learning", "CliffWalking-v1", steps=1000)
    desk.lane.learn(3, None)
    surface = drawn(desk.view)
    assert fill_of(desk.view, surface, 11) == style.UNTRIED != fill_of(desk.view, surface, 36)


def test_taxis_slice_follows_the_taxi_until_the_user_chooses(open_desk):
    desk = open_desk("value-iteration", "Taxi-v4")
    view = desk.view
    taxi = desk.lane.env.unwrapped

    def slices():
        drawn(view)
        return {tuple(taxi.decode(state))[2:] for state in range(500) if view.place_of(state)}

    desk.stage.hurry()
    desk.stage.next_episode()
    _, _, passenger, destination = taxi.decode(desk.lane.episode.steps[-1].observation)
    assert slices() == {(passenger, destination)}
    while tuple(taxi.decode(desk.lane.episode.steps[-1].observation))[2] != 4:
        desk.press("n")
    assert slices() == {(4, destination)}
    assert ("Last action", "pick up") in view.facts()
    press(view, "›", row=1)
    desk.press("n")
    assert slices() == {(4, (destination + 1) % 4)}
    desk.press("g")
    assert len(slices()) == 16
    desk.press("c")
    assert slices() == {(4, destination)}


def test_the_arrow_keys_move_as_they_point(open_desk):
    desk = open_desk("random", gym.make("FrozenLake-v1", is_slippery=False))
    desk.stage.hurry()
    desk.stage.next_episode()
    desk.press("p", pygame.K_RIGHT, pygame.K_LEFT, pygame.K_DOWN, pygame.K_UP)
    assert [step.observation for step in desk.lane.episode.steps] == [0, 1, 0, 4, 0]


def test_a_large_map_zooms_about_the_pointer(open_desk):
    rows = ["S" + "F" * 39, *["F" * 40] * 38, "F" * 39 + "G"]
    desk = open_desk(np.zeros((1600, 4)), gym.make("FrozenLake-v1", desc=rows))
    desk.stage.hurry()
    view = desk.view
    drawn(view)
    before = view.place_of(1230)
    view.handle(pygame.Event(pygame.MOUSEWHEEL, pos=before.center, y=3))
    drawn(view)
    assert view.place_of(1230).width > 2 * before.width
    assert view.place_of(1230).inflate(4, 4).collidepoint(before.center)
    assert view.place_of(0) is None
    view.handle(pygame.Event(pygame.KEYDOWN, key=pygame.K_f))
    drawn(view)
    assert view.place_of(1230) == before


def test_a_models_own_picture_stays_beside_its_values():
    mdp = rl.problems.forest()
    env = rl.to_env(mdp, draw=lambda surface, state: surface.fill((255, 0, 255)))
    shares = [
        np.isclose(np.array(rl.show(rl.solve(mdp), env, layer=layer)), (255, 0, 255), atol=5).all(axis=2).mean()
        for layer in (None, "map")
    ]
    assert 0.03 < shares[0] < 0.3 < shares[1]


@pytest.mark.parametrize(
    "labels",
    [
        [0],
        ["only"],
        [(0, 0)],
        [(), None],
        [(1, "a"), (1, "b")],
        [1e300, -1e300],
        [np.nan, np.inf, 1],
        ["1", 1, 1.5],
        ["(1, 2)", "(1, 3)", "("],
        [frozenset("a"), b"b"],
        [(0, 1), (1, 0), (5, 5, 5), "end"],
    ],
    ids=str,
)
@pytest.mark.parametrize("ended", [False, True])
def test_strange_labels_and_models_with_nothing_to_choose_are_drawn(labels, ended):
    count = len(labels)
    transitions = np.full((count, 2, count), 1 / count)
    mdp = rl.MDP(
        transitions,
        np.arange(2.0 * count).reshape(count, 2) * (not ended),
        0.5,
        state_labels=labels,
        terminal=[ended] * count,
    )
    solution = rl.solve(mdp)
    for layer in (None, "q-values", "graph", "map"):
        assert len(rl.show(solution, layer=layer, size=(420, 300)).getcolors(10**6)) > 2


@pytest.mark.parametrize(("count", "least"), [(4, 230), (8, 120)])
def test_maps_side_by_side_fill_their_cards(open_desk, count, least):
    desk = open_desk(["value-iteration"] * count, "FrozenLake-v1")
    desk.press(pygame.K_RETURN)
    desk.look((1280, 720))
    assert desk.view.place_of(0).union(desk.view.place_of(15)).height >= least


def test_a_graph_with_long_names_keeps_its_words_large_and_in_sight():
    names = ["Brand new (under warranty)", "Slightly worn, and noisy", "Broken beyond repair"]
    action = "keep running it regardless"
    nodes = [Node(state, name, action, style.WHITE) for state, name in enumerate(names)]
    edges = (Edge(0, 0, 0.7, action, style.BLUE), Edge(1, 2, 1.0, action, style.BLUE))
    width, height = 700, 450
    written = [mark for mark in Graph(nodes, edges, (action,)).marks((width, height)) if isinstance(mark, Words)]
    assert all(name in " ".join(words.text for words in written) for name in [*names, action])
    for words in written:
        half = lettering.width_of(words.text, words.size, words.bold) / 2
        assert words.size >= lettering.SMALL
        assert half <= words.x * width <= width - half
