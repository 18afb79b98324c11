"""The Audience pages."""
