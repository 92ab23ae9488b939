"""One adapter for each outside program or server, other than git and the forges."""
