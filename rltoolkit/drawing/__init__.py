"""Shapes, charts and a window on pygame, and what a world builds its view from."""

import os

# Set before anything here imports pygame, which otherwise prints a banner.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# SDL would otherwise swallow Ctrl-C and `kill`, and turn them into events that a busy program never reads.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
