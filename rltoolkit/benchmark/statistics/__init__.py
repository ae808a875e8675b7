"""What few seeds can support: `estimates` with their `intervals`, and `differences` between agents."""
