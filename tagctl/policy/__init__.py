"""Pure decisions: what is wrong with a document's tags, and what should change."""
