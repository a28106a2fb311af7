"""One resumable function for each command. They return values and never print."""
