"""A seeded fault campaign that knows tagctl only by its command line: `python -m tests.faults`."""
