"""What a newsroom should hear of, and its webhook."""
