"""Why a value is what it is: one state's Bellman equation, with its numbers."""
