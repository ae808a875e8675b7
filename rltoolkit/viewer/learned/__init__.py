"""The pages of an agent that learns a model: its data, its forecast, its plan, and its A and B."""
