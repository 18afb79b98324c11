"""The Slots pages."""
