APPLY_ENABLED = True
APPLY_TARGETS = ["jsonl:notes.jsonl", "hippocampus:workspace"]
