"""Diagrams of states, finite or real. Each is made of `parts`, and painted `on_surface` or `on_axes`."""
