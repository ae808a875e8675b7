"""What training gives: objects with `predict`, which can be saved."""
