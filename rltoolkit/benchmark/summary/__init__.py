"""From a table of runs to what a report says: `pooling`, then `groups`, their `comparisons`, and `tables` of text."""
