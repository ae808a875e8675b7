"""Finite Markov decision processes and their exact solvers."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(__name__, ["problems"])
