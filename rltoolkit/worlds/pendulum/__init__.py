"""The inverted pendulum."""
