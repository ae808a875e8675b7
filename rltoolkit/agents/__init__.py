"""Named agents: training, evaluating and saving them."""
