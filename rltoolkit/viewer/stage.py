"""Agents side by side in one world: going on, going back, and a person's part in that."""

import math
from collections.abc import Sequence

from rltoolkit.agents.evaluation import episode_seeds
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.cached import Turns
from rltoolkit.drawing.run import Change, Resume
from rltoolkit.drawing.view import View
from rltoolkit.envs import registry, wrappers
from rltoolkit.envs.wrappers import Env
from rltoolkit.viewer import pace, timeline
from rltoolkit.viewer.dials import Dial
from rltoolkit.viewer.edits import Edits
from rltoolkit.viewer.entrants import Entrant
from rltoolkit.viewer.hand import Hand
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.views import view_of

_MESSAGE_SECONDS = 4.0
# More steps than this in one frame would make the window stutter.
_MOST_UNITS_A_TICK = 3000
# Bytes for going back, which the lanes share.
_TIMELINE_ROOM = 256e6


class Stage:
    """A lane and a view for each agent.

    Attributes:
        caption: A scene of the tour has one.
        episodes: It is `finished` once it has `played` this many. None goes on for ever.
        explained: The state whose card is shown from the start, if any.
        lingering: For how many more seconds a scene waits, since somebody is busy with it.
        patience: How many seconds a tick may wait for a trainer: None when recording, where there is no hurry.
    """

    def __init__(
        self, entrants: Sequence[Entrant], env: Env, seed: int, episodes: int | None, caption: str = ""
    ) -> None:
        self.title = wrappers.name_of(env).replace(registry.MODEL, "Your model")
        self.caption = caption
        self.episodes = episodes
        self.seed = seed
        self.explained: int | None = None
        self.patience: float | None = None
        self.turns = Turns()
        self.played = 0
        self.beat = 0
        self.finished = False
        self.lingering = 0.0
        self.message = ""
        self.message_seconds = 0.0
        self._users_env = env
        self._training_seconds = 0.0
        self._rested = 0.0
        room = _TIMELINE_ROOM / len(entrants)
        self.lanes = [Lane(entry, _own(env, first=index == 0), self, room) for index, entry in enumerate(entrants)]
        self.edits = Edits(self.lanes)
        self._playing = False
        view = view_of(env)
        self.views = [view(lane) for lane in self.lanes]
        self.hand = Hand(self.lanes, self.views)

    @property
    def training(self) -> bool:
        return any(lane.feed is not None for lane in self.lanes)

    @property
    def rewound(self) -> bool:
        return any(lane.rewound for lane in self.lanes)

    @property
    def is_past_skipping(self) -> bool:
        """Whether training is over or, in a scene of the tour, is being skipped already."""
        feeds = [lane.feed for lane in self.lanes if lane.feed is not None]
        return all(feed.hurried and self.caption for feed in feeds)

    def start(self) -> None:
        """Train from the beginning. An agent that came ready keeps what it has."""
        self._to_present()
        self.hand.is_on &= any(lane.takes_actions for lane in self.lanes)
        for lane in self.lanes:
            if lane.entry.learns or lane.progress is None:
                lane.train()
        self._training_seconds = 0.0
        self._rested = 0.0
        self._playing = False

    def tick(self, seconds: float) -> None:
        # A person's turn is one beat for all the learners, though one may take a frame longer to answer.
        if not (self.views[0].turn_based and any(map(self.hand.drives, self.lanes))):
            self.beat += 1
        if self.rewound:
            self.collect()
            self._replay(seconds)
        elif self.training:
            self._training_seconds += seconds
            for lane, view in zip(self.lanes, self.views, strict=True):
                self._learn(lane, view, seconds)
        elif self._between_episodes:
            self._rest(seconds)
        else:
            for lane, view in zip(self.lanes, self.views, strict=True):
                self._play(lane, view, seconds)

    def collect(self) -> None:
        """Take in what the trainers have done, and ask them for nothing more."""
        for lane in self.lanes:
            if lane.feed is not None:
                lane.learn(0, self.patience)

    def hold(self) -> None:
        """Call off whatever the trainers were asked for and have not done. They start again slowly."""
        self._training_seconds = 0.0
        for lane in self.lanes:
            if lane.feed is not None and not lane.feed.hurried:
                lane.feed.hold()

    def step(self, catching_up: bool = False) -> None:
        """One sweep, or one step, of whatever is going on. If `catching_up`, one that is done but unseen counts."""
        self.beat += 1
        if self.rewound:
            timeline.step_forward([lane.timeline for lane in self.lanes])
        elif self.training:
            for lane in self.lanes:
                if lane.feed is not None:
                    lane.learn(0 if catching_up and lane.feed.has_news else 1, self.patience)
        elif self._between_episodes:
            self.next_episode()
        else:
            for lane in self.lanes:
                if not lane.episode.over:
                    lane.act()
        self._end_animations()

    def back(self) -> None:
        """Show again what was shown one sweep, or one step, before."""
        if not timeline.step_back([lane.timeline for lane in self.lanes]):
            self.say("This is as far back as it goes.")
        self._end_animations()

    def hurry(self) -> None:
        """Finish training without the show."""
        self.beat += 1
        self._to_present()
        self.hand.is_on &= not any(map(self.hand.drives, self.lanes))
        for lane in self.lanes:
            if lane.feed is not None:
                lane.feed.by_hand = False
                lane.learn(math.inf, self.patience)

    def skip(self) -> None:
        """To the end of training or, from there, of a show that has one."""
        self.finished = self.is_past_skipping and self.episodes is not None
        if not self.finished:
            self.hurry()
            return
        for lane in self.lanes:
            if lane.feed is not None:  # Or else it would slow the next scene.
                lane.feed.hold()

    def next_episode(self) -> None:
        if self.training:
            return
        self._to_present()
        self.played += 1
        seed = episode_seeds(self.seed, self.played + 1)[-1]
        for lane in self.lanes:
            lane.reset(seed, self.played)
            lane.phase = 0.0
        self._playing = True
        self._rested = 0.0

    def turn(self, dial: Dial, up: bool) -> None:
        if not dial.lanes_among(self.lanes):
            self.say(f"{dial.title} is not a setting of {self.lanes[0].entry.name} that can be changed here.")
            return
        dial.turn(self.lanes, up)
        self._training_seconds = 0.0
        if not self.training:
            self.say("Training is over. T trains again with this setting.")

    def take_over(self) -> None:
        """A person takes the controls, or gives them back. Training that has no use for their actions is skipped."""
        self._to_present()
        self.hold()
        self.collect()
        self.hand.is_on = not self.hand.is_on
        if self.hand.is_on and not self.hand.has_a_learner:
            self.hurry()

    def press(self, key: int) -> bool:
        """A person's key, while they have the controls. Returns whether it stood for an action."""
        view = self.views[0]
        action = view.action_for(key)
        if not self.hand.is_on or action is None:
            return False
        self.hand.held_key = key
        self._to_present()
        if not view.turn_based:
            return True
        self.beat += 1
        first = self.lanes[0]
        if self.training:
            self.hand.drive(action, self.patience)
        elif self._playing and not first.episode.over:
            first.act(action)
            first.phase = 0.0
        return True

    def say(self, words: str) -> None:
        self.message = words
        self.message_seconds = _MESSAGE_SECONDS

    def edit(self, change: Change, resume: Resume | None = None) -> None:
        self._to_present()
        self.edits.apply(change, resume, self.seed + self.played)
        self._training_seconds = 0.0
        self._playing = not self.training

    def undo(self) -> None:
        if not self.edits.can_undo:
            self.say("There is no edit to undo.")
            return
        self.edits.undo()
        self._training_seconds = 0.0
        self._playing = not self.training and all(lane.is_playing for lane in self.lanes)

    def close(self) -> None:
        self._to_present()
        self.edits.close()
        for view in self.views:
            view.close()
        for lane in self.lanes:
            in_use = lane.busy
            lane.stop()
            if not in_use and lane.env is not self._users_env:
                wrappers.close(lane.env)

    @property
    def _between_episodes(self) -> bool:
        return not self._playing or all(lane.episode.over for lane in self.lanes)

    @property
    def _brief_patience(self) -> float | None:
        """For a trainer that will not be done within a frame. Only a recording waits for it."""
        return None if self.patience is None else 0.0

    def _to_present(self) -> None:
        for lane in self.lanes:
            lane.timeline.behind = 0

    def _end_animations(self) -> None:
        for lane in self.lanes:
            lane.phase = 1.0

    def _replay(self, seconds: float) -> None:
        for lane, view in zip(self.lanes, self.views, strict=True):
            rate = pace.of_training(lane, view) if lane.training else pace.of_play(lane, view, self.hand.is_on)
            lane.phase += seconds * rate
            while lane.phase >= 1 and lane.rewound:
                lane.timeline.behind -= 1
                lane.phase -= 1
            lane.phase = min(lane.phase, 1.0)

    def _learn(self, lane: Lane, view: View, seconds: float) -> None:
        if lane.feed is None:
            return
        lane.feed.by_hand = self.hand.drives(lane)
        if lane.feed.by_hand:
            self._training_seconds = 0.0
            self.hand.tick(lane, seconds, self.patience)
            return
        if lane.busy:  # A slow trainer must not build up a backlog.
            lane.learn(0, self._brief_patience)
            if lane.busy or self.hand.drives(lane):
                lane.phase = min(lane.phase + seconds * pace.of_training(lane, view), 1.0)
                return
        if lane.feed is not None:
            rate = pace.of_training(lane, view, self._training_seconds)
            units, lane.phase = divmod(lane.phase + seconds * rate, 1)
            lane.units_due += units
            if not pace.is_large(lane):
                self._allow_due(lane, self.patience)
            elif lane.units_due >= rate * pace.LARGE_TABLES_INTERVAL:
                self._allow_due(lane, self._brief_patience)

    def _allow_due(self, lane: Lane, patience: float | None) -> None:
        units = min(lane.units_due, _MOST_UNITS_A_TICK)
        lane.units_due = 0.0
        lane.learn(units, patience)

    def _rest(self, seconds: float) -> None:
        self._rested += seconds
        for lane, view in zip(self.lanes, self.views, strict=True):
            lane.phase = min(lane.phase + seconds * view.rate, 1.0)
        anything_shown = self._playing or any(len(lane.timeline) > 2 for lane in self.lanes)
        if anything_shown and self._rested < pace.REST:
            return
        self.finished = self.episodes is not None and self.played >= self.episodes and self.lingering <= 0
        if not self.finished:
            self.next_episode()

    def _play(self, lane: Lane, view: View, seconds: float) -> None:
        lane.phase += seconds * pace.of_play(lane, view, self.hand.is_on)
        by_hand = self.hand.plays(lane)
        waits_for_a_key = by_hand and view.turn_based
        while lane.phase >= 1 and not lane.episode.over and not waits_for_a_key:
            if by_hand:
                lane.act(self.hand.held_action())
            else:
                lane.act()
            lane.phase -= 1
        lane.phase = min(lane.phase, 1.0)


def _own(env: Env, first: bool) -> Env:
    """A copy, which leaves the user's environment alone. One that cannot be copied serves one lane itself."""
    try:
        private = wrappers.private_copy(env)
    except InputError:
        if first:
            return env
        raise InputError(f"{wrappers.name_of(env)} cannot be copied, so only one agent can be shown in it.") from None
    if env.render_mode == "rgb_array":  # It may draw as it steps.
        private.unwrapped.render_mode = env.render_mode
    limit = wrappers.time_limit(env)
    if limit is None:
        return private
    return wrappers.limited(private, limit)
