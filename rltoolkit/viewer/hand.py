"""A person at the controls: driving learners while they train, or playing afterwards."""

from collections.abc import Sequence

from rltoolkit.core.arrays import Action
from rltoolkit.drawing.view import View
from rltoolkit.viewer import pace
from rltoolkit.viewer.lane import Lane


class Hand:
    """While it `is_on`, keys choose the actions of every learner that takes them, and later the first lane's."""

    def __init__(self, lanes: Sequence[Lane], views: Sequence[View]) -> None:
        self.is_on = False
        self.held_key: int | None = None
        self._lanes = lanes
        self._view = views[0]
        self._rested = 0.0

    @property
    def has_a_learner(self) -> bool:
        """Whether one is training that takes actions, or has yet to say that it does not."""
        training = [lane for lane in self._lanes if lane.feed is not None]
        return any(lane.takes_actions or (lane.entry.samples_only and not lane.episode.steps) for lane in training)

    def drives(self, lane: Lane) -> bool:
        """Whether it is learning from the person's actions."""
        return self.is_on and lane.takes_actions and lane.feed is not None and not lane.feed.hurried

    def plays(self, lane: Lane) -> bool:
        return self.is_on and lane is self._lanes[0] and not any(other.training for other in self._lanes)

    def held_action(self) -> Action | None:
        if self.held_key is None:
            return self._view.idle_action()
        return self._view.action_for(self.held_key)

    def drive(self, action: Action, patience: float | None) -> None:
        """One turn for each learner. The first key after an episode's end only begins the next."""
        for lane in filter(self.drives, self._lanes):
            assert lane.feed is not None
            lane.feed.by_hand = True
            if lane.episode.over:
                lane.feed.allow_reset()
            else:
                lane.feed.allow_action(action)
                lane.phase = 0.0
            lane.learn(0, patience)
        self._rested = 0.0

    def tick(self, lane: Lane, seconds: float, patience: float | None) -> None:
        """Time passes for a learner that it drives. Only a world that does not take turns goes on by itself."""
        assert lane.feed is not None
        lane.phase += seconds * pace.of_play(lane, self._view, human=True)
        if lane.episode.over:
            self._rested += seconds
            if self._rested >= pace.REST and not lane.busy:
                lane.feed.allow_reset()
        elif lane.phase >= 1 and not lane.busy and not self._view.turn_based:
            lane.feed.allow_action(self.held_action())
            lane.phase -= 1
            self._rested = 0.0
        lane.phase = min(lane.phase, 1.0)
        lane.learn(0, patience)
