"""From a store and its records to a plan, with its impact and its summary."""
