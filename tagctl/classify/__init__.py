"""Back ends that choose registry values for a text."""
