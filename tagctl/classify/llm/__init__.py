"""Classifying with a chat model. `classifier.py` is the way in."""
