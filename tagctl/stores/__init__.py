"""Where documents live. Every store passes the contract suite in tests/stores."""
