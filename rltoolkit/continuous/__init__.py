"""Simulators of continuous problems: planning in them, and learning them from data."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(__name__, ["features"])
