"""Headline and image tests: who gets which variant, and when the test is over."""
