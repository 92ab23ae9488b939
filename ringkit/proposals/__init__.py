"""A change as a pull request: how it is proposed, and how its commit records it."""
