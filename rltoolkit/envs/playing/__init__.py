"""Playing episodes in an environment: one at a time, side by side, or under a cap on steps."""
