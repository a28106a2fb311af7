"""Govern and repair the tags on AI agents' memory. docs/python.md names the public API."""

__version__ = "0.2.0"
