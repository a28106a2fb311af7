"""Stores whose documents are Markdown files in a folder."""
