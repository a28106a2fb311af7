"""The taxonomy: how it is written, loaded and linted, and what it says of a tag."""
