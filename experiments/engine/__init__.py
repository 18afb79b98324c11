"""The mathematics. Nothing here imports Django; clocks and random generators are arguments."""
