"""Runs the policies, and builds the snapshot that web workers serve from."""
