"""Seeded fuzzing of the parsers. `FUZZ_FACTOR=50 pytest tests/fuzz` tries fifty times as much."""
