"""Pointing at a state: a card with the arithmetic behind its value, in any view that says where its states are."""
