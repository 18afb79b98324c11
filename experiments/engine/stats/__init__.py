"""The analysis of experiments: small summaries in, typed results out."""
