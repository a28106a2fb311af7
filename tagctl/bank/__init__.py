"""What is known of a Hindsight bank, with no HTTP: its facts, labels and contract."""
