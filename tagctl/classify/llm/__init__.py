"""Classifying with a chat model. `classifier.py` is the way in.

A reply is asked for with a strict JSON schema, and is always checked here:

    {"check": "maple42", "results": [{"id": "d1", "tags": {"scope": ["global"]}, "unsure": []}]}

An empty list means that no value fits. A fault in one document's answer has that document asked
about again, and a fault in the whole reply halves the batch. What a server refuses is given up
step by step, for the rest of the run: the schema, then JSON mode, `temperature`, the system role
and the spare reply limit. tests/classify/llm/test_providers.py has a row for each known server.
"""
