"""Headline and image tests: actions, counting, learning and reports."""
