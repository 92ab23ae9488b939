"""Works out what a change does from its two renderings, and applies the rules to that."""
