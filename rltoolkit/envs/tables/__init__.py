"""Finite models and policies as CSV tables."""
