"""Other programs: their configs, which tagctl only reads, and the marks that they leave."""
