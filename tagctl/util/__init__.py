"""Plumbing that knows nothing of tags: files, JSON Lines, YAML, HTTP, globs, times and threads."""
