"""The process on each node that learns, and writes the snapshots that web workers read."""
