"""What is made from finished runs: figures, LaTeX, the page, and the folder that holds them."""
