"""The Installation page."""
