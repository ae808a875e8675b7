"""What one Markov chain does in the long run, and how it gets there."""
