"""A simulated newsroom for `abovefold demo`. Every story, place and reader in it is invented."""
