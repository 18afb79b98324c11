"""Backups that either database can read, so they also move an installation between them."""
