"""Reports from the rollups: performance, history, lift and installation checks."""
