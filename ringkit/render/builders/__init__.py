"""Turns one component into manifests. Each kind of component is one builder."""
