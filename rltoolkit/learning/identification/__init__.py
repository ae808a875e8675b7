"""System identification: a model with hidden state, from a log of actions and readings."""
