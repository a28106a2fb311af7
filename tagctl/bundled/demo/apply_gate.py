"""The demo's gate. It is open for the demo's own corpus, and for nothing else."""

APPLY_ENABLED = True
APPLY_TARGETS = ["jsonl:memories.jsonl"]
