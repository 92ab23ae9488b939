"""Each kind of change to an HLD, and the rules and edits that they share."""
