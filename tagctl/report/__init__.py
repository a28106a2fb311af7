"""Results as text and JSON. Nothing from a store or a file is ever treated as markup."""
