"""Where our environments meet Stable-Baselines3."""
