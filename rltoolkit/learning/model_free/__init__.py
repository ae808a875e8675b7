"""Learning values and policies straight from steps: one loop, and a small rule for each learner."""
