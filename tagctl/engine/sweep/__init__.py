"""Classifying a target's documents in batches. `runner.py` is the way in."""
