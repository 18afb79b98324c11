"""The live desk, and the activity log."""
