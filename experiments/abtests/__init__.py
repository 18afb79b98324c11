"""Experiments between buckets: their design, life cycle and results."""
