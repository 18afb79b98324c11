"""Answering picks from a snapshot in memory."""
