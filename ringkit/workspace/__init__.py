"""The two states of a repository that a change is made and judged between."""
