"""Planners in the viewer, an iteration at a time."""

import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.drawing import style
from rltoolkit.envs.playing.steering import Steering


def backed_up(simulator, states, value, discount):
    """max_a [r + discount V(s')]."""
    steps = (simulator(states, np.full(len(states), action)) for action in range(3))
    return np.max([rewards + discount * value(after) for after, rewards, _ in steps], axis=0)


def test_each_step_is_one_regression_on_the_true_targets(open_desk, drift):
    world = drift("gap", "heat")
    states = np.random.default_rng(0).uniform(-2, 2, (40, 2))
    desk = open_desk(rl.fitted_value_iteration_steps(world, states=states, discount=0.9), world)

    def terms(states):
        x, y = states.T
        return np.column_stack([x**0, x, y, x * x, x * y, y * y])

    weights = np.zeros(6)
    for number in (1, 2, 3):
        desk.press("n")
        targets = backed_up(world, states, lambda after, weights=weights: terms(after) @ weights, 0.9)
        weights = np.linalg.lstsq(terms(states), targets)[0]
        surface, residuals, _ = desk.view.pages[desk.view.shown].answer()
        assert surface.title.startswith(f"Iteration {number}:")
        assert np.column_stack(surface.dots) == pytest.approx(np.column_stack([states, targets]), abs=1e-3)
        assert sorted(residuals.dots.values) == pytest.approx(sorted(targets - terms(states) @ weights), abs=1e-3)
    desk.press("b")
    assert desk.view.pages["fit"].answer()[0].title.startswith("Iteration 2:")


def test_the_agent_of_that_name_steps_by_iterations_too(open_desk, drift):
    desk = open_desk("fitted-value-iteration", drift("gap", "heat", "load"), states=400)
    desk.press("n", "n")
    desk.look()
    surface, _, against = desk.view.pages[desk.view.shown].answer()
    assert surface.title.startswith("Iteration 2:") and len(against.dots.xs) == 400


def test_each_step_is_one_sweep_of_the_grid(open_desk, drift):
    world = drift("gap")
    points = np.linspace(-2, 2, 17)
    desk = open_desk("discretized", world, bins=17, discount=0.9)
    values = np.zeros(17)
    for number in (1, 2, 3):
        desk.press("n")
        desk.look()
        values = backed_up(world, points[:, None], lambda after, old=values: np.interp(after[:, 0], points, old), 0.9)
        [chart] = desk.view.pages[desk.view.shown].answer()
        assert chart.title.startswith(f"Sweep {number}:")
        assert chart.field.values == pytest.approx(values)


def test_the_grid_shows_the_layer_nearest_to_the_plane(open_desk, drift):
    world = drift("gap", "heat", "load")
    agent = rl.train("discretized", world, bins=[5, 3, 9], discount=0.5, seed=0)
    desk = open_desk(agent, world)
    desk.stage.hurry()
    desk.view.choose_axes(("load", "gap"))
    desk.view.choose({"heat": 1.5})
    [chart] = desk.view.pages["grid"].answer()
    assert chart.field.values.shape == (5, 9) and "heat = 2" in chart.note
    assert chart.field.value_at((0.6, -1.1)) == pytest.approx(agent.value(np.array([[-1, 2, 0.5]]))[0])


class Attentive(Steering):
    """Asks each agent that it is shown, as the viewer does."""

    wants_working = True

    def __init__(self):
        super().__init__()
        self.shown = []

    def show(self, progress, is_step):
        self.shown.append(progress)
        if is_step:
            progress.agent.predict(np.zeros((2, 1)))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fitted-value-iteration", {"states": 50, "discount": 0.5}),
        ("discretized", {"bins": 9}),
        ("mpc", {"horizon": 3, "samples": 10}),
        ("fitted-q", {"steps": 120, "rounds": 2, "max_iterations": 4}),
    ],
)
def test_watching_changes_no_report_and_no_count(drift, name, options):
    def reports(on_step):
        probe = np.linspace(-2, 2, 9)[:, None]
        return [
            (report.label, report.agent.simulator_steps, report.agent.predict(probe)[0].tolist())
            for report in rl.train_steps(name, drift("gap"), seed=3, on_step=on_step, **options)
        ]

    watcher = Attentive()
    assert reports(watcher) == reports(None)
    assert len(watcher.shown) > 2


def test_the_world_is_at_its_start_before_the_planner_has_anything(open_desk):
    desk = open_desk("mpc", "MountainCar-v0")
    picture = desk.look()
    scene = desk.view.scene.rect
    assert desk.view.shown == "search"
    assert (picture[scene.top : scene.bottom, scene.left : scene.right] != style.WHITE).any(axis=2).sum() > 500


def test_the_search_lists_what_was_tried(open_desk, drift):
    desk = open_desk("mpc", drift("gap"), horizon=3, samples=10)
    desk.stage.hurry()
    desk.view.layer = "search"
    desk.look()
    [best] = [attempt for attempt in desk.lane.knowledge.working.tried if attempt.is_best]
    assert best.method == desk.lane.agent.method
