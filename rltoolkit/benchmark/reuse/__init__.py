"""Deciding whether a stored run still stands: from what was built, and from what the run read."""
