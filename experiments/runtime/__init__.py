"""A node's processes and their supervisor, health checks, metrics and backups."""
