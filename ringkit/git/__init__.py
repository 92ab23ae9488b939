"""git as a program: repositories, clones of a remote, and a remote's history."""
