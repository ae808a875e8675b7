"""From a log as a device writes it to evenly spaced rows. `reading.read` takes the steps in order."""
