"""The folder with tagctl.toml, taxonomy/ and state/: how it is made, and whose records it has."""
