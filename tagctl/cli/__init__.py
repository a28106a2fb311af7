"""Thin commands: parse the arguments, call one operation, print its result."""
