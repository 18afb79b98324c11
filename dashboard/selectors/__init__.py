"""Placing slots by CSS selectors, with a check against the real page."""
