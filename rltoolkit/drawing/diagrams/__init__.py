"""Diagrams of finite states. Each is described once, and painted `on_surface` by pygame or `on_axes` by Matplotlib."""
