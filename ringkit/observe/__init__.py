"""Reads a cluster, and says whether each ring's published build runs there."""
