"""Planning and model-based reinforcement learning: solve it, learn it, watch it, benchmark it.

Importing the package registers its environments. Everything else loads when it is first used.
"""

import gymnasium  # noqa: F401 - It loads a fifth sooner from here than from deep within the imports below.
import lazy_loader

from rltoolkit.worlds import catalog as _catalog

__version__ = "0.1.0"

# The public names are listed once, in __init__.pyi, where type checkers read them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_catalog.register()
