"""Headline and image tests at work: counting, learning and what to serve."""
