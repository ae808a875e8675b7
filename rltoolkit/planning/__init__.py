"""Planners, which turn a simulator into a policy."""
