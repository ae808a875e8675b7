"""Discounts below 1, where the Bellman operator is a contraction."""
