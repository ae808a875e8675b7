"""The parts of a grid world's pictures."""
