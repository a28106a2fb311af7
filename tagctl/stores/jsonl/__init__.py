"""A JSON Lines file with rows of `id`, `text` and `tags`."""
