"""An environment's observations and actions: numbering, naming and masking them."""
