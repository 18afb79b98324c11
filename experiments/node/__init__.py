"""The processes of one machine, and the supervisor that `serve` runs them under."""
