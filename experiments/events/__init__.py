"""From an acknowledged event to the rollups: spool, drain, retention."""
