"""Agents' config files, which tagctl reads and never writes."""
