"""What a lane has shown, kept so that it can be shown again."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from rltoolkit.agents.trained.base import Progress
from rltoolkit.drawing.run import HISTORY
from rltoolkit.envs.playing.steering import Step

_MOST_FRAMES = 3000
# Arrays are sought this many references deep, and among the first few items of a collection.
_DEPTH = 5
_ITEMS = 40


@dataclass
class History:
    """An episode as it has been shown, whether a trainer played it or the lane did."""

    steps: deque[Step] = field(default_factory=lambda: deque(maxlen=HISTORY))
    length: int = 0
    total: float = 0.0

    @property
    def over(self) -> bool:
        return bool(self.steps) and (self.steps[-1].terminated or self.steps[-1].truncated)

    def copy(self) -> "History":
        return History(self.steps.copy(), self.length, self.total)


@dataclass(frozen=True, eq=False)
class Frame:
    """A lane at one moment.

    Attributes:
        beat: The stage's count when this was asked for. Lanes side by side go back and forth by it.
        steps: Of training.
        played, residuals, returns: How many episodes it had begun since, and how many of each it had recorded.
    """

    beat: int
    version: int
    progress: Progress | None
    episode: History
    training: bool
    steps: int
    played: int
    residuals: int
    returns: int


class Timeline:
    """The latest frames that fit in `room` bytes, and a place among them. It always keeps the last two."""

    def __init__(self, room: float) -> None:
        self._room = room
        self._frames: deque[Frame] = deque()
        self._sizes: deque[int] = deque()
        self._size = 0
        self._latest_arrays: dict[int, int] = {}
        self.behind = 0

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def current(self) -> Frame:
        return self._frames[-1 - self.behind]

    @property
    def following(self) -> Frame:
        return self._frames[-self.behind]

    @property
    def has_earlier(self) -> bool:
        return self.behind + 1 < len(self._frames)

    def add(self, frame: Frame, amends: bool = False) -> None:
        """A newer frame, which may take the place of the last. One that was being looked back at stays in view."""
        size = 0
        if not self._frames or frame.progress is not self._frames[-1].progress:
            arrays = arrays_in(frame.progress)
            size = sum(nbytes for key, nbytes in arrays.items() if key not in self._latest_arrays)
            self._latest_arrays = arrays
        if frame.episode.steps:
            size += sum(arrays_in(frame.episode.steps[-1].observation).values())
        self._size += size
        if amends and self._frames:
            self._frames[-1] = frame
            self._sizes[-1] += size
        else:
            self._frames.append(frame)
            self._sizes.append(size)
            self.behind += bool(self.behind)
        while len(self._frames) > 2 and (self._size > self._room or len(self._frames) > _MOST_FRAMES):
            self._frames.popleft()
            self._size -= self._sizes.popleft()
        self.behind = min(self.behind, len(self._frames) - 1)


def step_back(timelines: Sequence[Timeline]) -> bool:
    """Take back the latest beat, in each timeline that had one. Returns False if none goes any further."""
    able = [timeline for timeline in timelines if timeline.has_earlier]
    latest = max((timeline.current.beat for timeline in able), default=None)
    for timeline in able:
        timeline.behind += timeline.current.beat == latest
    return bool(able)


def step_forward(timelines: Sequence[Timeline]) -> None:
    """Undo a `step_back`."""
    able = [timeline for timeline in timelines if timeline.behind]
    earliest = min(timeline.following.beat for timeline in able)
    for timeline in able:
        timeline.behind -= timeline.following.beat == earliest


def arrays_in(thing: object) -> dict[int, int]:
    """The bytes of each array that an object holds, by the array's id."""
    return {id(array): array.nbytes for array in _arrays(thing, _DEPTH, set())}


def _arrays(thing: object, depth: int, seen: set[int]) -> Iterator[np.ndarray]:
    if isinstance(thing, np.ndarray):
        yield thing
        return
    if not depth or thing is None or isinstance(thing, str | int | float | type) or id(thing) in seen:
        return
    seen.add(id(thing))
    parts = thing if isinstance(thing, tuple | list | dict) else getattr(thing, "__dict__", ())
    for part in list(islice(parts.values() if isinstance(parts, dict) else parts, _ITEMS)):
        yield from _arrays(part, depth - 1, seen)
