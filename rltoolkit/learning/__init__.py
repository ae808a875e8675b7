"""Learning from experience: simulators, rewards and ends, and temporal differences."""
