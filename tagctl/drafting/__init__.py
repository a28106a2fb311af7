"""`init --from`: a registry worked out from the tags that a store already has."""
