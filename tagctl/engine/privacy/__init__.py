"""What `[privacy]` keeps from classifiers and agents. In doubt, a document is private."""
