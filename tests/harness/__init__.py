"""What tests and benchmarks share: servers, clients, and simulated readers and data."""
