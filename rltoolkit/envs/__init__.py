"""Gymnasium environments, and the ways between them and models."""
