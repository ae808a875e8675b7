"""Matplotlib figures for papers. Those that take `ax` draw on it, or on new axes, and return them.

The viewer draws worlds and agents, and the benchmark its results. Each loads when it is first used.
"""

import lazy_loader

# The names are listed once, in plots.pyi, where type checkers read them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub("rltoolkit", __file__)
