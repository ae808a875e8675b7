"""Finite Markov decision processes: the model, its constructors, and its sparse rows."""
