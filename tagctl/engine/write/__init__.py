"""The only code that holds a Writer. `run.py` is the way in."""
