"""Choosing how to set a planner up, by trying several ways in the simulator."""
