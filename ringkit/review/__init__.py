"""What a reviewer reads about a change."""
