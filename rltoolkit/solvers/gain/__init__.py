"""The best average reward: where it is the same in every state, and where it is not."""
