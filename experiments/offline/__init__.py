"""Replay, tuning and exports: logs from files or from the site, handed to the engine."""
