"""What a document's tags should become, given decisions, history, requests and rules. No I/O."""
