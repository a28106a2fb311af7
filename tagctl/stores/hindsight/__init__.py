"""A bank on a Hindsight server."""
