"""Frames a second in a real 1920x1080 window, while agents train and the mouse points at the picture.

    python benchmarks/frames.py [MAP_FILE ROW COLUMN]     # a Moving AI map and its goal, in place of the maze

It needs a display, which may be Xvfb. The viewer asks for 60 frames a second.
"""

import sys
import time

import numpy as np

import rltoolkit as rl
from rltoolkit.drawing.window import Window, pygame

SIZE = (1920, 1080)
SECONDS = 9
# The first seconds are not counted: they load kernels.
SETTLING = 2
ZOOMS = 14


def frame_times(agent, env, zooms=0):
    """The seconds from each frame to the next."""
    moments = []
    show = Window.show

    def timed_show(window, paint, rate):
        seconds = show(window, paint, rate)
        moments.append(time.perf_counter())
        pointer = (700 + len(moments) % 100, 500)
        pygame.event.post(pygame.Event(pygame.MOUSEMOTION, pos=pointer, rel=(1, 0), buttons=(0, 0, 0)))
        if len(moments) <= zooms:
            pygame.mouse.set_pos(pointer)
            pygame.event.post(pygame.Event(pygame.MOUSEWHEEL, x=0, y=1))
        if moments[-1] > moments[0] + SECONDS:
            pygame.event.post(pygame.Event(pygame.QUIT))
        return seconds

    Window.show = timed_show
    try:
        rl.watch(agent, env, seed=0, size=SIZE)
    finally:
        Window.show = show
    return np.diff([moment for moment in moments if moment > moments[0] + SETTLING])


def main(arguments):
    large = rl.make("maze", size=512)
    if arguments:
        large = rl.make(arguments[0], goal=tuple(map(int, arguments[1:])))
    cases = (
        ("A 512x512 map, value iteration", "value-iteration", large, 0),
        ("The same, zoomed in", "value-iteration", large, ZOOMS),
        ("The same, Q-learning", "q-learning", large, 0),
        ("Taxi, Q-learning", "q-learning", "Taxi-v4", 0),
        ("Four learners on the cliff", ["q-learning", "sarsa", "dyna-q", "expected-sarsa"], "cliff", 0),
        ("The pendulum, fitted value iteration", "fitted-value-iteration", "inverted-pendulum", 0),
        ("The pendulum, a learned model", "learned-linear", "inverted-pendulum", 0),
    )
    print("| Showing | Frames a second | Slowest in 100, ms |\n|---|---|---|")
    for label, agent, env, zooms in cases:
        times = frame_times(agent, env, zooms)
        print(f"| {label} | {1 / times.mean():.0f} | {1000 * np.quantile(times, 0.99):.0f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
