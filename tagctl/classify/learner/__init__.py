"""The built-in learner. `classifier.py` is the way in."""
