"""The bank contract: the config and the directives that every bank should have."""
