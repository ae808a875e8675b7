"""The stationary weights of a chain, with every state right to a share of its own weight, however small."""
