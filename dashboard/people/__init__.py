"""The People pages."""
