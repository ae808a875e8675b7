"""What the pages of one view share: the run, its world's words, and the episode as arrays."""

import itertools
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing.diagrams.field import Chart
from rltoolkit.drawing.run import Run, Step
from rltoolkit.envs import capabilities
from rltoolkit.planning.working import FittedIteration, iterate_of
from rltoolkit.viewer.continuous import asking, grids
from rltoolkit.viewer.continuous.actions import Actions
from rltoolkit.viewer.continuous.beginning import Beginning
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.continuous.plane import Plane
from rltoolkit.viewer.continuous.slicer import Slicer

# Enough of a planner's samples to show their range.
_SAMPLES_SPANNED = 200


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The latest steps of an episode, oldest first. A reset has NaN for its action and its reward.

    Attributes:
        times: (n,) the steps since the reset.
        states: (n, d), in `Coordinates`.
        actions: (n, k) the `Actions.numbers` that led to each state.
        rewards: (n,).
    """

    times: Floats
    states: Floats
    actions: Floats
    rewards: Floats

    def then(self, later: "Trajectory", length: int) -> "Trajectory":
        """The last so many steps of the two together."""
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return Trajectory(*(np.concatenate(pair)[-length:] for pair in pairs))


class Subject:
    """The run of one agent, as pages need it.

    Attributes:
        pointer: Where the mouse is in the view.
        is_slow: Whether the world can be simulated only a state at a time.
        is_familiar: Whether it is ours or Gymnasium's own.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.coordinates = Coordinates.of(run.env)
        self.actions = Actions.of(run.env)
        self.beginning = Beginning(run.env, self.coordinates)
        self.slicer = Slicer(self.coordinates, self.beginning.states)
        self.pointer: tuple[float, float] | None = None
        self.is_slow = capabilities.simulator(run.env) is None
        self.is_familiar = capabilities.is_familiar(run.env)
        self._latest: Step | None = None
        self._trajectory = self._read([])
        self._earlier = self._trajectory.states
        self._visited = self.beginning.states

    @property
    def trajectory(self) -> Trajectory:
        """The same object until the episode moves on."""
        self._catch_up()
        return self._trajectory

    @property
    def states(self) -> Floats:
        """The trajectory's or, until there is one, a first state."""
        if len(self.trajectory.states):
            return self.trajectory.states
        return self.beginning.states[-1:]

    @property
    def axes(self) -> tuple[int, ...]:
        """The user's choice of coordinates, made up to two if the world has as many."""
        usual = self.coordinates.usual_axes
        return tuple(dict.fromkeys([*self.slicer.axes, *usual]))[: len(usual)]

    def plane(self, box: Floats | None = None) -> Plane:
        """The one that the user has chosen, within a (2, d) `box` if there is one."""
        states = self.states
        visited = self._visited
        if not self.slicer.is_zoomed:
            visited = np.vstack([visited, self._planned_for()])
        return self.slicer.plane(visited, states[-1] if len(states) else None, box)

    def path(self, chart: Chart) -> Floats:
        """The trajectory on a chart, as (n, 2) points. A NaN breaks it where an angle wraps."""
        states = self.states
        states = states[np.isfinite(states).all(axis=1)]
        if not chart.coordinates or chart.field is None or not len(states):
            return np.empty((0, 2))
        points = states[:, list(chart.coordinates)]
        if not chart.field.is_map:  # On a curve, only the present can be told apart.
            return np.array([[points[-1, 0], chart.field.value_at(points[-1])]])
        angles = [axis for axis in chart.coordinates if axis in self.coordinates.angles]
        wraps = (np.abs(np.diff(states[:, angles], axis=0)) > np.pi).any(axis=1)
        return np.insert(points, np.flatnonzero(wraps) + 1, np.nan, axis=0)

    def _planned_for(self) -> Floats:
        """(n, d): the corners of the agent's grid, or a few of the states that its planner sampled; or none."""
        knowledge = self.run.knowledge
        grid = asking.grid_of(knowledge, self.coordinates)
        if grid is not None:
            return grids.box_of(grid.lattice)
        step = iterate_of(knowledge.working)
        if isinstance(step, FittedIteration) and step.actions is None and step.states.shape[1] == len(self.coordinates):
            return step.states[:_SAMPLES_SPANNED]
        return self._visited[:0]

    def _catch_up(self) -> None:
        """The last episode counts as visited too, or a range with no bounds would shrink at each reset."""
        steps = self.run.episode.steps
        latest = steps[-1] if steps else None
        if latest is self._latest:
            return
        before = self._trajectory
        new = list(itertools.takewhile(lambda step: step is not self._latest, reversed(steps)))
        self._trajectory = self._read(new[::-1])
        if len(new) < len(steps):
            self._trajectory = before.then(self._trajectory, len(steps))
        self._latest = latest
        if len(before.times) and self.run.episode.length < before.times[-1]:
            self._earlier = before.states
        self._visited = np.vstack([self.beginning.states, self._earlier, self._trajectory.states])

    def _read(self, steps: list[Step]) -> Trajectory:
        times = np.arange(1.0 - len(steps), 1) + self.run.episode.length
        states = self.coordinates.states([step.observation for step in steps])
        width = 1 if self.actions.are_listed else len(self.actions.titles)
        actions = np.full((len(steps), width), np.nan)
        rewards = np.full(len(steps), np.nan)
        taken = [step for step in steps if step.action is not None]
        if taken:
            actions[-len(taken) :] = self.actions.rows([step.action for step in taken])
            rewards[-len(taken) :] = [step.reward for step in taken]
        return Trajectory(times, states, actions, rewards)
