"""Fetches the repositories, charts and files that an HLD names."""
