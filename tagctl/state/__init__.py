"""What tagctl keeps between runs. Every format carries a version."""
