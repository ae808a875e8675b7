"""Finite problems from the textbook and from papers on exploration, as exact models."""
