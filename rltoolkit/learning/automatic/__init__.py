"""A simulator whose form is chosen from the data: its coordinates, memory, dynamics, reward and end."""
