"""A slot's settings and phases."""
