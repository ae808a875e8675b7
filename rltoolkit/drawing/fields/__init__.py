"""Charts of a function over real numbers: what they hold, and how pygame and Matplotlib draw them."""
