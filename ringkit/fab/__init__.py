"""Fabrikate's own commands, which work on a folder and use no pull request."""
