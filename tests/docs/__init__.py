"""The manual's generated parts, and the tests that keep the manual true."""
