"""The built-in problems, each with its rules, its environment and its picture."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(__name__, ["problems"])
