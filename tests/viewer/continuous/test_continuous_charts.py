"""Values and policies over a plane, in the window and on paper."""

import threading
import time
from types import SimpleNamespace

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import MountainCarEnv
from matplotlib import pyplot

import rltoolkit as rl
from rltoolkit.viewer.continuous.coordinates import Coordinates

NAMES = ("gap (m)", "heat [$K$]", "load")
PLANE = SimpleNamespace(value=lambda states: states @ [1, 10, 100], policy=lambda states: 2 * (states[:, 0] < 0))


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


def cells(ax):
    """The middles of an image's cells, across and up, and its values."""
    image = ax.images[0]
    left, right, bottom, top = image.get_extent()
    rows, columns = image.get_array().shape
    across = np.linspace(left, right, 2 * columns + 1)[1::2]
    up = np.linspace(bottom, top, 2 * rows + 1)[1::2]
    return *np.meshgrid(across, up), np.asarray(image.get_array())


@pytest.mark.parametrize("axes", [("load", "gap"), (2, 0), "load, gap (m)", "2,0"])
@pytest.mark.parametrize("at", [{"heat": 0.5}, {1: 0.5}, [9, 0.5, 9]])
def test_the_map_is_the_value_on_the_chosen_plane(drift, axes, at):
    ax = rl.plots.values(PLANE, drift(*NAMES), axes=axes, at=at, trajectory=False)
    load, gap, values = cells(ax)
    assert values == pytest.approx(gap + 5 + 100 * load)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_xlim()) == ("load", "gap (m)", (-2, 2))
    assert "heat = 0.5 $K$" in ax.get_title("left")


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"axes": ("gap", "laod")}, "load"),
        ({"axes": (0, 3)}, "from 0 to 2"),
        ({"axes": (0, 0)}, "two different"),
        ({"axes": (0, 1, 2)}, "two different"),
        ({"at": [1, 2]}, "3 numbers"),
        ({"at": {"load": float("nan")}}, "load"),
    ],
)
def test_a_bad_choice_of_plane_is_refused(drift, choice, words):
    with pytest.raises(rl.InputError, match=words):
        rl.show(PLANE, drift(*NAMES), **choice)


def test_the_window_and_the_plot_agree_and_the_trajectory_is_the_episode(open_desk, drift):
    desk = open_desk(PLANE, drift(*NAMES))
    desk.stage.hurry()
    desk.press(*"n" * 13)
    [chart] = desk.view.pages["values"].answer()
    ax = rl.plots.values(PLANE, drift(*NAMES))
    assert (cells(ax)[2] == chart.field.values).all()
    [path] = [line.get_xydata() for line in ax.lines if line.get_label() == "_trajectory"]
    assert path.tolist() == [step.observation[:2].tolist() for step in desk.lane.episode.steps]


def test_an_angle_is_charted_as_itself_and_the_path_breaks_where_it_wraps():
    spinning = SimpleNamespace(value=lambda states: states[:, 0], policy=lambda states: 2 * np.sign(states[:, 1:]))
    ax = rl.plots.values(spinning, "Pendulum-v1")
    theta, _, values = cells(ax)
    assert values == pytest.approx(theta, abs=1e-6)
    assert ax.get_xlabel() == "theta (rad)"
    [path] = [line.get_xdata() for line in ax.lines if line.get_label() == "_trajectory"]
    assert np.isnan(path).any() and np.nanmax(np.abs(np.diff(path))) < 1


def test_actions_have_their_names():
    ax = rl.plots.policy(lambda states: 2 * (states[:, 1] > 0), "MountainCar-v0", trajectory=False)
    _, velocity, actions = cells(ax)
    assert (actions == 2 * (velocity > 0)).all()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["push left", "coast", "push right"]


def test_a_regulator_shows_its_cost_and_a_chart_for_each_input():
    simulator = rl.Simulator(
        lambda states, actions, rng: (states + 0.1 * actions, -np.square(states).sum(axis=1), False),
        actions=spaces.Box(-9, 9, (2,)),
        start=lambda count, rng: rng.uniform(-1, 1, (count, 2)),
        max_steps=5,
    )
    controller = rl.lqr(simulator, np.diag([1.0, 4.0]), np.eye(2), np.zeros(2))
    ax = rl.plots.values(controller, simulator)
    x, y, costs = cells(ax)
    # The scalar Riccati equation for s' = s + 0.1 a: P = q + P / (1 + 0.01 P).
    first, second = (q / 2 + np.sqrt(q**2 / 4 + 100 * q) for q in (1, 4))
    assert costs == pytest.approx(first * x**2 + second * y**2, rel=1e-3)
    assert "Cost" in ax.images[0].colorbar.ax.get_ylabel()
    assert sum(bool(one.images) for one in rl.plots.policy(controller, simulator).figure.axes) == 2


def test_one_unbounded_coordinate_gives_a_curve_over_where_it_went(drift):
    bowl = SimpleNamespace(value=lambda states: -(states[:, 0] ** 2), policy=lambda states: np.full(len(states), 2))
    ax = rl.plots.values(bowl, drift("gap", bound=np.inf))
    gap, values = ax.lines[0].get_data()
    assert values == pytest.approx(-(gap**2))
    assert gap.min() < ax.lines[-1].get_xdata()[0] < gap.max() < 20


def test_a_dict_of_boxes_has_coordinates():
    space = spaces.Dict(arm=spaces.Box(-1, 1, (2,)), grip=spaces.Box(0, 5, (1,)))
    env = gymnasium.wrappers.TransformObservation(rl.make("Pendulum-v1"), lambda seen: seen, space)
    coordinates = Coordinates.of(env)
    assert (coordinates.names, coordinates.high.tolist()) == (["arm 0", "arm 1", "grip"], [1, 1, 5])
    observation = coordinates.observation(np.array([0.5, -0.5, 3]))
    assert observation in space and coordinates.states([observation]).tolist() == [[0.5, -0.5, 3]]


def test_nothing_to_draw_is_said(drift):
    world = drift("gap")
    with pytest.raises(rl.InputError, match="keeps no values"):
        rl.plots.values(lambda states: np.ones(len(states), int), world)
    with pytest.raises(rl.InputError, match="at random"):
        rl.plots.policy(rl.train("random", world), world)


def test_somebody_elses_agent_is_asked_only_through_copies(open_desk, drift):
    class Counting:
        calls = 0

        def predict(self, observation):
            self.calls += 1
            return 2 * int(observation[0] < 0) * (self.calls == 1), None

    agent = Counting()
    desk = open_desk(agent, drift("gap"))
    desk.stage.hurry()
    assert desk.view.shown == "traces"
    gap, actions = rl.plots.policy(agent, drift("gap"), trajectory=False).lines[0].get_data()
    assert (actions[gap != 0] == 2 * (gap[gap != 0] < 0)).all() and agent.calls == 0


def test_keys_and_tabs_choose_the_page_and_the_plane(open_desk, drift):
    desk = open_desk(PLANE, drift(*NAMES))
    desk.stage.hurry()
    desk.press("n", "y")
    assert (desk.view.shown, desk.view.subject.plane().axes) == ("values", (0, 2))
    desk.press("x", "f", "v")
    plane = desk.view.subject.plane()
    assert (desk.view.shown, plane.axes) == ("policy", (1, 2))
    assert plane.at[0] == pytest.approx(desk.lane.episode.steps[-1].observation[0], abs=0.05) and plane.at[0]
    desk.look()
    desk.click_at(desk.view.rect.move(20, 20).topleft)
    assert desk.view.shown == "values"


def test_a_slow_agent_is_asked_on_another_thread(open_desk, drift):
    may_answer = threading.Event()

    def value(states):
        assert may_answer.wait(30)
        return states[:, 0]

    desk = open_desk(SimpleNamespace(value=value, policy=PLANE.policy), drift(*NAMES))
    desk.stage.hurry()
    desk.stage.patience = 0.001
    desk.look()
    page = desk.view.pages["values"]
    assert page.answer() == "Asking the agent…"
    may_answer.set()
    while isinstance(page.answer(), str):
        assert "could not" not in page.answer()
        time.sleep(0.01)
    assert page.answer()[0].scale.high == pytest.approx(2, abs=0.05)


def test_agents_side_by_side_share_a_scale(open_desk, drift):
    doubled = SimpleNamespace(value=lambda states: 2 * PLANE.value(states), policy=PLANE.policy)
    desk = open_desk([PLANE, doubled], drift(*NAMES))
    desk.stage.hurry()
    desk.look()
    low, high = desk.lane.value_range
    assert low <= -43 and high >= 43


def test_cells_that_a_learner_has_not_tried_are_grey(open_desk):
    desk = open_desk("q-learning", "MountainCar-v0", steps=30)
    desk.stage.hurry()
    desk.look()
    for page in ("values", "policy", "grid"):
        [chart] = desk.view.pages[page].answer()
        assert np.isnan(chart.field.value_at((0.5, 0.06))) and np.isfinite(chart.field.values).any()


@pytest.mark.parametrize(("name", "world"), [("ppo", "CartPole-v1"), ("dqn", "CartPole-v1"), ("sac", "Pendulum-v1")])
def test_a_critic_is_charted(name, world):
    import stable_baselines3
    import torch

    model = getattr(stable_baselines3, name.upper())("MlpPolicy", world, seed=0, device="cpu")
    x, y, values = (part[3, 7] for part in cells(rl.plots.values(model, world, trajectory=False)))
    seen = torch.tensor([[np.cos(x), np.sin(x), y] if name == "sac" else [0, 0, x, y]], dtype=torch.float32)
    critic = {
        "ppo": lambda: model.policy.predict_values(seen),
        "dqn": lambda: model.q_net(seen).max(),
        "sac": lambda: min(model.critic(seen, model.actor(seen, deterministic=True))),
    }
    assert values == pytest.approx(critic[name]().item(), abs=1e-5)


def test_a_plot_renders_nothing_and_closes_its_copies():
    calls = []

    class Logged(MountainCarEnv):
        def render(self):
            calls.append("render")

        def close(self):
            calls.append("close")

    rl.plots.policy(lambda states: np.ones(len(states), int), Logged(), trajectory=False)
    assert set(calls) == {"close"}


def test_a_plug_ins_view_gets_charts_beside_it_unless_it_declines(drift):
    class Red(rl.View):
        def draw(self, surface, unit):
            surface.fill("red")

    class Alone(Red):
        with_charts = False

    def red_share(view, **choice):
        env = rl.to_env(drift(*NAMES)).unwrapped
        env.__class__ = type("World", (type(env),), {"view": lambda self: view})
        return (np.asarray(rl.show(PLANE, env, **choice)) == (255, 0, 0)).all(axis=2).mean()

    assert 0.1 < red_share(Red) < 0.5
    assert red_share(Red, layer="picture") == red_share(Alone) == 1


def test_a_reading_goes_when_the_pointer_leaves_the_view(open_desk):
    desk = open_desk("random", "inverted-pendulum")
    desk.view.rect = pygame.Rect(10, 10, 500, 400)
    for place, pointer in (((100, 100), (90, 90)), ((5, 5), None)):
        desk.controls.handle(pygame.Event(pygame.MOUSEMOTION, buttons=(0, 0, 0), pos=place, rel=(1, 1)))
        assert desk.view.subject.pointer == pointer


def test_the_trajectory_follows_the_episode_forward_and_back_past_its_history(open_desk):
    desk = open_desk("random", "Acrobot-v1")
    desk.stage.hurry()
    desk.stage.next_episode()
    subject = desk.view.subject
    for keys in ("n", "nnn", "bb", "n" * 320, "nn", "b", "r", "nn"):
        desk.press(*keys)
        steps = desk.lane.episode.steps
        assert subject.trajectory.states == pytest.approx(
            subject.coordinates.states([one.observation for one in steps])
        )
        assert subject.trajectory.times[-1] == desk.lane.episode.length
        assert np.diff(subject.trajectory.times).tolist() == [1] * (len(steps) - 1)
