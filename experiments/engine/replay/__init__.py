"""Offline evaluation: what a policy would have earned on logged traffic."""
