"""Solving a model one strongly connected component at a time, downstream first."""
