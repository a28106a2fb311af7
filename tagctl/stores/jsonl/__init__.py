"""A JSON Lines file as a store."""
