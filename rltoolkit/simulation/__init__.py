"""Continuous problems as simulators, and the experience that they give."""
