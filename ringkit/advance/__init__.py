"""Decides what is due for each ring, and proposes it."""
