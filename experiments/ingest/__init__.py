"""From the spool to the database: drain, merge, rollups and retention."""
