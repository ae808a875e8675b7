"""Watching agents learn and act: in a window, a file or a notebook."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(__name__, ["plots"])
