"""Estimate a slot's world from its log, and find the classic setting that suits it."""
