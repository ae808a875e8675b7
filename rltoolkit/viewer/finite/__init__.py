"""Values and policies of any finite world, as diagrams: for the window, `rl.show` and `rl.plots` alike."""
