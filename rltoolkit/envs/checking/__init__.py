"""Testing an environment, and that its table or simulator tells the truth about its `step`."""
