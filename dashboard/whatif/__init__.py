"""The What if pages."""
