"""A reader's export and erasure."""
