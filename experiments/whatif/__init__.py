"""Replay, tuning and log export, on a file or on the site's own log."""
