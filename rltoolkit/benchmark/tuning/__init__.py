"""`tune`: a search for an agent's settings, and a test of the best on seeds that played no part in it."""
