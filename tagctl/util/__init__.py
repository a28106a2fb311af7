"""Plumbing that knows nothing of tags: files, JSON Lines, HTTP, globs, times and threads."""
