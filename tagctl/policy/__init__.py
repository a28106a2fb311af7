"""Documents, changes, and what the registry allows of them. No I/O."""
