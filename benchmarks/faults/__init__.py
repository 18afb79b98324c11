"""Faults and a soak, on a whole installation that the harness starts on loopback."""
