"""Faults under load, on a whole installation that is started on loopback."""
